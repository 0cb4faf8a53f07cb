package dev.routetuner.builder.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.testing.ScriptedBackend;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.job.JobStatus.Stage;
import dev.routetuner.core.request.Part;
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
import dev.routetuner.platform.device.DeviceLock;
import dev.routetuner.testing.TestModels;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(600)
@EnabledOnOs(OS.LINUX)
class FaultyWorkTest {
  private static final Timing TIMING = new Timing(0, 0, 3, true, false);

  @TempDir static Path folder;
  @TempDir static Path signals;
  private static Launch launch;
  private static Bench bench;
  private static Workload workload;

  /** Runs before each file is stored in a scope. */
  private static volatile Callable<?> beforeStoring;

  @BeforeAll
  static void start() throws IOException {
    launch = ScriptedBackend.launch(1, Map.of("signals", signals.toString()));
    bench =
        new Bench(folder, new HookedStore(new FolderStore(folder.resolve("store")), false), launch);
    workload = bench.workload(TestModels.mlp(folder.resolve("m.onnx")), 3600);
  }

  @BeforeEach
  void reset() {
    beforeStoring = () -> null;
    bench.answers.clear();
    Arrays.stream(signals.toFile().listFiles()).forEach(File::delete);
  }

  @AfterAll
  static void stop() {
    bench.close();
  }

  @Test
  void aCrashCostsOneRoute() throws Exception {
    long lost = bench.devices.workersLost();
    Failure failure = (Failure) bench.build("crash", "c0", workload, "-build=segv");
    assertThat(failure.message()).contains("SIGSEGV");
    assertThat(bench.build("crash", "c1", workload, "")).isInstanceOf(Built.class);
    assertThat(bench.devices.workersLost()).isEqualTo(lost + 2);
    assertThat(bench.meters.timer("routetuner.build.duration", "outcome", "crashed").count())
        .isEqualTo(1);
  }

  @Test
  void aWorkerKilledFromOutsideCostsNoBuildNoTimingAndNoFinalist() throws Exception {
    Built built =
        (Built)
            killedOnce(
                () -> bench.build("kill", "c0", workload, "-build=hang-once -time=hang-once"));
    List<Task.EngineRef> entrants = List.of(new Task.EngineRef("c0", built.engine()));

    Fact.Measured measured =
        (Fact.Measured)
            killedOnce(
                () -> bench.fact("kill", "m0", workload, new Task.Measure(entrants, TIMING)));
    assertThat(measured.measurements().get(0).outcome()).isInstanceOf(Latency.class);

    Fact.FinalTimed timed =
        (Fact.FinalTimed)
            killedOnce(
                () -> bench.fact("kill", "final", workload, new Task.RunFinal(entrants, TIMING)));
    assertThat(timed.finalists().get(0).loads()).hasSize(3);
  }

  private <T> T killedOnce(Callable<T> work) throws Exception {
    reset();
    FutureTask<T> task = new FutureTask<>(work);
    new Thread(task).start();
    ProcessHandle.of(ScriptedBackend.awaitHang(signals)).orElseThrow().destroyForcibly();
    return task.get();
  }

  @Test
  void aHangingBuildTimesOutButWaitingForTheLockDoesNot() throws Exception {
    Workload hasty = bench.workload(folder.resolve("m.onnx"), 1);
    Task measure =
        new Task.Measure(List.of(bench.entrant("wait", "c0", workload, "-time=hang")), TIMING);
    // The timing holds the device until its own deadline, which is later than the build's would be.
    FutureTask<?> timing = handleInBackground(new WorkItem("wait", "m0", hasty, measure));
    await().forever().until(() -> signals.toFile().list().length > 0 || timing.isDone());
    bench.handler.handle(new WorkItem("wait", "c1", hasty, new Task.Build("-build=hang")), false);
    timing.get();

    assertThat(bench.answers)
        .hasSize(2)
        .allMatch(answer -> answer.toString().contains("kind=TIMED_OUT"));
    assertThat(
            bench
                .meters
                .timer("routetuner.build.duration", "outcome", "timed-out")
                .totalTime(TimeUnit.SECONDS))
        .isGreaterThan(0.5);
  }

  @Test
  void aFullStoreIsTheMachinesFault() throws Exception {
    beforeStoring =
        () -> {
          throw new IOException("No space left on device");
        };
    assertThat(bench.build("full", "c0", workload, ""))
        .isEqualTo(new Failure(FailureKind.MACHINE, "No space left on device"));
  }

