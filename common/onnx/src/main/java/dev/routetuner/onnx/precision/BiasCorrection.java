package dev.routetuner.onnx.precision;

import static java.util.Objects.requireNonNull;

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
import dev.routetuner.onnx.rewrite.Pass;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Rounding does not average out: a weight is always off the same way, and a channel far below its
 * tensor's scale always becomes zero. So each output channel's mean error on the samples is taken
 * from its bias, which costs nothing at run time.
 */
public final class BiasCorrection implements Pass {
  /** A mean needs fewer samples than a range does. */
  private static final int ENOUGH_ROWS = 16;

  private final Placement placement;
  private final Calibration calibration;
  private final WeightReader weights;

  /** The input of a node that holds a product's bias, or for a Conv or a Gemm would hold it. */
  private record Bias(Node node, int slot) {}

  BiasCorrection(Placement placement, Calibration calibration, WeightReader weights) {
    this.placement = placement;
    this.calibration = calibration;
    this.weights = weights;
  }

  /** Runs the first samples, and returns {@code ranges} with each product's mean errors. */
  public static <E extends Exception> Calibration measure(
      Path onnx,
      PrecisionChoice choice,
      Target target,
      Calibration ranges,
      List<List<TensorFile>> samples,
      ModelRunner<E> runner,
      Path folder)
      throws E, IOException, InterruptedException {
    Map<String, Origin> origins = new HashMap<>();
    Path file;
    try (WeightReader weights = new WeightReader(onnx);
        ModelWriter writer = new ModelWriter(weights, folder)) {
      Graph graph = Graphs.load(onnx);
      Simulation simulation =
          new Simulation(graph, choice, target, ranges, weights, writer, folder);
      GraphEditor editor = new GraphEditor(graph.main());
      List<Value> means = new ArrayList<>();
      for (QuantizableOp product : simulation.products()) {
        if (biasOf(product).isPresent()) {
          editor.moveAfter(product.node());
          Value mean = channelMeans(simulation.error(product, editor), product, editor);
          means.add(mean);
          origins.put(mean.name(), product.node().origin());
        }
      }
      if (means.isEmpty()) {
        return ranges;
      }
      file = Simulation.save(graph, means, writer);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    Map<Origin, float[]> errors = new HashMap<>();
    List<List<TensorFile>> used = enough(samples);
    for (List<TensorFile> outputs : runner.run(file, used)) {
      for (TensorFile output : outputs) {
        float[] means = Simulation.read(output);
        float[] all =
            errors.computeIfAbsent(
                requireNonNull(origins.get(output.name())), unused -> new float[means.length]);
        for (int i = 0; i < all.length; i++) {
          // The mean of an empty tensor is NaN.
          all[i] += Float.isFinite(means[i]) ? means[i] / used.size() : 0;
        }
      }
    }
    return ranges.withMeanErrors(errors);
  }

  @Override
  public boolean apply(Graph graph) {
    boolean changed = false;
    for (QuantizableOp product : placement.products()) {
      float[] errors = calibration.meanErrors(product.node()).orElse(null);
      Bias bias = biasOf(product).orElse(null);
      if (errors != null && bias != null) {
        Value old = bias.node().input(bias.slot());
        float[] values = old.isPresent() ? weights.all(old.constant()) : new float[errors.length];
        for (int i = 0; i < values.length; i++) {
          values[i] -= errors[i];
        }
        String name = (old.isPresent() ? old.name() : "bias") + "_corrected";
        bias.node()
            .setInput(
                bias.slot(), GraphEditor.before(bias.node()).constant(name, Protos.floats(values)));
        changed = true;
      }
    }
    return changed;
  }

  private static List<List<TensorFile>> enough(List<List<TensorFile>> samples) {
    int count = 0;
    for (long rows = 0; rows < ENOUGH_ROWS && count < samples.size(); count++) {
      rows +=
          samples.get(count).stream()
              .filter(input -> input.shape().size() > 1)
              .mapToLong(input -> input.shape().get(0))
              .min()
              .orElse(1);
    }
    return samples.subList(0, count);
  }

  private static Optional<Bias> biasOf(QuantizableOp product) {
    Node node = product.node();
    Optional<Bias> bias =
        node.is("MatMul")
            ? node.onlyReaderWithConstant("Add").map(add -> new Bias(add, add.constantSlot()))
            : Optional.of(new Bias(node, 2));
    return bias.filter(
        found -> {
          Value value = found.node().input(found.slot());
          return product.slot() == 1
              && (!value.isPresent()
                  || (value.isConstant()
                      && value.rank() == 1
                      && value.length() == product.outChannels()));
        });
  }

  private static Value channelMeans(Value error, QuantizableOp product, GraphEditor editor) {
    long channels = product.outChannels();
    List<Long> shape =
        product.isConvolution() ? List.of(0L, channels, -1L) : List.of(-1L, channels, 1L);
    Value table =
        editor.add(
            "Reshape", "table", List.of(error, editor.constant("shape", Protos.longs(shape))));
    return CalibrationModel.reduce("ReduceMean", table, List.of(0L, 2L), editor);
  }
}
