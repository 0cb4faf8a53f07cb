package dev.routetuner.builder.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.testing.ScriptedBackend;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.platform.device.DeviceLock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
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
class WorkerTest {
  private static final Duration LONG = Duration.ofHours(1);

  @TempDir Path folder;
  @TempDir Path scratch;
  @TempDir Path signals;
  private WorkerPool pool;

  @BeforeEach
  void open() {
    pool = pool(1, Map.of("signals", signals.toString()));
  }

  @AfterEach
  void leavesNothing() {
    Set<Long> pids = pool.pids();
    pool.close();
    assertThat(pids).noneMatch(WorkerTest::runs);
    assertThat(scratch).isEmptyDirectory();
  }

  @Test
  void staysWarmThroughNoiseAndRefusals() throws Exception {
    long pid = pool.use(Worker::pid);
    assertThat(build("noise", LONG).kernels()).isEqualTo("kernels");
    assertThat(failure("refuse", LONG)).isEqualTo(new Failure(FailureKind.REFUSED, "not this one"));
    assertThat(pool.use(Worker::pid)).isEqualTo(pid);
    assertThat(pool.lost()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "segv, CRASHED, The worker died of SIGSEGV in \\[libc.*\\. It last printed: about to fault",
    "abort, CRASHED, The worker died of SIGABRT. It last printed: assertion failed: tiles > 0",
    "throw, CRASHED, The back end threw java.lang.IllegalStateException: a bug at .*",
    "oom, OUT_OF_MEMORY, The worker ran out of memory: no room",
  })
  void aFatalBuildCostsTwoWorkers(String act, FailureKind kind, String message) throws Exception {
    long pid = pool.use(Worker::pid);
    Failure failure = failure(act, LONG);
    assertThat(failure.kind()).isEqualTo(kind);
    assertThat(failure.message()).matches(message);
    assertThat(runs(pid)).isFalse();
    assertThat(pool.lost()).isEqualTo(2);
    assertThat(Path.of("").toAbsolutePath())
        .isDirectoryNotContaining("regex:.*/(hs_err_pid.*|core(\\.\\d+)?)");
  }

  @Test
  void aDeadlineKillsTheWorkerAndTheNextBuildGetsAnother() throws Exception {
    long pid = pool.use(Worker::pid);
    assertThat(failure("hang", Duration.ofMillis(300)))
        .isEqualTo(
            new Failure(
                FailureKind.TIMED_OUT,
                "The build took more than 0.3 s, so its worker was killed."));
    assertThat(runs(pid)).isFalse();
    assertThat(pool.lost()).as("a deadline is not tried again").isEqualTo(1);
    assertThat(build("fine", LONG).kernels()).isEqualTo("kernels");
  }

  @Test
  void aPauseStopsTheClockOfADeadline() throws Exception {
    Deadline deadline = new Deadline("The build", LONG);
    List<Duration> readings = new ArrayList<>();

    pool.<Void, Exception>use(
        worker -> {
          pool.pause(
              worker,
              deadline,
              () -> readings.addAll(List.of(deadline.elapsed(), deadline.elapsed())));
          return null;
        });

    assertThat(readings.get(0)).isEqualTo(readings.get(1)).isLessThan(deadline.elapsed());
    assertThat(build("fine", LONG).kernels()).isEqualTo("kernels");
    assertThat(pool.lost()).isZero();
  }

  @Test
  void anInterruptKillsTheWorker() throws Exception {
    FutureTask<Boolean> task =
        new FutureTask<>(
            () -> failure("hang", LONG).kind() == FailureKind.ABANDONED && Thread.interrupted());
    Thread thread = new Thread(task);
    thread.start();
    long pid = ScriptedBackend.awaitHang(signals);
    thread.interrupt();
    assertThat(task.get()).isTrue();
    assertThat(runs(pid)).isFalse();
  }

  @Test
  void theSecondTryIsInANewProcessThoughAnotherIsIdle() throws Exception {
    pool = pool(2, Map.of("signals", signals.toString()));
    long idle = pool.use(held -> otherWorker());
    FutureTask<Long> use =
        new FutureTask<>(
            () ->
                pool.use(
                    worker -> {
                      worker.build(order(folder, "hang-once"), new Deadline("The build", LONG));
                      return worker.pid();
                    }));
    new Thread(use).start();
    long killed = ScriptedBackend.awaitHang(signals);
    ProcessHandle.of(killed).orElseThrow().destroyForcibly();

    assertThat(use.get()).isNotIn(killed, idle);
    assertThat(pool.pids()).containsExactlyInAnyOrder(idle, use.get());
    assertThat(pool.lost()).isEqualTo(1);
  }

