package dev.routetuner.builder.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.testing.ScriptedBackend;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.platform.device.DeviceLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class DevicesTest {
  @TempDir Path scratch;

  @Test
  void devicesAreGroupedByPoolAndABrokenOneIsLeftOut() throws Exception {
    try (Devices devices =
        launch(
            ScriptedBackend.launch("test-0", 1, Map.of()),
            ScriptedBackend.launch("test-1", 2, Map.of()),
            ScriptedBackend.launch("test-2", 1, Map.of("model", "other")),
            ScriptedBackend.launch("test-3", 1, Map.of("start", "refuse")))) {
      assertThat(devices.offers())
          .extracting(offer -> offer.pool().device())
          .containsExactly("imagined", "other");
      assertThat(devices.offers().get(0).notes())
          .contains("Cannot start a worker on test-3: not this one.");
      DeviceGroup group = devices.groups().get(0);
      assertThat(group.slots()).isEqualTo(3);
      try (DeviceLease timing = group.exclusive();
          DeviceLease first = group.shared();
          DeviceLease second = group.shared()) {
        assertThat(Stream.of(timing, first, second).map(lease -> lease.workers().launch().device()))
            .containsExactly("test-0", "test-1", "test-1");
      }
    }
    assertThat(scratch).isEmptyDirectory();
  }

  @Test
  void aGpusFirstWorkerWaitsForATiming() throws Exception {
    Launch gpu = ScriptedBackend.launch("gpu-imagined", 1, Map.of());
    try (WorkerPool workers = new WorkerPool(gpu, 1, scratch)) {
      FutureTask<?> offer = new FutureTask<>(workers::describe);
      Thread starting = new Thread(offer);
      try (DeviceLock.Held timing = DeviceLock.of(gpu.device()).exclusive()) {
        starting.start();
        await().until(() -> starting.getState() == Thread.State.TIMED_WAITING);
        assertThat(workers.pids()).isEmpty();
      }
      offer.get();
      assertThat(workers.pids()).hasSize(1);
    }
  }

  @Test
  void aBackEndThatStartsNowhereIsRefusedWithTheCause() {
    try (Devices devices = launch(ScriptedBackend.launch(1, Map.of("start", "refuse")))) {
      assertThatThrownBy(devices::offers)
          .isInstanceOf(BadRequestException.class)
          .hasMessageContaining("not this one");
    }
  }

  @Test
  void aFullDiskAtTheStartIsTheMachinesFault() {
    try (Devices devices = launch(ScriptedBackend.launch(1, Map.of("start", "full")))) {
      assertThatThrownBy(devices::offers)
          .isInstanceOf(MachineException.class)
          .hasMessageContaining("No space left on device. 'routetuner doctor'");
    }
  }

  @ParameterizedTest
  @CsvSource({", 1, 4", "9, 1, 4", "3, 1, 2", "1, 1, 0"})
  void theCapIsDealtOutOverTheDevices(Integer cap, int first, int second) {
    List<Launch> launches =
        List.of(ScriptedBackend.launch(1, Map.of()), ScriptedBackend.launch(4, Map.of()));
    assertThat(new BuilderConfig(launches, launches.get(0), cap, scratch).workerLimits())
        .containsExactly(first, second);
  }

  @Test
  void aDeadBuildersScratchIsSweptAndALiveOnesIsNot() throws Exception {
    Path dead = Files.createDirectory(scratch.resolve("builder-1"));
    Files.createFile(dead.resolve("owner.lock"));
    try (Scratch live = new Scratch(scratch);
        Scratch next = new Scratch(scratch)) {
      next.sweep();
      assertThat(dead).doesNotExist();
      assertThat(live.root()).exists();
    }
  }

  @Test
  void onlyTheLatestEndedJobsAreRemembered() {
    JobWatch jobs = new JobWatch();
    for (int i = 0; i <= JobWatch.REMEMBERED_JOBS; i++) {
      jobs.update(Bench.status("job" + i, JobStatus.Stage.FINISHED, null));
    }
    assertThat(jobs.isDisposable(new WorkItem("job0", "c", null, null))).isFalse();
    assertThat(jobs.isDisposable(new WorkItem("job1", "c", null, null))).isTrue();
  }

  private Devices launch(Launch... launches) {
    return Devices.launch(new BuilderConfig(List.of(launches), launches[0], null, scratch));
  }
}
