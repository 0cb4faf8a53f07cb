package dev.routetuner.builder.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class OnnxRuntimeWorkTest {
  private static final Timing TIMING = new Timing(0, 0, 7, true, false);

  @TempDir static Path folder;
  private static Bench bench;
  private static Workload mlp;

  @BeforeAll
  static void start() throws IOException {
    bench = new Bench(folder, new FolderStore(folder.resolve("store")), Bench.onnxRuntime(folder));
    mlp = bench.workload(TestModels.externalWeights(folder.resolve("user/m.onnx")), 60);
  }

  @AfterAll
  static void stop() {
    bench.close();
  }

  @Test
  void aBuildStoresItsEngineAndTheOutputsOfEveryPair() throws Exception {
    Built built = (Built) bench.build("a", "c0", mlp, "-threads=1 -opt_level=basic");
    ArtifactStore scope = bench.store.scope("a", "c0");
    assertThat(ModelSignature.read(scope.fetch(built.engine().file())).weights()).isEmpty();
    assertThat(built.engine().settings()).containsEntry("threads", "1");
    assertThat(built.outputs()).hasSize(2);
    assertIsOutputFor(1, built.outputs().get(0), scope);
    assertIsOutputFor(2, built.outputs().get(1), scope);
    assertThat(bench.devices.scratch().root()).isDirectoryNotContaining("glob:**/build-*");
  }

  @Test
  void theFingerprintTellsKernelsSettingsAndOutputsApart() throws Exception {
    Workload otherInputs = mlp.withPairs(List.of(new Pair(List.of(bench.x(3)), List.of())));
    assertThat(fingerprint(mlp, ""))
        .isEqualTo(fingerprint(mlp, "-opt_level=all"))
        .isNotIn(
            fingerprint(mlp, "-opt_level=off"),
            fingerprint(mlp, "-arena=off"),
            fingerprint(otherInputs, ""));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"-nope=1", "-opt_level=most", "-threads=-1", "-threads=$(id)", "-arena=[on|off]"})
  void aRouteThatThePoolDoesNotAllowIsRefused(String route) throws Exception {
    Failure failure = (Failure) bench.build("b", "c0", mlp, route);
    assertThat(failure.kind()).isEqualTo(FailureKind.REFUSED);
    assertThat(failure.message()).contains(route.substring(0, route.indexOf('=')));
  }

  @Test
  void aCorruptInputIsUnreadable() throws Exception {
    Tensor x = bench.x(99);
    Files.writeString(bench.store.fetch(x.data()), "torn");
    Workload torn = mlp.withPairs(List.of(new Pair(List.of(x), List.of())));
    assertThat(((Failure) bench.build("c", "c0", torn, "")).kind())
        .isEqualTo(FailureKind.UNREADABLE);
  }

  @Test
  void onlyTheMissingReferencesAreComputed() throws Exception {
    Pair given = new Pair(List.of(bench.x(1)), List.of(bench.x(5)));
    Workload workload = mlp.withPairs(List.of(given, mlp.pairs().get(1)));
    Fact.Referenced fact =
        (Fact.Referenced)
            bench.fact("d", WorkItem.REFERENCES, workload, new Task.ComputeReferences());
    assertThat(fact.failure()).isNull();
    assertThat(fact.pairs()).hasSize(2).startsWith(given);
    assertIsOutputFor(
        2, fact.pairs().get(1).references(), bench.store.scope("d", WorkItem.REFERENCES));
  }

  @Test
  void aBuildThatStartsWithoutReferencesIsReportedWithThem() throws Exception {
    Workload checked = mlp.withAccuracy(new Accuracy("l1", 0.1, 0, 0, false, List.of()));

    List<Pair> pairs = bench.report("early", "c0", checked, new Task.Build("")).pairs();

    ArtifactStore scope = bench.store.scope("early", WorkItem.REFERENCES);
    assertThat(pairs).hasSize(2);
    assertIsOutputFor(1, pairs.get(0).references(), scope);
    assertIsOutputFor(2, pairs.get(1).references(), scope);
  }

  @Test
  void aModelThatCannotLoadHasNoReferences() throws Exception {
    Workload workload = bench.workload(TestModels.customOp(folder.resolve("custom.onnx")), 60);
    Fact.Referenced fact =
        (Fact.Referenced)
            bench.fact("e", WorkItem.REFERENCES, workload, new Task.ComputeReferences());
    assertThat(fact.failure().kind()).isEqualTo(FailureKind.REFUSED);
    assertThat(fact.failure().message()).contains("NoSuchOp");
  }

  @Test
  void enginesAreMeasuredAndMeetInAFinal() throws Exception {
    List<Task.EngineRef> entrants =
        List.of(bench.entrant("f", "c0", mlp, ""), bench.entrant("f", "c1", mlp, "-threads=1"));
    Fact.Measured measured =
        (Fact.Measured) bench.fact("f", "m0", mlp, new Task.Measure(entrants, TIMING));
    assertThat(measured.workId()).isEqualTo("m0");
    assertThat(measured.measurements())
        .extracting(one -> one.candidateId() + ":" + ((Latency) one.outcome()).iterations())
        .containsExactly("c0:7", "c1:7");

    Fact.FinalTimed timed =
        (Fact.FinalTimed) bench.fact("f", WorkItem.FINAL, mlp, new Task.RunFinal(entrants, TIMING));
    assertThat(timed.warnings()).allMatch(warning -> warning.startsWith("The host was noisy"));
    assertThat(timed.finalists().get(0).loads())
        .hasSizeBetween(8, 24)
        .hasSameSizeAs(timed.finalists().get(1).loads())
        .allMatch(load -> load.medianMs() > 0);
    assertThat(bench.meters.timer("routetuner.timing.duration", "kind", "final").count())
        .isEqualTo(1);
  }

  @Test
  void eachLoadOfOneEngineIsMeasuredOverTheMixAndFailsAlone() throws Exception {
    TimedShape one = new TimedShape(mlp.timedInputs(), 0.5, 1, true, Map.of(), Map.of());
    Workload served =
        new Workload(
            mlp.model(),
            List.of(),
            mlp.pairs(),
            mlp.timedInputs(),
            mlp.accuracy(),
            mlp.builder(),
            60,
            List.of(),
            false,
            null,
            new ServingPlan(List.of(one, one), List.of("x"), List.of(), List.of()));
    Engine engine = bench.entrant("s", "c0", served, "-threads=1 -flush_denormals=on").engine();
    List<Load> loads = Arrays.asList(null, new Load(2, 4, true), new Load(3, null, true));
    Task.Measure task =
        new Task.Measure(
            loads.stream().map(load -> new Task.EngineRef("c0", engine, load)).toList(), TIMING);

    List<Fact.Measurement> measured =
        ((Fact.Measured) bench.fact("s", "m0", served, task)).measurements();

    assertThat(measured).extracting(Fact.Measurement::load).isEqualTo(loads);
    Latency alone = (Latency) measured.get(0).outcome();
    assertThat(alone.byShape()).hasSize(2);
    assertThat(alone.throughput()).isNull();
    assertThat(((Failure) measured.get(1).outcome()).message()).contains("Got: 4 Expected: 1");
    Latency loaded = (Latency) measured.get(2).outcome();
    assertThat(loaded.iterations()).isGreaterThanOrEqualTo(3 * 7);
    assertThat(loaded.throughput().load()).isEqualTo(loads.get(2));
    assertThat(loaded.ms()).isEqualTo(1000 / loaded.throughput().samplesPerSecond());
  }

  @Test
  void aYardstickIsFetchedAndTimedBesideABatch() throws Exception {
    Task.ReferenceEngine recordedSlow =
        new Task.ReferenceEngine(bench.entrant("y", "c0", mlp, ""), 1e6);
    Task.Measure task =
        new Task.Measure(
            List.of(bench.entrant("y", "c1", mlp, "-threads=1")),
            new Timing(0, 0, 7, false, false),
            null,
            recordedSlow);

    Fact.Measured measured = (Fact.Measured) bench.fact("y", "m1", mlp, task);

    assertThat(measured.measurements())
        .singleElement()
        .satisfies(one -> assertThat(one.drift()).isStrictlyBetween(0.0, 0.1));
  }

  @Test
  void aModelsCopyGoesWithItsJob() throws Exception {
    WorkItem work = new WorkItem("g", "c0", mlp, new Task.Build(""));
    Path file;
    try (JobFolders.Lease<Path> lease = bench.models.original(work)) {
      file = lease.content();
      bench.models.jobEnded("g");
      assertThat(file.resolveSibling(TestModels.WEIGHTS)).exists();
    }
    assertThat(file.getParent()).doesNotExist();
  }

  @Test
  void routesOfOnePrecisionShareTheirRewrittenModel() throws Exception {
    try (Bench own = new Bench(folder.resolve("own"), bench.store, Bench.onnxRuntime(folder))) {
      for (String route : List.of("fp16 -threads=1", "fp16 -opt_level=basic", "int8 -threads=1")) {
        assertThat(own.build("r", "c", mlp, "-precision:matmul=" + route))
            .isInstanceOf(Built.class);
      }
      Path scratch = own.devices.scratch().root();
      assertThat(scratch.toFile().list((parent, name) -> name.startsWith("rewritten-"))).hasSize(2);
      own.models.jobEnded("r");
      assertThat(scratch).isDirectoryNotContaining("glob:**/rewritten-*");
    }
  }

  private static String fingerprint(Workload workload, String route) throws Exception {
    return bench.entrant("prints", "c", workload, route).engine().fingerprint();
  }

  static void assertIsOutputFor(long seed, List<Tensor> outputs, ArtifactStore scope)
      throws IOException {
    float[] expected = TestModels.mlpOutput(TestModels.random(64, seed));
    assertThat(outputs).hasSize(1);
    assertThat(TestModels.readRaw(TensorFile.fetch(outputs.get(0), scope).path(), ElementType.FP32))
        .containsExactly(
            IntStream.range(0, 16).mapToDouble(i -> expected[i]).toArray(), within(1e-4));
  }
}