  @Test
  void aBadEntrantCostsItselfAlone() throws Exception {
    List<Task.EngineRef> entrants = new ArrayList<>();
    for (String act : List.of("abort", "refuse", "fine")) {
      entrants.add(bench.entrant("batch", act, workload, "-ms=4 -time=" + act));
    }
    entrants.add(new Task.EngineRef("missing", entrants.get(0).engine()));
    Fact.Measured fact =
        (Fact.Measured) bench.fact("batch", "m0", workload, new Task.Measure(entrants, TIMING));
    assertThat(fact.measurements())
        .<Object>extracting(
            one -> one.outcome() instanceof Failure failed ? failed.kind() : one.outcome())
        .containsExactly(
            FailureKind.CRASHED,
            FailureKind.REFUSED,
            new Latency(4, 4, 4, 1, 3, true),
            FailureKind.UNREADABLE);
  }

  @Test
  void aMeasurementWaitsUntilTheDeviceIsFree() throws Exception {
    Task task = new Task.Measure(List.of(bench.entrant("alone", "c0", workload, "")), TIMING);
    FutureTask<Fact> measuring = new FutureTask<>(() -> bench.fact("alone", "m0", workload, task));
    try (DeviceLock.Held held = DeviceLock.of(launch.device()).shared()) {
      Thread thread = new Thread(measuring);
      thread.start();
      await().forever().until(() -> thread.getState() == Thread.State.TIMED_WAITING);
      assertThat(bench.handler.held()).containsExactly("alone/m0");
      assertThat(bench.answers).isEmpty();
    }
    assertThat(measuring.get()).isInstanceOf(Fact.Measured.class);
    assertThat(bench.handler.held()).isEmpty();
  }

  @Test
  void anotherBackEndsReferencesComeFromAShortLivedOnnxRuntime() throws Exception {
    int standIns = bench.standIns.get();
    Fact.Referenced fact =
        (Fact.Referenced)
            bench.fact("ref", WorkItem.REFERENCES, workload, new Task.ComputeReferences());
    OnnxRuntimeWorkTest.assertIsOutputFor(
        1, fact.pairs().get(0).references(), bench.store.scope("ref", WorkItem.REFERENCES));
    assertThat(
            bench.devices.scratch().root().toFile().list((in, name) -> name.startsWith("worker-")))
        .hasSizeLessThan(2);
    assertThat(bench.standIns).as("it leaves its slot to other work").hasValue(standIns + 1);
  }

  @Test
  void poisonousWorkIsAnsweredWithoutBeingTried() throws Exception {
    List<Task.EngineRef> entrants = List.of(bench.entrant("poison", "c0", workload, "-time=hang"));
    for (Task task :
        List.of(
            new Task.Build("-build=hang"),
            new Task.ComputeReferences(),
            new Task.Evaluate(entrants.get(0), Part.SEARCH, 1),
            new Task.Measure(entrants, TIMING),
            new Task.RunFinal(entrants, TIMING))) {
      bench.handler.giveUp(new WorkItem("poison", "w", workload, task), 2);
      assertThat(bench.answers.remove(0).toString())
          .contains("kind=CRASHED, message=This work took down the builders that tried it");
    }
  }

  @Test
  void theFinalStopsBuildsAndKeepsWhatAnEarlierDeliveryStored() throws Exception {
    Task.EngineRef finalist = bench.entrant("late", "c0", workload, "");
    FutureTask<?> handling =
        handleInBackground(new WorkItem("late", "c0", workload, new Task.Build("-build=hang")));
    long worker = ScriptedBackend.awaitHang(signals);
    bench.jobs.update(Bench.status("late", Stage.FINAL, null));
    handling.get();
    bench.handler.handle(new WorkItem("late", "c1", workload, new Task.Build("")), false);
    assertThat(bench.answers).isEmpty();
    assertThat(ProcessHandle.of(worker)).isEmpty();
    Fact.FinalTimed timed =
        (Fact.FinalTimed)
            bench.fact("late", "final", workload, new Task.RunFinal(List.of(finalist), TIMING));
    assertThat(timed.finalists().get(0).loads()).hasSize(3);
  }

  @Test
  void anEndedJobsWorkIsSkippedUntilItIsResumed() throws Exception {
    bench.jobs.update(Bench.status("over", Stage.FAILED, null));
    bench.handler.handle(
        new WorkItem("over", "m0", workload, new Task.Measure(List.of(), TIMING)), false);
    assertThat(bench.answers).isEmpty();
    bench.jobs.update(Bench.status("over", Stage.SEARCHING, null));
    assertThat(bench.build("over", "c0", workload, "")).isInstanceOf(Built.class);
  }

  @ParameterizedTest
  @CsvSource({"c0, true", "c1, false"})
  void whatCancelledWorkStoredIsRemovedUnlessItWon(String winner, boolean kept) throws Exception {
    String job = "cancel-" + winner;
    Engine engine = bench.entrant(job, "c0", workload, "").engine();
    beforeStoring =
        () -> {
          bench.jobs.update(
              Bench.status(job, Stage.CANCELLED, new JobStatus.Best(winner, "", engine, null)));
          return null;
        };
    bench.handler.handle(new WorkItem(job, "c0", workload, new Task.Build("")), false);
    assertThat(Thread.interrupted()).isFalse();
    assertThat(bench.answers).isEmpty();
    assertThat(Files.exists(folder.resolve("store/jobs/" + job + "/c0"))).isEqualTo(kept);
  }