  @Test
  void aWorkerThatDiedWhileIdleCostsNoBuild() throws Exception {
    ProcessHandle.of(pool.use(Worker::pid)).orElseThrow().destroyForcibly();
    assertThat(build("fine", LONG).kernels()).isEqualTo("kernels");
    assertThat(pool.lost()).isEqualTo(1);
  }

  @Test
  void aLongTimingIsNoHang() throws Exception {
    TimingPlan plan = TimingPlan.of(new Timing(0, 4.5, 1, false, false));
    Latency latency =
        pool.use(
            worker ->
                worker.time(
                    folder, Map.of("time", "slow"), List.of(), plan, Duration.ofSeconds(4)));
    assertThat(latency.iterations()).isGreaterThan(1);
  }

  @Test
  void signalsForTheProcessGroupAreIgnoredFromTheStart() throws Exception {
    FutureTask<Long> first = new FutureTask<>(() -> pool.use(Worker::pid));
    new Thread(first).start();
    await()
        .forever()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(20))
        .until(
            () -> {
              for (long pid : pool.pids()) {
                new ProcessBuilder(
                        "sh", "-c", "for s in INT HUP QUIT TERM; do kill -$s " + pid + "; done")
                    .start()
                    .waitFor();
              }
              return first.isDone();
            });

