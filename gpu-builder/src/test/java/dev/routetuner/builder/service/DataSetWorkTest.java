package dev.routetuner.builder.service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Sample;
import dev.routetuner.core.request.SampleOutputs;
import dev.routetuner.core.request.Samples;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.work.BuildReport;
import dev.routetuner.core.work.SampleRun;
import dev.routetuner.core.work.Task;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.files.store.Manifests;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A data set's work on the real ONNX Runtime. No workload here has a pair. */
@Timeout(300)
class DataSetWorkTest {
  @TempDir static Path folder;
  private static Bench bench;
  private static Path mlp;

  @BeforeAll
  static void start() throws IOException {
    bench = new Bench(folder, new FolderStore(folder.resolve("store")), Bench.onnxRuntime(folder));
    mlp = TestModels.dynamicMlp(folder.resolve("m.onnx"));
  }

  @AfterAll
  static void stop() {
    bench.close();
  }

  @Test
  void aBuildRunsTheScreenWhoseOutputsEnterTheFingerprint() throws Exception {
    Workload workload = bench.withData(bench.workload(mlp, 60), samples(1, 3));

    BuildReport report = bench.report("a", "c0", workload, new Task.Build(""));

    assertThat(((Built) report.outcome()).outputs()).isEmpty();
    assertThat(report.run().part()).isEqualTo(Part.SCREEN);
    assertAreOutputs(report.run().outputs(), bench.store.scope("a", "c0"), 1, 2);
    assertThat(((Built) report.outcome()).engine().fingerprint())
        .isEqualTo(fingerprint(samples(1, 4)))
        .isNotEqualTo(fingerprint(samples(2, 3)));
  }

  @Test
  void anEvaluationJoinsSamplesToTheBatchAndLeavesNoScratch() throws Exception {
    Workload plain = bench.workload(mlp, 60);
    Path rows = TestModels.writeFloats(folder.resolve("rows"), TestModels.random(4 * 64, 0));
    Samples all = bench.stored(samples(1, 30));
    Workload workload =
        new Workload(
            plain.model(),
            List.of(),
            plain.pairs(),
            List.of(
                new TensorFile("x", ElementType.FP32, List.of(4L, 64L), rows).store(bench.store)),
            plain.accuracy(),
            plain.builder(),
            60,
            List.of(),
            false,
            new DataParts(bench.stored(samples(1, 1)), bench.stored(samples(1, 2)), all, 4, 7));
    Task.EngineRef engine = bench.entrant("b", "c0", workload, "");

    BuildReport report =
        bench.report("b", "c0.held-out", workload, new Task.Evaluate(engine, Part.HELD_OUT, 3));

    assertThat(report.candidateId()).isEqualTo("c0.held-out");
    assertThat(report.pairs()).isEmpty();
    assertThat(((Built) report.outcome()).engine()).isEqualTo(engine.engine());
    assertThat(((Built) report.outcome()).seconds()).isPositive();
    assertThat(report.run())
        .isEqualTo(new SampleRun(Part.HELD_OUT, all, report.run().outputs(), 3, 7));
    assertAreOutputs(report.run().outputs(), bench.store.scope("b", "c0.held-out"), 1, 30);
    try (Stream<Path> left = Files.list(bench.devices.scratch().root())) {
      assertThat(left.map(path -> path.getFileName().toString()))
          .allMatch(name -> name.matches("owner.lock|worker-.*|model-.*"));
    }
  }

  @Test
  void onlySamplesWithoutReferencesGetThem() throws Exception {
    List<Sample> samples = samples(1, 3);
    samples.set(1, withReferences(samples.get(1)));

    Fact.Referenced fact = references("c", mlp, samples);

    ArtifactStore scope = bench.store.scope("c", Part.SEARCH.referencesId());
    List<SampleOutputs> lines = Manifests.read(fact.references(), SampleOutputs.class, scope);
    assertThat(fact.part()).isEqualTo(Part.SEARCH);
    assertThat(lines).hasSize(3);
    OnnxRuntimeWorkTest.assertIsOutputFor(1, lines.get(0).tensors(), scope);
    assertThat(lines.get(1).tensors()).isEmpty();
    OnnxRuntimeWorkTest.assertIsOutputFor(3, lines.get(2).tensors(), scope);
  }

  @Test
  void aBuildThatStartsWithoutTheScreensReferencesIsReportedWithThem() throws Exception {
    Workload workload = bench.withData(bench.workload(mlp, 60), samples(1, 3));

    SampleRun run = bench.report("early", "c0", workload, new Task.Build("")).run();

    assertAreOutputs(
        run.samples().references(), bench.store.scope("early", Part.SCREEN.referencesId()), 1, 2);
  }

