package dev.routetuner.onnx.precision;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelSignature;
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
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures each product's share of the error that 8 bits cause in the model's outputs, with one
 * model and a fixed number of runs. A switch puts each product's simulated error into the model.
 * Each run turns on one stretch of neighbouring products, whose errors the later layers amplify
 * alike, and they share what reaches the outputs by the size of their own.
 */
public final class Sensitivity {
  private static final int STRETCHES = 16;
  private static final int ROWS = 2;

  /** About how many elements of each output are compared. */
  private static final long COMPARED = 1 << 16;

  private final List<Origin> origins = new ArrayList<>();
  private String switches = "";

  private Sensitivity() {}

  /** Returns {@code ranges} with the shares that the first rows of {@code sample} show. */
  public static <E extends Exception> Calibration measure(
      Path onnx,
      PrecisionChoice choice,
      Target target,
      Calibration ranges,
      List<TensorFile> sample,
      ModelRunner<E> runner,
      Path folder)
      throws E, IOException, InterruptedException {
    Sensitivity measuring = new Sensitivity();
    Path file;
    try (WeightReader weights = new WeightReader(onnx);
        ModelWriter writer = new ModelWriter(weights, folder)) {
      Graph graph = Graphs.load(onnx);
      Simulation simulation =
          new Simulation(graph, choice, target, ranges, weights, writer, folder);
      if (simulation.products().isEmpty()) {
        return ranges;
      }
      file = Simulation.save(graph, measuring.addSwitches(simulation, ranges), writer);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    List<List<TensorFile>> runs = measuring.runs(firstRows(onnx, sample, folder), folder);
    return ranges.withErrorShares(measuring.shares(runner.run(file, runs)));
  }

  /** Returns the outputs: two sums of squares for each product, then the model's own floats. */
  private List<Value> addSwitches(Simulation simulation, Calibration calibration) {
    GraphEditor editor = simulation.editor();
    List<QuantizableOp> products = simulation.products();
    Value all = editor.newValue("switches");
    editor.body().addInput(all, Protos.floatVector(products.size()));
    switches = all.name();
    List<Value> squares = new ArrayList<>();
    for (QuantizableOp product : products) {
      Node node = product.node();
      Value result = node.output(0);
      List<Node> own = result.users();
      Value error = lessMean(simulation.error(product), product, calibration, editor);
      Value exact = editor.newValue("exact");
      // All that this has added reads the exact result, and the model's nodes the switched one.
      result.users().stream()
          .filter(user -> !own.contains(user))
          .forEach(user -> user.setInput(user.inputs().indexOf(result), exact));
      node.setOutput(0, exact);
      Value on = editor.add("Gather", "on", List.of(all, longs(editor, origins.size())));
      editor.compute(result, "Add", List.of(exact, editor.add("Mul", "added", List.of(error, on))));
      for (Value each : List.of(error, exact)) {
        squares.add(editor.add("ReduceSumSquare", "squares", List.of(flat(each, editor))));
      }
      origins.add(node.origin());
    }
    ReadEarly.arrange(editor.body(), squares);
    editor.moveToEnd();
    List<Value> outputs = new ArrayList<>();
    outputs.add(editor.add("Concat", "squares", squares, Protos.integer("axis", 0)));
    editor.body().outputs().stream()
        .filter(Value::isFloat)
        .forEach(output -> outputs.add(thinned(output, editor)));
    return outputs;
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

  private int stretches() {
    return Math.min(STRETCHES, origins.size());
  }

  private int stretchOf(int product) {
    return product * stretches() / origins.size();
  }

  /** One with every switch off, then one for each stretch. */
  private List<List<TensorFile>> runs(List<TensorFile> sample, Path folder) throws IOException {
    List<List<TensorFile>> runs = new ArrayList<>();
    for (int stretch = -1; stretch < stretches(); stretch++) {
      ByteBuffer on =
          ByteBuffer.allocate(origins.size() * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
      for (int i = 0; i < origins.size(); i++) {
        on.putFloat(stretchOf(i) == stretch ? 1 : 0);
      }
      Path file = Files.write(folder.resolve("switches" + runs.size()), on.array());
      List<TensorFile> inputs = new ArrayList<>(sample);
      inputs.add(new TensorFile(switches, ElementType.FP32, List.of((long) origins.size()), file));
      runs.add(inputs);
    }
    return runs;
  }

  private Map<Origin, Double> shares(List<List<TensorFile>> runs) throws IOException {
    float[] squares = Simulation.read(runs.get(0).get(0));
    double[] own = new double[origins.size()];
    double[] ownOfStretch = new double[stretches()];
    for (int i = 0; i < own.length; i++) {
      own[i] = relative(squares[2 * i], squares[2 * i + 1]);
      ownOfStretch[stretchOf(i)] += own[i];
    }
    double[] reached = new double[stretches()];
    for (int stretch = 0; stretch < reached.length; stretch++) {
      for (int output = 1; output < runs.get(0).size(); output++) {
        reached[stretch] += error(runs.get(0).get(output), runs.get(stretch + 1).get(output));
      }
    }
    // A model that gives only integers shows nothing, and then its products' own errors decide.
    double[] weights = Arrays.stream(reached).sum() > 0 ? reached : ownOfStretch;
    double total = Arrays.stream(weights).sum();
    Map<Origin, Double> shares = new HashMap<>();
    for (int i = 0; i < own.length; i++) {
      int stretch = stretchOf(i);
      shares.put(
          origins.get(i),
          relative(weights[stretch], total) * relative(own[i], ownOfStretch[stretch]));
    }
    return shares;
  }

  /** The squared error as a share of the exact output's square; 1 if the shape has changed. */
  private static double error(TensorFile exactOutput, TensorFile output) throws IOException {
    float[] exact = Simulation.read(exactOutput);
    float[] rounded = Simulation.read(output);
    if (exact.length != rounded.length) {
      return 1;
    }
    double error = 0;
    double size = 0;
    for (int i = 0; i < exact.length; i++) {
      if (Float.isFinite(exact[i])) {
        error += Math.pow(rounded[i] - exact[i], 2);
        size += Math.pow(exact[i], 2);
      }
    }
    return relative(error, size);
  }

  private static double relative(double part, double whole) {
    return part == 0 ? 0 : Double.isFinite(part / whole) ? part / whole : 1;
  }

  /** A sample cut to a few rows, if the model leaves the batch open and all inputs share it. */
  private static List<TensorFile> firstRows(Path onnx, List<TensorFile> sample, Path folder)
      throws IOException {
    boolean open =
        ModelSignature.read(onnx).inputs().stream()
            .allMatch(input -> input.dims().size() > 1 && input.dims().get(0) < 0);
    List<Long> rows =
        open ? sample.stream().map(input -> input.shape().get(0)).distinct().toList() : List.of();
    if (rows.size() != 1 || rows.get(0) <= ROWS) {
      return sample;
    }
    List<TensorFile> cut = new ArrayList<>();
    for (TensorFile input : sample) {
      List<Long> shape = new ArrayList<>(input.shape());
      shape.set(0, (long) ROWS);
      Path file = folder.resolve("rows" + cut.size());
      try (InputStream whole = Files.newInputStream(input.path())) {
        Files.write(
            file, whole.readNBytes(Math.toIntExact(Files.size(input.path()) / rows.get(0) * ROWS)));
      }
      cut.add(new TensorFile(input.name(), input.type(), shape, file));
    }
    return cut;
  }
}
