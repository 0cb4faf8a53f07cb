package dev.routetuner.onnx.rewrite;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Body;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** Raises a model to the opset that its new nodes need, where that is sure to keep its meaning. */
public final class RaiseOpset implements Pass {
  /** The last opset that any lowering needs. */
  private static final int LAST = 22;

  /** Earlier opsets broadcast by other rules. */
  private static final int FIRST = 7;

  private final BiFunction<TensorProto, Integer, TensorProto> bounds;
  private int from;
  private int to;

  /**
   * The graph must need its own opset, or one between 13 and its {@link #ceiling}.
   *
   * @param bounds gives an fp32 bound of Clip, or what Pad fills with, in another element type
   */
  public RaiseOpset(BiFunction<TensorProto, Integer, TensorProto> bounds) {
    this.bounds = bounds;
  }

  @Override
  public boolean apply(Graph graph) {
    from = graph.opset();
    to = graph.neededOpset();
    raise(graph.main());
    graph.setHeader(stamp(graph.header(), to));
    return to > from;
  }

  /** The last opset to which every node can be raised. */
  public static int ceiling(Graph graph) {
    int from = graph.opset();
    int ceiling = from < FIRST ? from : Math.max(from, LAST);
    for (Node node : graph.nodes()) {
      int barrier = barrier(node, from);
      if (barrier > from) {
        ceiling = Math.min(ceiling, barrier - 1);
      }
    }
    return ceiling;
  }

  /** What keeps the model from an opset above its {@link #ceiling}, as a clause. */
  public static String obstacle(Graph graph, int opset) {
    int from = graph.opset();
    return graph.nodes().stream()
        .filter(node -> barrier(node, from) > from && barrier(node, from) <= opset)
        .findFirst()
        .map(node -> node.origin().describe() + " cannot be translated from opset " + from)
        .orElse("a model of opset " + from + " cannot be translated");
  }

  /** The model with its opset, and with an IR version that has that opset. */
  private static ModelProto stamp(ModelProto model, int opset) {
    ModelProto.Builder stamped = model.toBuilder();
    for (OperatorSetIdProto.Builder imported : stamped.getOpsetImportBuilderList()) {
      if (Protos.isStandard(imported.getDomain()) && imported.getVersion() < opset) {
        imported.setVersion(opset);
        stamped.setIrVersion(
            Math.max(
                model.getIrVersion(), opset >= 21 ? 10 : opset >= 19 ? 9 : opset >= 15 ? 8 : 7));
      }
    }
    return stamped.build();
  }

  /** The opset that changed a node in a way that is not translated; 0 for none. */
  private static int barrier(Node node, int from) {
    return switch (node.type()) {
      case "Scan" -> 9;
      case "BatchNormalization" ->
          node.integer("spatial", 1) != 1 ? 9 : node.outputs().size() > 1 ? 14 : 0;
      case "Dropout" -> node.output(1).isOutput() || !node.output(1).readers().isEmpty() ? 12 : 0;
      case "Resize" ->
          from < 11
              ? (rounding(node).isPresent() ? 0 : 11)
              : node.text("coordinate_transformation_mode", "").equals("tf_half_pixel_for_nn")
                  ? 13
                  : 0;
      case "Clip", "Pad" -> node.input(0).isFloat() ? 0 : 11;
      case "GridSample", "DFT" -> 20;
      case "GroupNormalization" -> 21;
      default -> 0;
    };
  }

  private void raise(Body body) {
    for (Node node : body.nodes()) {
      node.bodies().forEach(this::raise);
      raise(node);
    }
  }

