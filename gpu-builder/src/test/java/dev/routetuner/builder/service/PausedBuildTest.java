package dev.routetuner.builder.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.testing.ScriptedBackend;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.platform.device.DeviceLock;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Builds that never end, in real workers, beside the other work of their device. */
@Timeout(300)
@EnabledOnOs(OS.LINUX)
class PausedBuildTest {
  @TempDir Path folder;
  @TempDir Path signals;

  @Test
  void aBuildGivesWayToATimingGoesOnAndEndsWhenTheSearchStopsIt() throws Exception {
    Launch launch = ScriptedBackend.launch("test-paused", 2, Map.of("signals", signals.toString()));
    try (Bench bench = new Bench(folder, new FolderStore(folder.resolve("store")), launch)) {
      Workload workload = bench.workload(TestModels.mlp(folder.resolve("m.onnx")), 3600);
      Task measure =
          new Task.Measure(
              List.of(bench.entrant("j", "c0", workload, "")), new Timing(0, 0, 3, false, false));
      WorkItem endless = new WorkItem("j", "c1", workload, new Task.Build("-build=hang"));
      FutureTask<?> build =
          start(
              () -> {
                bench.handler.handle(endless, false);
                return null;
              });
      long worker = ScriptedBackend.awaitHang(signals);
      assertThat(bench.handler.blocked(Duration.ZERO)).isEmpty();

      Fact.Measured measured = (Fact.Measured) bench.fact("j", "m0", workload, measure);

      assertThat(measured.measurements().get(0).outcome()).isInstanceOf(Latency.class);
      await().forever().until(() -> !isStopped(worker));
      try (DeviceLock.Held anotherJob = DeviceLock.of(launch.device()).exclusive()) {
        await().forever().until(() -> isStopped(worker));
        assertThat(bench.handler.blocked(Duration.ZERO)).containsExactly("j/c1");
        assertThat(build).isNotDone();

        bench.jobs.update(
            new JobStatus(
                "j",
                JobStatus.Stage.SEARCHING,
                null,
                0,
                0,
                null,
                null,
                null,
                null,
                null,
                List.of("c1")));
        build.get();
      }
      bench.handler.handle(endless, true);

      assertThat(ProcessHandle.of(worker)).isEmpty();
      assertThat(bench.answers).isEmpty();
      assertThat(bench.build("j", "c2", workload, "")).isInstanceOf(Built.class);
    }
  }

  @Test
  void aPoolWithNoIdleWorkerGivesWayToAnotherProcess() throws Exception {
    Launch launch = ScriptedBackend.launch("test-full", 1, Map.of("signals", signals.toString()));
    try (Bench bench = new Bench(folder, new FolderStore(folder.resolve("store")), launch)) {
      Workload workload = bench.workload(TestModels.mlp(folder.resolve("m.onnx")), 3600);
      FutureTask<?> unused = start(() -> bench.build("j", "c1", workload, "-build=hang"));
      long worker = ScriptedBackend.awaitHang(signals);

      Process timing =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-D%s=%s"
                      .formatted(
                          DeviceLock.FOLDER_PROPERTY,
                          System.getProperty(DeviceLock.FOLDER_PROPERTY)),
                  "-cp",
                  System.getProperty("java.class.path"),
                  OtherTiming.class.getName(),
                  launch.device())
              .start();
      try {
        assertThat(timing.inputReader(UTF_8).readLine()).isEqualTo("alone");
        await().forever().until(() -> isStopped(worker));
      } finally {
        timing.destroyForcibly();
      }
      await().forever().until(() -> !isStopped(worker));
    }
  }

  /** Has the named device to itself until its input ends. */
  static final class OtherTiming {
    public static void main(String[] args) throws Exception {
      try (DeviceLock.Held held = DeviceLock.of(args[0]).exclusive()) {
        System.out.println("alone");
        System.in.readAllBytes();
      }
    }

    private OtherTiming() {}
  }

  @Test
  void aThirdBuildWaitsWhileTwoSaturateTheDevice() throws Exception {
    AtomicInteger looks = new AtomicInteger();
    Launch launch =
        ScriptedBackend.launch("test-saturated", 3, Map.of("signals", signals.toString()));
    Backend.BuildOrder order =
        new Backend.BuildOrder(
            folder, Map.of("-build", "hang"), List.of(), BuilderOptions.NONE, null, folder);
    try (WorkerPool pool = new WorkerPool(launch, 3, folder)) {
      DeviceGroup group =
          new DeviceGroup(null, List.of(pool), device -> looks.incrementAndGet() < 2);
      for (int builds = 1; builds <= 2; builds++) {
        FutureTask<?> unused =
            start(
                () -> {
                  try (DeviceLease lease = group.forBuild()) {
                    return pool.use(
                        worker ->
                            lease.build(worker, order, new Deadline("", Duration.ofHours(1))));
                  }
                });
        int hanging = builds;
        await().forever().until(() -> signals.toFile().list().length == hanging);
      }
      assertThat(looks).hasValue(0);

      group.forBuild().close();

      assertThat(looks).hasValue(2);
    }
  }

  private static FutureTask<?> start(Callable<?> work) {
    FutureTask<?> task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  private static boolean isStopped(long pid) throws IOException {
    return Files.readString(Path.of("/proc/" + pid + "/stat")).contains(") T ");
  }
}
