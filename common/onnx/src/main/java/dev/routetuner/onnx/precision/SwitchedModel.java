package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BOOL_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Origin;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Graphs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A model in which an input says which products are rounded to 8 bits. Its first output has two
 * sums of squares for each product: of its error and of its exact result, or zeros if it is not
 * rounded. The others hold some elements of each of the model's own float outputs.
 *
 * @param switches the name of that input
 * @param products in graph order
 */
record SwitchedModel(Path file, String switches, List<Origin> products) {
  /** About how many elements of each output are kept. */
  private static final long COMPARED = 1 << 16;

  /** Writes it into {@code folder}; nothing if no product can be rounded. */
  static Optional<SwitchedModel> write(
      Path onnx, PrecisionChoice choice, Target target, Calibration ranges, Path folder)
      throws IOException {
    try (WeightReader weights = new WeightReader(onnx);
        ModelWriter writer = new ModelWriter(weights, folder)) {
      Graph graph = Graphs.load(onnx);
      Simulation simulation =
          new Simulation(graph, choice, target, ranges, weights, writer, folder);
      List<Origin> products =
          simulation.products().stream().map(product -> product.node().origin()).toList();
      if (products.isEmpty()) {
        return Optional.empty();
      }
      GraphEditor editor = new GraphEditor(graph.main());
      Value switches = editor.newValue("switches");
      Path file = Simulation.save(graph, addSwitches(switches, simulation, ranges, editor), writer);
      return Optional.of(new SwitchedModel(file, switches.name(), products));
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** The input that rounds the products from {@code first} to before {@code end}. */
  TensorFile rounding(int first, int end) throws IOException {
    ByteBuffer on =
        ByteBuffer.allocate(products.size() * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    IntStream.range(first, end).forEach(i -> on.putFloat(i * Float.BYTES, 1));
    Path values = Files.write(file.resolveSibling("switches-" + first + "-" + end), on.array());
    return new TensorFile(switches, ElementType.FP32, List.of((long) products.size()), values);
  }

  private static List<Value> addSwitches(
      Value all, Simulation simulation, Calibration calibration, GraphEditor editor) {
    List<QuantizableOp> products = simulation.products();
    editor.body().addInput(all, Protos.floatVector(products.size()));
    List<Value> squares = new ArrayList<>();
    for (QuantizableOp product : products) {
      editor.moveAfter(product.node());
      Value number = editor.add("Gather", "on", List.of(all, longs(editor, squares.size())));
      Node choice =
          editor.addIf(editor.add("Cast", "on", List.of(number), Protos.integer("to", BOOL_VALUE)));
      fillBranches(choice, product, simulation, calibration, editor);
      squares.add(choice.output(1));
    }
    editor.moveToEnd();
    List<Value> outputs = new ArrayList<>();
    outputs.add(editor.add("Concat", "squares", squares, Protos.integer("axis", 0)));
    editor.body().outputs().stream()
        .filter(Value::isFloat)
        .forEach(output -> outputs.add(thinned(output, editor)));
    return outputs;
  }

  /** Has an If give a product's result, and the squares of its error and of the exact result. */
  private static void fillBranches(
      Node choice,
      QuantizableOp product,
      Simulation simulation,
      Calibration calibration,
      GraphEditor editor) {
    GraphEditor on = editor.inner(choice.bodies().get(0));
    GraphEditor off = editor.inner(choice.bodies().get(1));
    Value result = product.node().output(0);
    List<Node> own = result.users();
    Value error = lessMean(simulation.error(product, on), product, calibration, on);
    Value exact = editor.newValue("exact");
    // The twin reads the exact result, and the model's nodes the switched one.
    result.users().stream()
        .filter(user -> !own.contains(user))
        .forEach(user -> user.setInput(user.inputs().indexOf(result), exact));
    product.node().setOutput(0, exact);
    choice.addOutput(result).addOutput(editor.newValue("squares"));

    TypeProto.Builder floats = TypeProto.newBuilder();
    floats.getTensorTypeBuilder().setElemType(FLOAT_VALUE);
    on.body().addOutput(on.add("Add", "rounded", List.of(exact, error)), floats.build());
    off.body().addOutput(off.add("Identity", "exact", List.of(exact)), floats.build());
    List<Value> squares =
        Stream.of(error, exact)
            .map(each -> on.add("ReduceSumSquare", "squares", List.of(flat(each, on))))
            .toList();
    on.body()
        .addOutput(
            on.add("Concat", "squares", squares, Protos.integer("axis", 0)), Protos.floatVector(2));
    off.body()
        .addOutput(
            off.add(
                "Constant",
                "squares",
                List.of(),
                Protos.tensor("value", Protos.floats(new float[2]))),
            Protos.floatVector(2));
  }

  /** The error that is left after a bias correction, if there is one. */
  private static Value lessMean(
      Value error, QuantizableOp product, Calibration calibration, GraphEditor editor) {
    float[] means = calibration.meanErrors(product.node()).orElse(null);
    if (means == null) {
      return error;
    }
    TensorProto.Builder mean = Protos.floats(means).toBuilder();
    for (int axis = 2; product.isConvolution() && axis < product.weights().getDimsCount(); axis++) {
      mean.addDims(1);
    }
    return editor.add("Sub", "error", List.of(error, editor.constant("mean", mean.build())));
  }

  /** Evenly spaced elements. The step is odd, so that it does not keep to a few columns. */
  private static Value thinned(Value output, GraphEditor editor) {
    Value flat = flat(output, editor);
    Value size = editor.add("Shape", "size", List.of(flat));
    Value half = editor.add("Div", "half", List.of(size, longs(editor, 2 * COMPARED)));
    Value even = editor.add("Add", "even", List.of(half, half));
    Value step = editor.add("Add", "step", List.of(even, longs(editor, 1)));
    return editor.add(
        "Slice", "thinned", List.of(flat, longs(editor, 0), size, longs(editor, 0), step));
  }

  private static Value flat(Value tensor, GraphEditor editor) {
    return editor.add("Reshape", "flat", List.of(tensor, longs(editor, -1)));
  }

  private static Value longs(GraphEditor editor, long one) {
    return editor.constant("number", Protos.longs(List.of(one)));
  }
}