  private void raise(Node node) {
    switch (node.type()) {
      case "BatchNormalization" -> drop(9, node, "spatial");
      case "Dropout" -> drop(12, node, "ratio");
      case "Slice" -> toInputs(10, node, "starts", "ends", "axes");
      case "Squeeze", "Unsqueeze", "ReduceSum" -> toInputs(13, node, "axes");
      case "Clip" -> toScalars(node, "min", "max");
      case "Pad" -> {
        toInputs(11, node, "pads");
        toScalars(node, "value");
      }
      case "Split" -> {
        toInputs(13, node, "split");
        if (crosses(18) && !node.input(1).isPresent()) {
          node.setInputs(List.of(node.input(0)))
              .set(Protos.integer("num_outputs", node.outputs().size()));
        }
      }
      case "TopK" -> {
        if (crosses(10)) {
          node.addInput(constant(node, "k", Protos.longs(List.of(node.integer("k", 1)))))
              .unset("k");
        }
      }
      case "Scatter" -> node.setType(crosses(11) ? "ScatterElements" : "Scatter");
      case "Upsample", "Resize" -> resize(node);
      case "RoiAlign" -> {
        if (crosses(16)) {
          node.set(Protos.text("coordinate_transformation_mode", "output_half_pixel"));
        }
      }
      case "Softmax", "LogSoftmax", "Hardmax" -> {
        if (crosses(13)) {
          softmax(node);
        }
      }
      default -> {
        if (node.type().startsWith("Reduce") && Operator.of(node).isPresent()) {
          toInputs(18, node, "axes");
        }
      }
    }
  }

  private boolean crosses(int opset) {
    return from < opset && to >= opset;
  }

  private void drop(int opset, Node node, String attribute) {
    if (crosses(opset)) {
      node.unset(attribute);
    }
  }

  /** Turns lists of integers into inputs. Only the last may be missing. */
  private void toInputs(int opset, Node node, String... names) {
    if (crosses(opset)) {
      for (String name : names) {
        node.attribute(name)
            .filter(list -> list.getIntsCount() > 0)
            .ifPresent(
                list -> node.addInput(constant(node, name, Protos.longs(list.getIntsList()))));
        node.unset(name);
      }
    }
  }

  private void toScalars(Node node, String... names) {
    if (crosses(11)) {
      int first = node.inputs().size();
      int type = node.output(0).type() == 0 ? FLOAT_VALUE : node.output(0).type();
      for (int i = 0; i < names.length; i++) {
        if (node.attribute(names[i]).isPresent()) {
          TensorProto bound = bounds.apply(Protos.scalar(node.real(names[i], 0)), type);
          node.setInput(first + i, constant(node, names[i], bound)).unset(names[i]);
        }
      }
    }
  }

  private static Value constant(Node reader, String name, TensorProto tensor) {
    return GraphEditor.before(reader).constant(name, tensor);
  }

  /**
   * The one {@code nearest_mode} that stands for an old node's, which rounds down along an axis
   * that grows and up along one that shrinks.
   */
  private static Optional<String> rounding(Node node) {
    if (node.is("Upsample") || !node.text("mode", "nearest").equals("nearest")) {
      return Optional.of("floor");
    }
    Optional<List<Float>> scales = node.input(1).floats();
    return scales
        .filter(all -> all.stream().allMatch(scale -> scale >= 1))
        .map(all -> "floor")
        .or(() -> scales.filter(all -> all.stream().allMatch(s -> s <= 1)).map(all -> "ceil"));
  }

  private void resize(Node node) {
    if (crosses(11)) {
      String rounding = rounding(node).orElseThrow();
      Value scales =
          node.attribute("scales")
              .map(list -> constant(node, "scales", Protos.floats(list.getFloatsList())))
              .orElse(node.input(1));
      node.setType("Resize")
          .setInputs(List.of(node.input(0), node.absent(), scales))
          .unset("scales")
          .set(Protos.text("coordinate_transformation_mode", "asymmetric"))
          .set(Protos.text("nearest_mode", rounding));
    } else if (crosses(13) && node.input(3).isPresent()) {
      node.setInput(2, node.absent());
    }
  }

  /** Before opset 13, these flatten their input at the axis. That shows unless it is the last. */
  private static void softmax(Node node) {
    long axis = node.integer("axis", 1);
    Value input = node.input(0);
    Value output = node.output(0);
    node.set(Protos.integer("axis", -1));
    if (input.isLastAxis(axis)) {
      return;
    }
    GraphEditor editor = GraphEditor.before(node);
    Value shape = editor.add("Shape", input.name() + "_shape", List.of(input));
    node.setInput(
            0,
            editor.add(
                "Flatten", input.name() + "_flat", List.of(input), Protos.integer("axis", axis)))
        .setOutput(0, editor.newValue(output.name() + "_flat"));
    editor.moveAfter(node).compute(output, "Reshape", List.of(node.output(0), shape));
  }
}
