package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.platform.device.DeviceLock;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One thread's claim on a device's workers, with the device's lock held until this is closed. */
public final class DeviceLease implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(DeviceLease.class);
  private static final long POLL_MS = 50;

  private final Thread thread = Thread.currentThread();
  private final WorkerPool workers;
  private final boolean alone;
  private final DeviceLock lock;
  private final Consumer<DeviceLease> onClose;
  private volatile DeviceLock.@Nullable Held held;
  private volatile long waitingSince = System.nanoTime();
  private volatile @Nullable Deadline building;

  /** Is of use after {@link #take}. */
  public DeviceLease(WorkerPool workers, boolean alone, Consumer<DeviceLease> onClose) {
    this.workers = workers;
    this.alone = alone;
    this.onClose = onClose;
    lock = DeviceLock.of(workers.launch().device());
  }

  public void take() throws InterruptedException {
    waitingSince = System.nanoTime();
    held = alone ? lock.exclusive() : lock.shared();
  }

  public WorkerPool workers() {
    return workers;
  }

  public Thread thread() {
    return thread;
  }

  /** The workers that it speaks for: a timing, for them all. */
  public int weight() {
    return alone ? workers.limit() : 1;
  }

  public boolean isAlone() {
    return alone;
  }

  /** How long its build has run, without the pauses; null unless one is under way. */
  public @Nullable Duration building() {
    Deadline deadline = building;
    return deadline == null ? null : deadline.elapsed();
  }

  /** How long it has waited for the lock; null while it holds it. */
  public @Nullable Duration waited() {
    return held == null ? Duration.ofNanos(System.nanoTime() - waitingSince) : null;
  }

  /**
   * Builds an engine, and pauses the build whenever a timing wants the device. Otherwise a timing
   * would wait for the longest build, and keep every new one out meanwhile.
   */
  public Backend.BuiltEngine build(Worker worker, Backend.BuildOrder order, Deadline deadline)
      throws BackendException {
    if (alone) {
      return worker.build(order, deadline);
    }
    CountDownLatch done = new CountDownLatch(1);
    Thread watcher = new Thread(() -> giveWay(worker, deadline, done), "build-pauser");
    watcher.setDaemon(true);
    watcher.start();
    building = deadline;
    try {
      return worker.build(order, deadline);
    } finally {
      building = null;
      done.countDown();
      join(watcher);
    }
  }

  @Override
  public void close() {
    onClose.accept(this);
    release();
  }

  private void giveWay(Worker worker, Deadline deadline, CountDownLatch done) {
    try {
      while (!done.await(POLL_MS, TimeUnit.MILLISECONDS)) {
        // A timing of this process needs one of its workers, which a pause does not free.
        setPausable(workers.hasIdleWorker() || !lock.isWantedHere());
        if (lock.awaitsPause()) {
          workers.pause(
              worker,
              deadline,
              () -> {
                waitingSince = System.nanoTime();
                release();
                take();
              });
        }
      }
    } catch (IOException | MachineException e) {
      log.debug("The build cannot be paused, so timings wait for it", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      setPausable(false);
    }
  }

  private void setPausable(boolean canPause) {
    DeviceLock.Held mine = held;
    if (mine != null) {
      lock.setPausable(mine, canPause);
    }
  }

  private void release() {
    DeviceLock.Held given = held;
    held = null;
    if (given != null) {
      given.close();
    }
  }

  /** Waits until the lock is held again, unless this thread is interrupted, which it then stays. */
  private static void join(Thread watcher) {
    boolean interrupted = false;
    while (watcher.isAlive()) {
      try {
        watcher.join();
      } catch (InterruptedException e) {
        interrupted = true;
        watcher.interrupt();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
