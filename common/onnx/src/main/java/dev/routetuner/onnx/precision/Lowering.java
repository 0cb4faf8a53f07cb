package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Body;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Pass;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Gives each node the type or the 8-bit form that was planned, and casts where two types meet. */
final class Lowering implements Pass {
  private static final int BROADCASTING_MAX = 8;

  private final NodeTypes types;
  private final Placement placement;
  private final Quantiser quantiser;
  private final Constants constants;

  /** What nodes now produce in 16 bits. The old value still means fp32, and is cast on demand. */
  private final Map<Value, Value> narrowed = new HashMap<>();

  private record Typed(Value value, int type) {}

  Lowering(NodeTypes types, Placement placement, Quantiser quantiser, Constants constants) {
    this.types = types;
    this.placement = placement;
    this.quantiser = quantiser;
    this.constants = constants;
  }

  @Override
  public boolean apply(Graph graph) {
    lower(new GraphEditor(graph.main()));
    return !types.isEmpty() || !placement.isEmpty();
  }

  private void lower(GraphEditor editor) {
    Body body = editor.body();
    body.nodes().forEach(node -> lower(node, editor.moveBefore(node)));
    editor.moveToEnd();
    List<Value> outputs = body.outputs();
    for (int i = 0; i < outputs.size(); i++) {
      body.setOutput(i, read(outputs.get(i), FLOAT_VALUE, editor));
    }
  }

  private void lower(Node node, GraphEditor editor) {
    node.bodies().forEach(body -> lower(editor.inner(body)));
    int type = types.of(node);
    for (int slot = 0; slot < node.outputs().size(); slot++) {
      Value output = node.output(slot);
      if (output.isPresent() && types.of(output) != FLOAT_VALUE) {
        node.setOutput(slot, inType(output, type, editor));
        narrowed.put(output, node.output(slot));
      }
    }
    QuantizableOp product = placement.product(node).orElse(null);
    if (product != null) {
      quantiser.quantise(product, editor, value -> read(value, type, editor));
      return;
    }
    List<Value> inputs =
        IntStream.range(0, node.inputs().size())
            .mapToObj(slot -> input(node, slot, editor))
            .toList();
    retype(node, type);
    node.setInputs(inputs);
  }

  private Value input(Node node, int slot, GraphEditor editor) {
    Value value = node.input(slot);
    if (node.is("Shape", "Size", "Cast")) {
      return narrowed.getOrDefault(value, value);
    }
    int type = Operator.isData(node, slot) ? types.of(node) : FLOAT_VALUE;
    if (type != FLOAT_VALUE && value.isAddedConstant() && value.users().size() == 1) {
      return editor.replaceConstant(value, constants.convert(value.constant(), type));
    }
    if (type != FLOAT_VALUE && value.isConstant() && node.is("Clip", "Min", "Max")) {
      return editor.constant(value.name() + "_bound", constants.bound(value.constant(), type));
    }
    Value floats = read(value, type, editor);
    return placement
        .rounded(node, value)
        .map(activation -> quantiser.rounded(activation, floats, editor))
        .orElse(floats);
  }

  /** Changes the attributes that name a type. */
  private void retype(Node node, int type) {
    if (node.is("Cast")) {
      long to = type == FLOAT_VALUE ? node.integer("to", 0) : type;
      if (to == narrowed.getOrDefault(node.input(0), node.input(0)).type()) {
        node.setType("Identity").clearAttributes();
      } else {
        node.set(Protos.integer("to", to));
      }
    } else if (node.is("ConstantOfShape") && type != FLOAT_VALUE) {
      TensorProto value =
          node.attribute("value").map(AttributeProto::getT).orElse(Protos.floats(new float[1]));
      node.set(Protos.tensor("value", constants.narrow(value, type)));
    }
  }

  /** {@code value} with {@code type} for fp32. Asking for fp32 suits any value. */
  private Value read(Value value, int type, GraphEditor editor) {
    Value produced = narrowed.getOrDefault(value, value);
    if (!value.isPresent() || types.of(value) == type) {
      return produced;
    }
    if (value.isConstant()) {
      GraphEditor home = editor.home(value.source());
      return home.once(
          new Typed(value.source(), type),
          () -> home.constant(name(value, type), constants.narrow(value.constant(), type)));
    }
    boolean original = type == FLOAT_VALUE && value.body().equals(editor.body());
    return editor.once(
        new Typed(value, type),
        () ->
            editor.compute(
                original ? value : inType(value, type, editor),
                "Cast",
                List.of(
                    types.needsBound(value, type)
                        ? bound(value, produced, type, editor)
                        : produced),
                Protos.integer("to", type)));
  }

  /** Raises a mask to what it would be as a constant of {@code type}. */
  private Value bound(Value value, Value produced, int type, GraphEditor editor) {
    String wanted = value.name() + "_bounded";
    float least = HalfConversion.mask(type);
    if (editor.body().graph().neededOpset() < BROADCASTING_MAX) {
      return editor.add("Clip", wanted, List.of(produced), Protos.real("min", least));
    }
    TensorProto floor = constants.convert(Protos.scalar(least), types.of(value));
    return editor.add("Max", wanted, List.of(produced, editor.constant("least_mask", floor)));
  }

  private static Value inType(Value like, int type, GraphEditor editor) {
    Value value = editor.newValue(name(like, type));
    value.setType(type);
    value.setRank(like.rank());
    return value;
  }

  private static String name(Value value, int type) {
    return value.name() + "_" + HalfConversion.label(type);
  }
}
