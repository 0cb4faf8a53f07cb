package dev.routetuner.expander.admission;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.GraphProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.DataSet;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Shapes;
import dev.routetuner.core.request.Shapes.ProfileBounds;
import dev.routetuner.core.request.Timing;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.testing.TestModels;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A request whose parts a test replaces one by one. */
final class RequestFixture {
  static final Accuracy UNCHECKED = new Accuracy("l0", null, 1e-5, 1e-5, false, List.of());

  final ArtifactStore store;
  final Path onnx;
  Map<String, List<Long>> timed = Map.of();
  List<ProfileBounds> profiles = List.of();
  List<Pair> pairs = List.of();
  Accuracy accuracy = new Accuracy("lInf", 1e-3, 1e-5, 1e-5, false, List.of());
  Timing timing = new Timing(200, 3, 10, true, false);
  long seed = 7;
  String expression = "";
  List<List<Tensor>> calibration = List.of();
  DataSet dataSet;
  Serving serving;
  String backend = PoolChoice.ONNXRUNTIME;

  /** Starts with the MLP of a dynamic batch. */
  RequestFixture(Path dir) throws IOException {
    store = new FolderStore(dir.resolve("store"));
    onnx = TestModels.dynamicMlp(dir.resolve("m.onnx"));
  }

  /** Switches to a model with two inputs that share their dimensions, and a scalar. */
  void encoder() throws IOException {
    TestModels.write(
        onnx,
        GraphProto.newBuilder()
            .addInput(TestModels.value("ids", ElementType.INT64, "batch", "length"))
            .addInput(TestModels.value("attention_mask", ElementType.INT64, "batch", "length"))
            .addInput(TestModels.value("rate", ElementType.INT64))
            .addNode(TestModels.node("Sum", "y", "ids", "attention_mask", "rate"))
            .addOutput(TestModels.value("y", ElementType.INT64, "batch", "length")));
  }

  Resolution resolve() throws IOException {
    return WorkloadResolver.resolve(
        new JobSpec(
            ModelFiles.store(onnx, store),
            new PoolChoice(backend, null, null),
            new Search("fast", expression, null, 0.01, true),
            new Shapes(timed, profiles),
            pairs,
            accuracy,
            timing,
            BuilderOptions.NONE,
            seed,
            60,
            false,
            calibration,
            false,
            List.of(),
            dataSet,
            serving),
        store);
  }

  void assertRefused(String... words) {
    assertThatThrownBy(this::resolve)
        .isInstanceOf(BadRequestException.class)
        .hasMessageContainingAll(words);
  }

  Tensor zeros(String name, ElementType type, long... dims) throws IOException {
    List<Long> shape = Arrays.stream(dims).boxed().toList();
    return new Tensor(
        name, type, shape, store.put(new ByteArrayInputStream(new byte[(int) type.bytes(shape)])));
  }

  /** A pair for the MLP. */
  Pair pair(long batch, boolean withReference) throws IOException {
    return new Pair(
        List.of(zeros("x", ElementType.FP32, batch, 64)),
        withReference ? List.of(zeros("y", ElementType.FP32, batch, 16)) : List.of());
  }

  /** The MLP's input at a batch size; 0 leaves it out. */
  static Map<String, List<Long>> batch(long size) {
    return size == 0 ? Map.of() : Map.of("x", List.of(size, 64L));
  }

  static ProfileBounds bounds(long min, long opt, long max) {
    return new ProfileBounds(batch(min), batch(opt), batch(max));
  }
}
