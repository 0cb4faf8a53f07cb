package dev.routetuner.builder.service;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.pool.PoolEvent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The workers of all of a builder's devices. */
public final class Devices implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Devices.class);

  /**
   * Workers that start side by side take turns on the GPU: one is ready in 8 s, and eight in 20. So
   * a few start first, and the others with the first build.
   */
  private static final int FIRST_WORKERS = 3;

  private final Launch referenceLaunch;
  private final Scratch scratch;
  private final CpuTurns cpuTurns = new CpuTurns();
  private final Map<WorkerPool, Future<PoolEvent.PoolOffer>> firstOffers = new LinkedHashMap<>();
  private @Nullable List<DeviceGroup> groups;

  private Devices(BuilderConfig config, Scratch scratch) {
    this.referenceLaunch = config.referenceLaunch();
    this.scratch = scratch;
    int[] limits = config.workerLimits();
    for (int i = 0; i < limits.length; i++) {
      if (limits[i] > 0) {
        WorkerPool workers = new WorkerPool(config.launches().get(i), limits[i], scratch.root());
        FutureTask<PoolEvent.PoolOffer> offer = new FutureTask<>(workers::describe);
        firstOffers.put(workers, offer);
        inBackground("first-worker", offer);
      }
    }
    inBackground("scratch-sweeper", scratch::sweep);
  }

  /** Starts the first worker of each device, and returns without waiting for it. */
  public static Devices launch(BuilderConfig config) {
    try {
      return new Devices(config, new Scratch(config.scratchFolder()));
    } catch (IOException e) {
      throw new MachineException(
          "Cannot use the scratch folder %s: %s"
              .formatted(config.scratchFolder(), Errors.describe(e)),
          e);
    }
  }

  /**
   * Waits for the first workers, and gives one offer for each pool. A device whose worker does not
   * start is left out, with a note in the offers.
   *
   * @throws BadRequestException if the back end starts on no device
   * @throws MachineException instead, if a full disk is why
   */
  public List<PoolEvent.PoolOffer> offers() {
    return groups().stream().map(DeviceGroup::offer).toList();
  }

  public void startGpuWorkers() {
    firstOffers.keySet().stream()
        .filter(WorkerPool::onGpu)
        .forEach(workers -> workers.startSpares(FIRST_WORKERS));
  }

  /** Kills the workers and removes their files. */
  @Override
  public void close() {
    firstOffers.keySet().forEach(WorkerPool::close);
    scratch.close();
  }

  /** The devices by pool. It waits and throws as {@link #offers} does. */
  public synchronized List<DeviceGroup> groups() {
    if (groups == null) {
      groups = gather();
    }
    return groups;
  }

  Launch referenceLaunch() {
    return referenceLaunch;
  }

  CpuTurns cpuTurns() {
    return cpuTurns;
  }

  Scratch scratch() {
    return scratch;
  }

  public long workersLost() {
    return firstOffers.keySet().stream().mapToLong(WorkerPool::lost).sum();
  }

  private List<DeviceGroup> gather() {
    Map<String, PoolEvent.PoolOffer> offers = new LinkedHashMap<>();
    Map<String, List<WorkerPool>> members = new HashMap<>();
    List<String> problems = new ArrayList<>();
    for (Map.Entry<WorkerPool, Future<PoolEvent.PoolOffer>> device : firstOffers.entrySet()) {
      try {
        PoolEvent.PoolOffer offer = device.getValue().get();
        offers.putIfAbsent(offer.pool().id(), offer);
        members.computeIfAbsent(offer.pool().id(), id -> new ArrayList<>()).add(device.getKey());
      } catch (ExecutionException e) {
        problems.add(Errors.sentence(Errors.describe(e)));
        device.getKey().close();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new MachineException("Interrupted while the workers were starting.", e);
      }
    }
    if (offers.isEmpty()) {
      String message =
          (scratch.isFull() ? "The builder's disk is full. " : "")
              + (problems.isEmpty()
                  ? "There is no device to build on."
                  : String.join(" ", problems))
              + " 'routetuner doctor' says what this machine offers.";
      boolean full = scratch.isFull() || message.contains("No space left");
      throw full ? new MachineException(message) : new BadRequestException(message);
    }
    problems.forEach(problem -> log.warn("A device is left out. {}", problem));
    List<DeviceGroup> gathered = new ArrayList<>();
    offers.forEach(
        (id, offer) -> {
          List<String> notes = Stream.concat(offer.notes().stream(), problems.stream()).toList();
          gathered.add(
              new DeviceGroup(
                  new PoolEvent.PoolOffer(offer.pool(), offer.tunerVersion(), offer.knobs(), notes),
                  requireNonNull(members.get(id)),
                  WorkerPool::saturatesGpu));
        });
    return gathered;
  }

  private static void inBackground(String name, Runnable task) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    thread.start();
  }
}
