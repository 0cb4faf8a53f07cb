package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendSetup;
import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.backend.LayerTimes;
import dev.routetuner.builder.onnxruntime.OnnxRuntimeSurvey;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.Route;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.OnnxTypes;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.Prune;
import dev.routetuner.testing.OnnxChecker;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rewrites models with one input {@code x}, and runs them in a worker of ONNX Runtime. */
final class Workshop implements AutoCloseable {
  private final Path folder;
  private final WorkerPool pool;
  private final List<Path> toCheck = new ArrayList<>();

  Workshop(Path folder) {
    this.folder = folder;
    Launch launch =
        OnnxRuntimeSurvey.take(
                new BackendSetup(null, List.of(), folder, null, List.of(), List.of()))
            .launches()
            .get(0);
    pool = new WorkerPool(launch, 1, folder.resolve("scratch"));
  }

  /** A route with the products in one precision and the other classes in another. */
  static String route(String products, String others) {
    return Stream.of(PrecisionClass.values())
        .map(group -> group.knob() + "=" + (group.takesInt8() ? products : others))
        .collect(Collectors.joining(" "));
  }

  /** The rewritten model, or the original if nothing changes. */
  Path rewrite(Path model, String route, Target target) throws Exception {
    return write(model, route, target).file().orElse(model);
  }

  PrecisionRewrite.Result write(Path model, String route, Target target) throws Exception {
    return write(model, choice(route), target);
  }

  /** Measures what the choice needs, as a builder does, and rewrites the model. */
  PrecisionRewrite.Result write(Path model, PrecisionChoice choice, Target target)
      throws Exception {
    return PrecisionRewrite.write(
        model, choice, target, calibrate(model, choice, target, this::feed), newFolder());
  }

  /** For each model that a route's calibration runs, its operators in the order of their runs. */
  List<List<String>> operatorsAsRun(Path model, String route) throws Exception {
    List<List<String>> orders = new ArrayList<>();
    calibrate(
        model,
        choice(route),
        Target.TENSORRT,
        (file, inputs) -> {
          Path trace = newFolder();
          LayerTimes times =
              pool.use(
                  worker ->
                      worker.profile(file, Map.of(), inputs.get(0), trace, Duration.ofHours(1)));
          orders.add(times.layers().stream().map(LayerTimes.Layer::type).toList());
          return feed(file, inputs);
        });
    return orders;
  }

  private Calibration calibrate(
      Path model, PrecisionChoice choice, Target target, ModelRunner<Exception> runner)
      throws Exception {
    Calibration calibration = Calibration.NONE;
    if (choice.needsCalibration()) {
      List<List<TensorFile>> samples = inputs(model, random(model, 1, 2, 3, 4));
      calibration =
          CalibrationModel.measure(model, choice.readings(target), samples, runner, newFolder());
      if (choice.correctsBias()) {
        calibration =
            BiasCorrection.measure(
                model, choice, target, calibration, samples, runner, newFolder());
      }
      if (choice.keepWorst() > 0) {
        calibration =
            Sensitivity.measure(
                model, choice, target, calibration, samples.get(0), runner, newFolder());
      }
    }
    return calibration;
  }

  PrecisionRewrite.Result write(Path model, String route, Target target, Calibration calibration)
      throws Exception {
    PrecisionChoice choice = choice(route);
    return PrecisionRewrite.write(
        model,
        choice,
        target,
        choice.needsCalibration() ? calibration : Calibration.NONE,
        newFolder());
  }

  /** The model in fp32, with its channels evened out. */
  Path equalise(Path model) throws Exception {
    Equalisation factors =
        Equalisation.measure(
            model, false, inputs(model, random(model, 1, 2)), this::feed, newFolder());
    Graph graph = Graphs.load(model);
    try (WeightReader weights = new WeightReader(model)) {
      factors.pass(weights, folder).apply(graph);
    }
    new Prune().apply(graph);
    return save(graph.toProto().toBuilder());
  }

  /** Ranges that are the same on every machine, as those of a real run are not. */
  Calibration calibrateWithFixedRanges(Path model) throws Exception {
    CalibrationModel probe = probe(model);
    List<TensorFile> outputs = new ArrayList<>();
    for (ModelSignature.Port port :
        probe.file().map(file -> ModelSignature.read(file).outputs()).orElse(List.of())) {
      float[] extremes = TestModels.random((int) Dims.count(port.dims()), outputs.size());
      for (int i = 0; i < extremes.length; i++) {
        extremes[i] = 0.5f + 4 * Math.abs(extremes[i]);
      }
      Path file = TestModels.writeFloats(newFolder().resolve("extremes"), extremes);
      outputs.add(new TensorFile(port.name(), ElementType.FP32, port.dims(), file));
    }
    return probe.read(List.of(outputs));
  }

  private CalibrationModel probe(Path model) throws Exception {
    Path weights = ComputedWeights.write(model, newFolder()).orElse(null);
    ComputedWeights computed =
        weights == null
            ? ComputedWeights.NONE
            : ComputedWeights.read(feed(weights, List.of(List.of())).get(0));
    return CalibrationModel.write(
        model,
        computed,
        Equalisation.NONE,
        new CalibrationModel.Readings(false, false, false, false, false),
        newFolder());
  }

  private static PrecisionChoice choice(String route) {
    return new PrecisionChoice(Route.parse(route).values(), NamedPrecisions.NONE);
  }