  @Test
  void aBuildTakesTheReferencesThatWereMadeHereButTheirOwnWorkMakesThemAnew() throws Exception {
    Workload workload = bench.withData(bench.workload(mlp, 60), samples(1, 3));
    String id = Part.SCREEN.referencesId();
    Task references = new Task.ComputeReferences(Part.SCREEN);
    Artifact made = ((Fact.Referenced) bench.fact("twice", id, workload, references)).references();
    bench.store.remove("twice", id);

    SampleRun run = bench.report("twice", "c0", workload, new Task.Build("")).run();

    assertThat(run.samples().references()).isEqualTo(made);
    assertThat(folder.resolve("store/jobs/twice/" + id)).doesNotExist();
    bench.fact("twice", id, workload, references);
    assertAreOutputs(made, bench.store.scope("twice", id), 1, 2);
  }

  @Test
  void aModelThatCannotLoadFailsAPartOnlyIfASampleLacksReferences() throws Exception {
    Path custom = TestModels.customOp(folder.resolve("custom.onnx"));

    Fact.Referenced lacking = references("d", custom, samples(1, 1));
    Fact.Referenced given = references("d", custom, List.of(withReferences(bench.sample(1))));

    assertThat(lacking.part()).isEqualTo(Part.SEARCH);
    assertThat(lacking.failure().message()).contains("NoSuchOp");
    assertThat(given.failure()).isNull();
  }

  @Test
  void anOutputMayHaveAnotherSizeForEachSampleOrNone() throws Exception {
    List<Sample> samples =
        List.of(eight("two", 1, 0, 0, 0, 0, 0, 0, 1), eight("none", 0, 0, 0, 0, 0, 0, 0, 0));
    Workload workload =
        bench.withData(bench.workload(TestModels.nonZero(folder.resolve("nz.onnx")), 60), samples);

    SampleRun run = bench.report("e", "c0", workload, new Task.Build("")).run();

    assertThat(Manifests.read(run.outputs(), SampleOutputs.class, bench.store.scope("e", "c0")))
        .extracting(line -> line.tensors().get(0).shape())
        .containsExactly(List.of(2L, 2L), List.of(2L, 0L));
  }

  @Test
  void aSampleThatTheEngineRefusesIsNamedAndTheWorkerGoesOn() throws Exception {
    List<Sample> samples = samples(1, 2);
    samples.add(eight("short", 0, 0, 0, 0, 0, 0, 0, 0));
    Workload workload = bench.withData(bench.workload(mlp, 60), samples);
    Task task = new Task.Evaluate(bench.entrant("f", "c0", workload, ""), Part.SEARCH, 1);
    long lost = bench.devices.workersLost();

    BuildReport report = bench.report("f", "c0.search", workload, task);

    assertThat(report.run()).isNull();
    assertThat(((Failure) report.outcome()).message())
        .startsWith("On sample 'short': ONNX Runtime");
    assertThat(bench.build("f", "c1", workload, "")).isInstanceOf(Built.class);
    assertThat(bench.devices.workersLost()).isEqualTo(lost);
  }

  @Test
  void aPartWithoutADataSetIsRefused() throws Exception {
    Fact fact =
        bench.fact("g", "r", bench.workload(mlp, 60), new Task.ComputeReferences(Part.SCREEN));

    assertThat(((Fact.Referenced) fact).failure().kind()).isEqualTo(FailureKind.REFUSED);
  }

  private static List<Sample> samples(int first, int last) throws IOException {
    List<Sample> samples = new ArrayList<>();
    for (int seed = first; seed <= last; seed++) {
      samples.add(bench.sample(seed));
    }
    return samples;
  }

  private static Sample eight(String name, float... values) throws IOException {
    Path file = TestModels.writeFloats(folder.resolve("eight"), values);
    Tensor x = new TensorFile("x", ElementType.FP32, List.of(1L, 8L), file).store(bench.store);
    return new Sample(name, null, List.of(x), List.of(), Map.of());
  }

  private static Sample withReferences(Sample sample) {
    return new Sample(sample.name(), null, sample.inputs(), sample.inputs(), Map.of());
  }

  private static Fact.Referenced references(String job, Path model, List<Sample> samples)
      throws Exception {
    Workload workload = bench.withData(bench.workload(model, 60), samples);
    return (Fact.Referenced)
        bench.fact(
            job, Part.SEARCH.referencesId(), workload, new Task.ComputeReferences(Part.SEARCH));
  }

  private static String fingerprint(List<Sample> samples) throws Exception {
    return bench
        .entrant("prints", "c", bench.withData(bench.workload(mlp, 60), samples), "")
        .engine()
        .fingerprint();
  }

  private static void assertAreOutputs(Artifact manifest, ArtifactStore scope, int first, int last)
      throws IOException {
    List<SampleOutputs> lines = Manifests.read(manifest, SampleOutputs.class, scope);
    assertThat(lines).hasSize(last - first + 1);
    for (int seed = first; seed <= last; seed++) {
      OnnxRuntimeWorkTest.assertIsOutputFor(seed, lines.get(seed - first).tensors(), scope);
    }
  }
}
