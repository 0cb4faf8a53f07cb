package dev.routetuner.onnx.precision;

import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Body;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.MergeProjections;
import dev.routetuner.onnx.rewrite.RaiseOpset;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A model that returns the ranges of another's activations. It reduces them itself, so a sample
 * costs one run and a few numbers for each channel.
 */
public final class CalibrationModel {

  private final Readings wanted;
  private final ComputedWeights computed;
  private final Equalisation equalisation;
  private final Map<String, Subject> subjectsByOutput = new HashMap<>();
  private @Nullable Path file;

  /**
   * What is measured besides the ranges that every int8 route needs.
   *
   * @param everyPlacement the ranges of stems, depthwise convolutions, shortcuts, pooling, Concat
   *     and attention
   * @param histograms how often each magnitude occurs
   * @param equalised all of it after the channels have been evened out
   * @param fusedGelu without evening out those that come from GELU
   * @param merged all of it after {@link MergeProjections}
   */
  public record Readings(
      boolean everyPlacement,
      boolean histograms,
      boolean equalised,
      boolean fusedGelu,
      boolean merged) {
    Readings withoutHistograms() {
      return new Readings(everyPlacement, false, equalised, fusedGelu, merged);
    }
  }

  /** The extremes or the histogram of the tensor with this key. */
  private record Subject(String key, boolean histogram) {}

  /** A vector about a subject, as one graph has it. */
  private record Reading(Subject subject, Value value, int length) {}

  private CalibrationModel(ComputedWeights computed, Equalisation equalisation, Readings wanted) {
    this.equalisation = equalisation;
    this.wanted = wanted;
    this.computed = computed;
  }

  /** Measures the ranges that {@code samples} give, after computing the weights that need it. */
  public static <E extends Exception> Calibration measure(
      Path onnx,
      Readings wanted,
      List<List<TensorFile>> samples,
      ModelRunner<E> runner,
      Path folder)
      throws E, IOException, InterruptedException {
    Path weights = ComputedWeights.write(onnx, folder.resolve("weights")).orElse(null);
    ComputedWeights computed =
        weights == null
            ? ComputedWeights.NONE
            : ComputedWeights.read(runner.run(weights, List.of(List.of())).get(0));
    Equalisation equalisation =
        wanted.equalised()
            ? Equalisation.measure(
                onnx, wanted.fusedGelu(), samples, runner, folder.resolve("channels"))
            : Equalisation.NONE;
    CalibrationModel model = write(onnx, computed, equalisation, wanted, folder);
    return model.read(model.file == null ? List.of() : runner.run(model.file, samples));
  }