  @Test
  void aBuilderThatStopsGivesItsWorkBack() throws Exception {
    WorkItem work = new WorkItem("stop", "c0", workload, new Task.Build("-build=hang"));
    FutureTask<?> handling = handling(work);
    Thread thread = new Thread(handling);
    thread.start();
    ScriptedBackend.awaitHang(signals);
    thread.interrupt();
    assertThatThrownBy(handling::get).hasCauseInstanceOf(InterruptedException.class);
    assertThat(bench.answers).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"abort, CRASHED", "refuse, REFUSED"})
  void aFaultInAnEvaluationNamesItsSample(String act, FailureKind kind) throws Exception {
    Failure failure =
        (Failure) ((WorkResult.Report) bench.answer(evaluation("eval", act))).report().outcome();

    assertThat(failure.kind()).isEqualTo(kind);
    assertThat(failure.message()).startsWith("On sample '3.npz'");
  }

  @Test
  void cancellingStopsAnEvaluationAndRemovesItsOutputsButNotItsEngine() throws Exception {
    FutureTask<?> handling = handleInBackground(evaluation("halt", "hang"));
    long worker = ScriptedBackend.awaitHang(signals);
    assertThat(folder.resolve("store/jobs/halt/c0.search")).exists();

    bench.jobs.update(Bench.status("halt", Stage.CANCELLED, null));
    handling.get();

    assertThat(bench.answers).isEmpty();
    assertThat(ProcessHandle.of(worker)).isEmpty();
    assertThat(folder.resolve("store/jobs/halt").toFile().list())
        .containsExactlyInAnyOrder("c0", Part.SCREEN.referencesId());
  }

  /** Of an engine that passes the screen, and acts on the third sample that one load runs. */
  private static WorkItem evaluation(String job, String act) throws Exception {
    Workload data =
        bench.withData(workload, List.of(bench.sample(1), bench.sample(2), bench.sample(3)));
    Task.EngineRef engine = bench.entrant(job, "c0", data, "-later=" + act);
    return new WorkItem(job, "c0.search", data, new Task.Evaluate(engine, Part.SEARCH, 1));
  }

  @ParameterizedTest
  @CsvSource({"fine, 0", "erratic, 1"})
  void aFinalWarnsOfLoadsThatLieFarApart(String act, int warnings) throws Exception {
    Task task =
        new Task.RunFinal(List.of(bench.entrant("noise", act, workload, "-time=" + act)), TIMING);

    assertThat(((Fact.FinalTimed) bench.fact("noise", "final", workload, task)).warnings())
        .hasSize(warnings)
        .allMatch(warning -> warning.contains("from 1.000 to 3.000 ms"));
  }

  @Test
  void aProfileThatCrashesCostsNoTiming() throws Exception {
    Task task =
        new Task.RunFinal(List.of(bench.entrant("prof", "c0", workload, "-later=abort")), TIMING);

    Fact.FinalTimed timed = (Fact.FinalTimed) bench.fact("prof", "final", workload, task);

    assertThat(timed.finalists().get(0).loads()).hasSize(3);
    assertThat(timed.profiles()).isEmpty();
    assertThat(timed.warnings())
        .singleElement()
        .asString()
        .contains("c0 could not be profiled", "SIGABRT");
  }

  private static FutureTask<?> handleInBackground(WorkItem work) {
    FutureTask<?> task = handling(work);
    new Thread(task).start();
    return task;
  }

  private static FutureTask<?> handling(WorkItem work) {
    return new FutureTask<>(
        () -> {
          bench.handler.handle(work, false);
          return null;
        });
  }

  private record HookedStore(ArtifactStore real, boolean scoped) implements ArtifactStore {
    @Override
    public Artifact put(InputStream content) throws IOException {
      if (scoped) {
        try {
          beforeStoring.call();
        } catch (Exception e) {
          throw new IOException(e);
        }
      }
      return real.put(content);
    }

    @Override
    public Path fetch(Artifact artifact) throws IOException {
      return real.fetch(artifact);
    }

    @Override
    public boolean contains(Artifact artifact) throws IOException {
      return real.contains(artifact);
    }

    @Override
    public ArtifactStore scope(String jobId, String workId) {
      return new HookedStore(real.scope(jobId, workId), true);
    }

    @Override
    public void remove(String jobId, String workId) throws IOException {
      real.remove(jobId, workId);
    }
  }
}