  /** The engine, which is the optimised model that ONNX Runtime runs as it is. */
  Path build(Path model, Map<String, String> knobs) throws Exception {
    Backend.BuildOrder order =
        new Backend.BuildOrder(
            model, knobs, List.of(), BuilderOptions.NONE, null, newFolder().resolve("engine"));
    pool.use(worker -> worker.build(order, deadline()));
    return order.engineFile();
  }

  /** The first output, for an input that calibration does not see. */
  double[] output(Path model) throws Exception {
    return TestModels.readRaw(run(model, 5).get(0).get(0).path(), ElementType.FP32);
  }

  /** The first output for these elements of {@code x}. */
  double[] output(Path model, float[] x) throws Exception {
    return TestModels.readRaw(run(model, List.of(x)).get(0).get(0).path(), ElementType.FP32);
  }

  /** The length of the outputs' difference, as a share of the reference's length. */
  double error(Path reference, Path model) throws Exception {
    double[] expected = output(reference);
    double[] actual = output(model);
    assertThat(actual).hasSameSizeAs(expected);
    return Math.sqrt(
        IntStream.range(0, expected.length)
                .mapToDouble(i -> Math.pow(actual[i] - expected[i], 2))
                .sum()
            / Arrays.stream(expected).map(value -> value * value).sum());
  }

  /**
   * The model with fp32 for its 16-bit type, and with its weights still rounded. The CPU runs no
   * bf16, and its QuantizeLinear truncates fp16 where it should round.
   */
  Path widen(Path model, ElementType type) throws IOException {
    ModelProto proto = ModelProto.parseFrom(Files.readAllBytes(model));
    return save(proto.toBuilder().setGraph(widen(proto.getGraph(), type)));
  }

  Path save(ModelProto.Builder model) throws IOException {
    return Files.write(newFolder().resolve("m.onnx"), model.build().toByteArray());
  }

  /** The model after a pass alone, which must apply and not change its output. */
  Graph exactly(Path model, Pass pass) throws Exception {
    Graph graph = Graphs.load(model);
    assertThat(pass.apply(graph)).isTrue();
    new Prune().apply(graph);
    Path file = save(graph.toProto().toBuilder());
    checkLater(file);
    assertThat(error(model, file)).isLessThan(1e-5);
    return Graphs.load(file);
  }

  /** ONNX's checker is slow to start, so {@link #closeAndCheck} gives it all files at once. */
  void checkLater(Path model) {
    toCheck.add(model);
  }

  void closeAndCheck() throws Exception {
    close();
    if (!toCheck.isEmpty()) {
      assertThat(OnnxChecker.faults(toCheck)).isEmpty();
    }
  }

  @Override
  public void close() {
    pool.close();
  }

  private static GraphProto widen(GraphProto graph, ElementType type) {
    GraphProto.Builder wide = graph.toBuilder().clearNode();
    wide.getInitializerBuilderList().forEach(tensor -> widen(tensor, type));
    for (NodeProto node : graph.getNodeList()) {
      NodeProto.Builder copy = Protos.mapSubgraphs(node, inner -> widen(inner, type));
      for (AttributeProto.Builder attribute : copy.getAttributeBuilderList()) {
        if (attribute.getName().equals("to") && attribute.getI() == OnnxTypes.code(type)) {
          attribute.setI(FLOAT_VALUE);
        } else if (attribute.hasT()) {
          widen(attribute.getTBuilder(), type);
        }
      }
      wide.addNode(copy);
    }
    return wide.build();
  }

  private static void widen(TensorProto.Builder tensor, ElementType type) {
    if (tensor.getDataType() == OnnxTypes.code(type)) {
      ByteBuffer raw = tensor.getRawData().asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
      IntStream.range(0, raw.remaining() / 2)
          .forEach(i -> tensor.addFloatData((float) type.getDouble(raw, i)));
      tensor.clearRawData().setDataType(FLOAT_VALUE);
    }
  }

  private List<List<TensorFile>> run(Path model, long... seeds) throws Exception {
    return run(model, random(model, seeds));
  }

  private static List<float[]> random(Path model, long... seeds) {
    int count = (int) Dims.count(shape(model));
    return Arrays.stream(seeds).mapToObj(seed -> TestModels.random(count, seed)).toList();
  }

  private List<List<TensorFile>> run(Path model, List<float[]> samples) throws Exception {
    return feed(model, inputs(model, samples));
  }

  private List<List<TensorFile>> inputs(Path model, List<float[]> samples) throws IOException {
    Path files = newFolder();
    List<Long> shape = shape(model);
    List<List<TensorFile>> inputs = new ArrayList<>();
    for (float[] sample : samples) {
      Path file = TestModels.writeFloats(files.resolve("x" + inputs.size()), sample);
      inputs.add(List.of(new TensorFile("x", ElementType.FP32, shape, file)));
    }
    return inputs;
  }

  private List<List<TensorFile>> feed(Path model, List<List<TensorFile>> inputs) throws Exception {
    Path outputs = newFolder().resolve("out");
    return pool.use(worker -> worker.run(model, Map.of(), inputs, outputs, deadline()));
  }

  /** The input's shape, with 4 for what is dynamic. */
  private static List<Long> shape(Path model) {
    return ModelSignature.read(model).inputs().get(0).dims().stream()
        .map(dim -> dim < 0 ? 4 : dim)
        .toList();
  }

  /** A worker needs one, and no test waits for it. */
  private static Deadline deadline() {
    return new Deadline("The run", Duration.ofHours(1));
  }

  private Path newFolder() throws IOException {
    return Files.createTempDirectory(folder, "model");
  }
}
