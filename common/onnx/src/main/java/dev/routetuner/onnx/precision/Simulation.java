package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT8E4M3FN_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.ConvolveIn2d;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.MergeProjections;
import dev.routetuner.onnx.rewrite.RaiseOpset;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Adds beside each quantised product of the main graph a twin that computes in fp32 what 8 bits
 * would. It rounds by plain arithmetic, which no runtime fuses into kernels that round otherwise.
 */
final class Simulation {
  static final int OPSET = 13;

  private final Placement placement;
  private final Scales scales;
  private final Constants constants;
  private final Target target;
  private final Graph graph;

  Simulation(
      Graph graph,
      PrecisionChoice choice,
      Target target,
      Calibration calibration,
      WeightReader weights,
      ModelWriter writer,
      Path folder) {
    PrecisionChoice products = choice.productsAlone();
    KeptNodes none = new KeptNodes(graph, products, calibration);
    calibration.equalisation().pass(weights, folder).apply(graph);
    if (products.mergesProjections()) {
      new MergeProjections(weights, folder).apply(graph);
    }
    if (products.convolvesIn2d(target)) {
      new ConvolveIn2d().apply(graph);
    }
    placement = new Plan(graph, products, none, target, calibration, weights).placement();
    scales = new Scales(placement, target, products, calibration, weights);
    constants = new Constants(writer);
    this.target = target;
    this.graph = graph;
  }

  /** In graph order; none if the model cannot have the operators that round. */
  List<QuantizableOp> products() {
    return RaiseOpset.ceiling(graph) < OPSET
        ? List.of()
        : placement.products().stream()
            .filter(product -> product.node().body() == graph.main())
            .toList();
  }

  /**
   * Adds the twin of a product, and returns how far its result lies above the product's.
   *
   * @param editor stands somewhere after the product
   */
  Value error(QuantizableOp product, GraphEditor editor) {
    Node node = product.node();
    graph.needOpset(OPSET);
    Activation activation = placement.activation(product);
    List<Value> inputs = new ArrayList<>(node.inputs());
    inputs.set(
        1 - product.slot(),
        editor.once(
            activation,
            () -> round(activation.value(), scales.of(activation), activation.isFp8(), editor)));
    inputs.set(product.slot(), editor.constant("rounded", roundWeights(product, activation)));
    Value twin =
        editor.add(node.opType(), "twin", inputs, node.attributes().toArray(AttributeProto[]::new));
    Value exact = node.output(0);
    if (target == Target.CPU && product.isConvolution()) {
      // The range of a result that a Relu reads leaves out what the Relu drops.
      boolean rectified = node.onlyReader("Relu").isPresent();
      twin = round(twin, scales.ofOutput(product), false, editor);
      exact = rectified ? editor.add("Relu", "rectified", List.of(exact)) : exact;
    }
    return editor.add("Sub", "error", List.of(twin, exact));
  }

  /** Writes the model with the outputs that were added to it, and no others. */
  static Path save(Graph graph, List<Value> outputs, ModelWriter writer) throws IOException {
    TypeProto.Builder vector = TypeProto.newBuilder();
    vector.getTensorTypeBuilder().setElemType(FLOAT_VALUE).getShapeBuilder().addDimBuilder();
    graph.main().clearOutputs();
    ReadEarly.arrange(graph.main(), outputs);
    outputs.forEach(output -> graph.main().addOutput(output, vector.build()));
    new RaiseOpset((bound, type) -> bound).apply(graph);
    return Graphs.save(graph, writer);
  }

  static float[] read(TensorFile output) throws IOException {
    ByteBuffer bytes =
        ByteBuffer.wrap(Files.readAllBytes(output.path())).order(ByteOrder.LITTLE_ENDIAN);
    float[] values = new float[bytes.remaining() / Float.BYTES];
    bytes.asFloatBuffer().get(values);
    return values;
  }

  private Value round(Value floats, Encoding encoding, boolean fp8, GraphEditor editor) {
    float[] shrink = encoding.shrink;
    Value smooth = shrink == null ? floats : with("Mul", floats, Protos.floats(shrink), editor);
    Value steps = with("Div", smooth, Protos.scalar(encoding.scale), editor);
    if (fp8) {
      steps = cast(cast(steps, FLOAT8E4M3FN_VALUE, editor), FLOAT_VALUE, editor);
    } else {
      float least = target == Target.CPU ? (float) -encoding.zero : -128;
      steps = editor.add("Round", "steps", List.of(steps));
      steps = with("Max", steps, Protos.scalar(least), editor);
      steps = with("Min", steps, Protos.scalar(least + 255), editor);
    }
    return with("Mul", steps, Protos.scalar(encoding.scale), editor);
  }

  private TensorProto roundWeights(QuantizableOp product, Activation activation) {
    float[] steps = scales.ofWeights(product);
    boolean fp8 = activation.isFp8();
    Channels channel = product.channelOf(fp8 ? -1 : product.outAxis());
    Constants.Change compensate = scales.of(activation).compensation(product);
    Constants.Change round =
        (index, value) -> {
          float step = steps[channel.at(index)];
          float scaled = compensate.apply(index, value) / step;
          // E4M3 has three bits after the point, and its exponents end at -6.
          float unit = fp8 ? Math.scalb(1f, Math.max(Math.getExponent(scaled), -6) - 3) : 1;
          return (float) Math.rint(scaled / unit) * unit * step;
        };
    return constants.convert(product.weights(), FLOAT_VALUE, round);
  }

  private static Value with(String type, Value value, TensorProto operand, GraphEditor editor) {
    return editor.add(type, "steps", List.of(value, editor.constant("operand", operand)));
  }

  private static Value cast(Value value, int type, GraphEditor editor) {
    return editor.add("Cast", "steps", List.of(value), Protos.integer("to", type));
  }
}