    assertThat(pool.use(Worker::pid)).isEqualTo(first.get());
  }

  @Test
  void aBackEndThatCannotStartIsTheMachinesFault() {
    pool = pool(1, Map.of("start", "refuse"));
    Failure failure = failure("fine", LONG);
    assertThat(failure.kind()).isEqualTo(FailureKind.MACHINE);
    assertThat(failure.message()).startsWith("Cannot start a worker").endsWith("not this one");
  }

  @Test
  void aWorkerThatIsKilledWhileItStartsIsReplaced() throws Exception {
    pool = pool(1, Map.of("start", "hang-once", "signals", signals.toString()));
    FutureTask<Long> use = new FutureTask<>(() -> pool.use(Worker::pid));
    new Thread(use).start();
    long killed = ScriptedBackend.awaitHang(signals);

    ProcessHandle.of(killed).orElseThrow().destroyForcibly();

    assertThat(use.get()).isNotEqualTo(killed);
    assertThat(pool.lost()).isEqualTo(1);
  }

  @Test
  void aBackEndThatAlwaysDiesAtItsStartIsGivenUp() {
    pool = pool(1, Map.of("start", "abort"));

    Failure failure = failure("fine", LONG);

    assertThat(failure.kind()).isEqualTo(FailureKind.MACHINE);
    assertThat(failure.message()).startsWith("Cannot start a worker").contains("SIGABRT");
  }

  @Test
  void rotatingNeedsASecondWorkerAndThenPrefersIt() throws Exception {
    pool = pool(2, Map.of());
    long first = pool.use(Worker::pid);
    assertThat(pool.rotate()).isFalse();
    long second = pool.use(held -> otherWorker());

    assertThat(pool.rotate()).isTrue();

    assertThat(List.of(pool.use(Worker::pid), pool.use(Worker::pid))).containsOnly(second);
    assertThat(second).isNotEqualTo(first);
  }

  @Test
  void sparesFillThePoolAndTheWarmestWorkerIsPreferred() throws Exception {
    pool = pool(2, Map.of());
    long first = pool.use(Worker::pid);
    assertThat(pool.pids()).containsExactly(first);
    pool.startSpares();
    pool.startSpares();
    long second = pool.use(held -> otherWorker());
    assertThat(pool.pids()).containsExactlyInAnyOrder(first, second);
    assertThat(pool.use(Worker::pid)).isEqualTo(first);
  }

  @Test
  void sparesThatStartBesideTheFirstWorkerKeepToTheLimit() throws Exception {
    pool = pool(2, Map.of());
    pool.startSpares();
    long first = pool.use(Worker::pid);
    long second = pool.use(held -> otherWorker());
    assertThat(pool.pids()).hasSize(2).contains(first, second);
  }

  @Test
  void aFewSparesCanStartAheadOfTheRest() throws Exception {
    pool = pool(3, Map.of());
    pool.use(Worker::pid);
    pool.startSpares(2);
    await().until(pool::rotate);
    assertThat(pool.pids()).hasSize(2);
    pool.startSpares();
    await().until(() -> pool.pids().size() == 3);
  }

  @Test
  void sparesThatCannotStartEitherLeaveTheCauseToTheFirstUse() {
    pool = pool(3, Map.of("start", "refuse"));
    pool.startSpares();
    assertThat(failure("noise", LONG).message())
        .startsWith("Cannot start a worker")
        .endsWith("not this one");
  }

  @Test
  void aHolderOfTheLockWaitsForNoSpareThatNeedsIt() throws Exception {
    pool = pool(2, Map.of());
    try (DeviceLock.Held alone = DeviceLock.of(pool.launch().device()).exclusive()) {
      long first = pool.use(Worker::pid);
      pool.startSpares();
      long second = pool.use(held -> otherWorker());
      assertThat(pool.pids()).containsExactlyInAnyOrder(first, second);
    }
  }

  @Test
  void aWorkerThatFindsNoRoomCostsNoBuild() throws Exception {
    pool = pool(2, Map.of("single", folder.resolve("taken").toString()));
    FutureTask<Long> second = new FutureTask<>(() -> pool.use(Worker::pid));
    Thread thread = new Thread(second);
    long first =
        pool.use(
            worker -> {
              thread.start();
              await().forever().until(() -> thread.getState() == Thread.State.WAITING);
              return worker.pid();
            });
    assertThat(second.get()).isEqualTo(first);
  }

  @Test
  void aWorkerInANativeCallDiesWithItsParentAndNeverSawItsSecrets() throws Exception {
    ProcessBuilder command =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-D" + DeviceLock.FOLDER_PROPERTY + "=" + folder,
            "-cp",
            System.getProperty("java.class.path"),
            Parent.class.getName(),
            folder.toString(),
            signals.toString());
    command
        .environment()
        .putAll(Map.of("ROUTETUNER_PASSWORD", "x", "AWS_SECRET_ACCESS_KEY", "x", "HARMLESS", "x"));
    Process parent = command.start();
    try {
      long worker = ScriptedBackend.awaitHang(signals);
      assertThat(runs(worker)).isTrue();
      parent.toHandle().destroyForcibly();
      await().forever().until(() -> !runs(worker));
    } finally {
      parent.destroyForcibly();
    }
    assertThat(Files.readAllLines(folder.resolve("environment")))
        .contains("HARMLESS")
        .doesNotContain("ROUTETUNER_PASSWORD", "AWS_SECRET_ACCESS_KEY");
  }

  @Test
  void aKillCountsAsLackOfMemoryOnlyIfTheKernelKilled() {
    assertThat(CauseOfDeath.of(137, List.of(), true).kind()).isEqualTo(FailureKind.OUT_OF_MEMORY);
    assertThat(CauseOfDeath.of(137, List.of(), false))
        .isEqualTo(new Failure(FailureKind.CRASHED, "The worker died of SIGKILL."));
    assertThat(CauseOfDeath.of(134, List.of("what(): std::bad_alloc"), false).kind())
        .isEqualTo(FailureKind.OUT_OF_MEMORY);
  }

  /** A process whose worker hangs. */
  public static final class Parent {
    private Parent() {}

    public static void main(String[] args) throws Exception {
      Path folder = Path.of(args[0]);
      WorkerPool pool =
          new WorkerPool(ScriptedBackend.launch(1, Map.of("signals", args[1])), 1, folder);
      Files.write(folder.resolve("environment"), pool.use(Worker::describe).notes());
      pool.use(worker -> worker.build(order(folder, "hang"), new Deadline("The build", LONG)));
    }
  }

  private long otherWorker() throws BackendException {
    try {
      return pool.use(Worker::pid);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private WorkerPool pool(int limit, Map<String, String> options) {
    return new WorkerPool(ScriptedBackend.launch(limit, options), limit, scratch);
  }

  private Failure failure(String act, Duration limit) {
    return assertThrows(BackendException.class, () -> build(act, limit)).failure();
  }

  private Backend.BuiltEngine build(String act, Duration limit) throws Exception {
    return pool.use(worker -> worker.build(order(folder, act), new Deadline("The build", limit)));
  }

  private static Backend.BuildOrder order(Path folder, String act) {
    return new Backend.BuildOrder(
        folder,
        Map.of("-build", act),
        List.of(),
        BuilderOptions.NONE,
        null,
        folder.resolve("engine"));
  }

  /** An orphan may stay a zombie, where nothing reaps it. */
  private static boolean runs(long pid) {
    try {
      return !Files.readString(Path.of("/proc/" + pid + "/stat")).contains(") Z ");
    } catch (IOException gone) {
      return false;
    }
  }
}
