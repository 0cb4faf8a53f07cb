package dev.routetuner.onnx.analysis;

import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import dev.routetuner.onnx.ir.Body;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gives each value of a sorted graph its type and rank, and says whether constants decide it. */
public final class Inference {
  private Inference() {}

  public static void run(Graph graph) {
    infer(graph.main(), true);
  }

  /**
   * Finds further ranks: those after PyTorch's expand, whose shape passes a ConstantOfShape. This
   * is not part of {@link #run}, since ranks decide what a route does to a model.
   */
  public static void followExpands(Graph graph) {
    for (Node node : graph.nodes()) {
      Value result = node.output(0);
      if (result.rank() == Value.UNKNOWN
          || (result.rank() == 1 && result.length() == Value.UNKNOWN)) {
        int known = result.rank();
        Ranks.infer(node);
        result.setRank(Math.max(known, result.rank()));
      }
      if (node.is("ConstantOfShape") && result.rank() == 1) {
        node.input(0)
            .producer()
            .filter(shape -> shape.is("Shape") && shape.input(0).rank() == 1)
            .ifPresent(shape -> result.setLength(shape.input(0).length()));
      }
    }
  }

  private static void infer(Body body, boolean isMain) {
    GraphProto graph = body.declarations();
    List<Value> inputs = body.inputs();
    for (int i = 0; i < inputs.size(); i++) {
      Value input = inputs.get(i);
      declare(input, graph.getInput(i));
      if (isMain
          && input.rank() == Value.UNKNOWN
          && graph.getInput(i).getType().getTensorType().hasShape()) {
        input.setRank(0);
        input.setLength(1);
      }
    }
    Map<String, ValueInfoProto> declared = new HashMap<>();
    graph.getValueInfoList().forEach(info -> declared.put(info.getName(), info));
    graph.getOutputList().forEach(info -> declared.put(info.getName(), info));
    for (Node node : body.nodes()) {
      node.bodies().forEach(inner -> infer(inner, false));
      Types.infer(node);
      Ranks.infer(node);
      boolean fixed = isFixed(node);
      for (Value output : node.outputs()) {
        output.setFixed(fixed);
        ValueInfoProto info = declared.get(output.name());
        if (info != null) {
          declare(output, info);
        }
      }
    }
  }

  private static boolean isFixed(Node node) {
    return node.isStandard()
        && node.bodies().isEmpty()
        && !node.type().startsWith("Random")
        && !node.is("Bernoulli", "Multinomial", "Dropout", "DequantizeLinear")
        && node.inputs().stream().allMatch(input -> !input.isPresent() || input.isFixed());
  }

  /** Takes from the model's own statement what is not yet known. */
  private static void declare(Value value, ValueInfoProto info) {
    TypeProto.Tensor tensor = info.getType().getTensorType();
    if (value.type() == 0) {
      value.setType(tensor.getElemType());
    }
    // Exporters write an empty shape for an unknown one, so that is not taken for a scalar.
    int stated = tensor.getShape().getDimCount();
    if (value.rank() == Value.UNKNOWN && stated > 0) {
      value.setRank(stated);
    }
    long length = stated == 1 ? tensor.getShape().getDim(0).getDimValue() : 0;
    if (value.length() == Value.UNKNOWN && length > 0) {
      value.setLength((int) length);
    }
  }
}
