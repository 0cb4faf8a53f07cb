package dev.routetuner.builder.service;

import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.pool.PoolEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** This builder's devices of one pool, and which of them gets the next piece of work. */
public final class DeviceGroup {
  /** So many builds overlap whatever the GPU's load, which one alone may saturate at times. */
  private static final int ALWAYS_OVERLAPPING = 2;

  private static final long SATURATION_POLL_MS = 250;

  private final PoolEvent.PoolOffer offer;
  private final List<WorkerPool> devices;
  private final Predicate<WorkerPool> saturated;

  /** Those that hold their device's lock, and those that wait for it. Guarded by this. */
  private final List<DeviceLease> leases = new ArrayList<>();

  /** {@code saturated} says whether a device has no time to spare for another build. */
  DeviceGroup(
      PoolEvent.PoolOffer offer, List<WorkerPool> devices, Predicate<WorkerPool> saturated) {
    this.offer = offer;
    this.devices = List.copyOf(devices);
    this.saturated = saturated;
  }

  public PoolEvent.PoolOffer offer() {
    return offer;
  }

  String backendClass() {
    return devices.get(0).launch().backendClass();
  }

  public int slots() {
    return devices.stream().mapToInt(WorkerPool::limit).sum();
  }

  /** The least busy device, shared with other builds. */
  DeviceLease shared() throws InterruptedException {
    return enter(false);
  }

  /** The least busy device, once nothing else on the host uses it. */
  DeviceLease exclusive() throws InterruptedException {
    return enter(true);
  }

  /**
   * As {@link #shared}, once the device has time for another build. Builds that wait for a core
   * overlap. Those that wait for the GPU would only slow each other and blur their tactics'
   * timings.
   */
  DeviceLease forBuild() throws InterruptedException {
    while (isCrowded(leastBusy())) {
      Thread.sleep(SATURATION_POLL_MS);
    }
    return shared();
  }

  /** The leases at this moment. */
  synchronized List<DeviceLease> leases() {
    return List.copyOf(leases);
  }

  private boolean isCrowded(WorkerPool device) {
    return leasesOn(device).filter(lease -> lease.building() != null).count() >= ALWAYS_OVERLAPPING
        && saturated.test(device);
  }

  private DeviceLease enter(boolean alone) throws InterruptedException {
    DeviceLease lease;
    synchronized (this) {
      // Waiting for a worker with the lock in hand would keep every timing out.
      while (!alone && isFull(leastBusy())) {
        wait();
      }
      lease = new DeviceLease(leastBusy(), alone, this::leave);
      leases.add(lease);
    }
    try {
      lease.take();
      return lease;
    } catch (InterruptedException | RuntimeException e) {
      lease.close();
      throw e;
    }
  }

  private synchronized void leave(DeviceLease lease) {
    leases.remove(lease);
    notifyAll();
  }

  private boolean isFull(WorkerPool device) {
    return leasesOn(device).filter(lease -> !lease.isAlone()).count() >= device.limit();
  }

  private WorkerPool leastBusy() {
    return Collections.min(
        devices,
        Comparator.comparingDouble(
            device ->
                (double) leasesOn(device).mapToInt(DeviceLease::weight).sum() / device.limit()));
  }

  private Stream<DeviceLease> leasesOn(WorkerPool device) {
    return leases().stream().filter(lease -> lease.workers().equals(device));
  }
}
