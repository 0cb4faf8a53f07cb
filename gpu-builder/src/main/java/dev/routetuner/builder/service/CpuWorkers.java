package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.platform.device.DeviceLock;
import dev.routetuner.platform.kafka.WorkQueue;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;

/** Runs the unoptimised model, for references and calibration, in ONNX Runtime's workers. */
final class CpuWorkers {
  /** A short deadline for builds says nothing of what a CPU needs for a call. */
  private static final Duration LEAST_FOR_A_CALL = Duration.ofMinutes(10);

  private final Devices devices;
  private final DeviceGroup group;
  private final Supplier<WorkQueue.StandIn> standIns;

  CpuWorkers(Devices devices, DeviceGroup group, Supplier<WorkQueue.StandIn> standIns) {
    this.devices = devices;
    this.group = group;
    this.standIns = standIns;
  }

  /** Work for those workers. */
  interface Work<T> {
    /** {@code giveWay} waits while more urgent work runs, and is for calling between two runs. */
    T run(WorkerPool workers, Runnable giveWay)
        throws BackendException, IOException, InterruptedException;
  }

  /** Does work with the CPU's lock held, in the group's workers if they are ONNX Runtime's. */
  <T> T run(CpuTurns.Urgency urgency, Work<T> work)
      throws BackendException, IOException, InterruptedException {
    if (buildsOnCpu()) {
      try (DeviceLease lease = group.shared()) {
        return work.run(lease.workers(), () -> {});
      }
    }
    Launch launch = devices.referenceLaunch();
    // The lock comes first, or those in the line would hold it against the one that they wait for.
    try (DeviceLock.Held held = DeviceLock.of(launch.device()).shared();
        CpuTurns.Turn turn = devices.cpuTurns().join(urgency);
        WorkerPool workers = new WorkerPool(launch, 1, devices.scratch().root())) {
      turn.await();
      return work.run(workers, turn::await);
    }
  }

  /** Shares the CPU for work in this process, which thus keeps no GPU's timing waiting. */
  DeviceLock.Held share() throws InterruptedException {
    return buildsOnCpu()
        ? group.shared()::close
        : DeviceLock.of(devices.referenceLaunch().device()).shared();
  }

  /** Lets other work have a GPU's slot while its holder uses the CPU, or waits for one who does. */
  WorkQueue.StandIn freeSlot() {
    return buildsOnCpu() ? WorkQueue.StandIn.NONE : standIns.get();
  }

  /** How long the CPU may take to run the model {@code runs} times. */
  static Duration limit(WorkItem work, int runs) {
    return Duration.ofSeconds(
        Math.max(
            work.workload().buildTimeOutSeconds(),
            LEAST_FOR_A_CALL.toSeconds() * Math.max(1, runs)));
  }

  private boolean buildsOnCpu() {
    return group.backendClass().equals(devices.referenceLaunch().backendClass());
  }
}