  /** Writes that model for {@code onnx} into {@code folder}. */
  static CalibrationModel write(
      Path onnx, ComputedWeights computed, Equalisation equalisation, Readings wanted, Path folder)
      throws IOException {
    try (WeightReader weights = new WeightReader(onnx);
        ModelWriter writer = new ModelWriter(weights, folder)) {
      Graph graph = Graphs.load(onnx);
      equalisation.pass(weights, folder).apply(graph);
      if (wanted.merged()) {
        new MergeProjections(weights, folder).apply(graph);
      }
      boolean canCount = RaiseOpset.ceiling(graph) >= Histogram.OPSET;
      CalibrationModel model =
          new CalibrationModel(
              computed, equalisation, canCount ? wanted : wanted.withoutHistograms());
      List<Reading> readings = model.measure(new GraphEditor(graph.main()));
      if (!readings.isEmpty()) {
        graph.main().clearOutputs();
        ReadEarly.arrange(graph.main(), readings.stream().map(Reading::value).toList());
        for (Reading reading : readings) {
          model.subjectsByOutput.put(reading.value().name(), reading.subject());
          graph.main().addOutput(reading.value(), Protos.floatVector(reading.length()));
        }
        new RaiseOpset((bound, type) -> bound).apply(graph);
        model.file = Graphs.save(graph, writer);
      }
      return model;
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** The model to run; nothing if there is nothing to quantise. */
  Optional<Path> file() {
    return Optional.ofNullable(file);
  }

  /** Joins the outputs that {@link #file} gave for each sample. */
  Calibration read(List<List<TensorFile>> outputs) throws IOException {
    Map<String, float[]> extremes = new HashMap<>();
    Map<String, Histogram> histograms = new HashMap<>();
    for (List<TensorFile> sample : outputs) {
      for (TensorFile output : sample) {
        FloatBuffer values =
            ByteBuffer.wrap(Files.readAllBytes(output.path()))
                .order(ByteOrder.LITTLE_ENDIAN)
                .asFloatBuffer();
        Subject subject = requireNonNull(subjectsByOutput.get(output.name()));
        if (subject.histogram()) {
          histograms.computeIfAbsent(subject.key(), key -> new Histogram()).add(values);
        } else {
          float[] known = extremes.computeIfAbsent(subject.key(), key -> new float[values.limit()]);
          for (int i = 0; i < known.length; i++) {
            known[i] = Math.max(known[i], values.get(i));
          }
        }
      }
    }
    return new Calibration(extremes, histograms, computed, equalisation);
  }

  private List<Reading> measure(GraphEditor editor) {
    List<Reading> readings = new ArrayList<>();
    for (Node node : editor.body().nodes()) {
      editor.moveAfter(node);
      if (node.is("If")) {
        readings.addAll(measureBranches(node, editor));
      }
      QuantizableOp product = QuantizableOp.of(node, computed).orElse(null);
      if (product != null && (wanted.everyPlacement() || !product.isThin())) {
        readings.add(
            extremes(product.inputKey(), product.activation(), product.inChannels(), editor));
        histogram(product.inputKey(), product.activation(), editor).ifPresent(readings::add);
        if (product.isConvolution()) {
          readings.add(extremes(product.outputKey(), node.output(0), 1, editor));
          histogram(product.outputKey(), node.output(0), editor).ifPresent(readings::add);
        }
      }
      if (wanted.everyPlacement() && (FusedChains.mayJoin(node) || Attention.isProduct(node))) {
        for (int slot = 0; slot < node.inputs().size(); slot++) {
          String key = Calibration.key(node, slot);
          readings.add(extremes(key, node.input(slot), 1, editor));
          // The rare large shares of a softmax are those that matter, so attention is not clipped.
          if (!Attention.isProduct(node)) {
            histogram(key, node.input(slot), editor).ifPresent(readings::add);
          }
        }
      }
    }
    return readings;
  }

  /** Each branch returns its own readings, and zeros for those of the other. */
  private List<Reading> measureBranches(Node node, GraphEditor editor) {
    List<Reading> outside = new ArrayList<>();
    for (Body measured : node.bodies()) {
      for (Reading reading : measure(editor.inner(measured))) {
        for (Body branch : node.bodies()) {
          Value value = branch == measured ? reading.value() : zeros(reading, editor.inner(branch));
          branch.addOutput(value, Protos.floatVector(reading.length()));
        }
        Value result = editor.newValue(reading.subject().key());
        node.addOutput(result);
        outside.add(new Reading(reading.subject(), result, reading.length()));
      }
    }
    return outside;
  }

  private static Value zeros(Reading like, GraphEditor editor) {
    TensorProto zeros = Protos.floats(new float[like.length()]);
    return editor.add("Constant", "unmeasured", List.of(), Protos.tensor("value", zeros));
  }

  private Optional<Reading> histogram(String key, Value value, GraphEditor editor) {
    if (!wanted.histograms()) {
      return Optional.empty();
    }
    Value counts = editor.once(value, () -> Histogram.count(value, editor));
    Value own = editor.add("Identity", key + "_counts", List.of(counts));
    return Optional.of(new Reading(new Subject(key, true), own, Histogram.BINS));
  }

  private static Reading extremes(String key, Value value, int channels, GraphEditor editor) {
    // Reducing a single column is slow, so a whole tensor is laid out as one row.
    List<Long> shape = channels == 1 ? List.of(1L, -1L) : List.of(-1L, (long) channels);
    List<Long> axes = List.of(channels == 1 ? 1L : 0L);
    Value table =
        editor.add(
            "Reshape",
            key + "_table",
            List.of(value, editor.constant(key + "_shape", Protos.longs(shape))));
    Value above = reduce("ReduceMax", table, axes, editor);
    Value below =
        editor.add("Neg", key + "_below", List.of(reduce("ReduceMin", table, axes, editor)));
    return new Reading(
        new Subject(key, false),
        editor.add("Concat", key, List.of(above, below), Protos.integer("axis", 0)),
        2 * channels);
  }

  /** Adds a reduction that drops its axes. */
  static Value reduce(String type, Value table, List<Long> axes, GraphEditor editor) {
    return editor.reduce(
        editor.newValue(table.name()), type, table, axes, Protos.integer("keepdims", 0));
  }
}
