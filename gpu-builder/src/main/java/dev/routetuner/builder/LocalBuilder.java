package dev.routetuner.builder;

import dev.routetuner.builder.service.BuilderConfig;
import dev.routetuner.builder.service.Devices;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.work.Task;
import dev.routetuner.files.store.ArtifactStore;
import java.util.List;

/**
 * The workers of this machine's devices. They need no cluster, so they can start while it does, say
 * what they offer, or run a saved engine.
 */
public final class LocalBuilder implements AutoCloseable {
  private final Devices devices;

  /** Starts the first worker of each device, and returns without waiting for it. */
  public LocalBuilder(BuilderConfig config) {
    devices = Devices.launch(config);
  }

  /**
   * Waits for the first workers, and gives one offer for each pool.
   *
   * @throws BadRequestException if the back end starts on no device
   * @throws MachineException instead, if a full disk is why
   */
  public List<PoolEvent.PoolOffer> offers() {
    return devices.offers();
  }

  /** Starts a few more workers beside each GPU's first, for a search that will use them. */
  public void startGpuWorkers() {
    devices.startGpuWorkers();
  }

  /** Runs an engine in the first pool. It lies in {@code store}, in its candidate's scope. */
  public EngineRunner runner(String jobId, Task.EngineRef engine, ArtifactStore store) {
    return new EngineRunner(devices, jobId, engine, store);
  }

  /** Kills the workers and removes their files. */
  @Override
  public void close() {
    devices.close();
  }

  Devices devices() {
    return devices;
  }
}
