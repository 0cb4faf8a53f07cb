package dev.routetuner.builder.worker;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.cuda.Disturbances;
import dev.routetuner.builder.cuda.Nvml;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.platform.device.DeviceLock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * The warm workers of one device.
 *
 * <p>A caller takes the device's lock before it asks for a worker, and so does a spare before it
 * counts as one. Thus nobody who holds the lock waits for somebody who needs it. A paused worker's
 * caller has given the lock up, so nobody waits for such a worker either.
 */
public final class WorkerPool implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(WorkerPool.class);

  /** After a worker has failed to start beside others, the pool makes do with those for so long. */
  private static final Duration CROWDED = Duration.ofMinutes(1);

  /** A worker that is killed while it starts says nothing of the machine, unless it goes on. */
  private static final int START_ATTEMPTS = 3;

  private static final double SATURATED = 0.9;

  private static final Set<FailureKind> DEATHS =
      Set.of(FailureKind.CRASHED, FailureKind.OUT_OF_MEMORY);

  private final Launch launch;
  private final int limit;
  private final Path scratch;
  private final AtomicLong lost = new AtomicLong();

  // Guarded by this.
  private final Set<Worker> workers = new HashSet<>();
  private final Deque<Worker> idle = new ArrayDeque<>();
  private final Set<Thread> waitingSpares = new HashSet<>();
  private int slotsTaken;
  private int paused;
  private long crowdedUntil = System.nanoTime();
  private boolean closed;

  private volatile boolean anyStarted;

  /** Starts no worker yet. Each will have a folder under {@code scratch}. */
  public WorkerPool(Launch launch, int limit, Path scratch) {
    this.launch = launch;
    this.limit = limit;
    this.scratch = scratch;
  }

  /** Something to do with a worker, which must bear being done again from its start. */
  @FunctionalInterface
  public interface Use<T, E extends Exception> {
    T with(Worker worker) throws BackendException, E;
  }

  /**
   * Lends the most recently used idle worker, or a new one, or else waits for one.
   *
   * <p>A worker can be killed from outside, or die of what earlier work left in it. So if it dies,
   * {@code use} runs once more, in a new process. A deadline or an interrupt is final.
   */
  public <T, E extends Exception> T use(Use<T, E> use)
      throws BackendException, InterruptedException, E {
    Worker first = acquire();
    boolean died = false;
    try {
      return use.with(first);
    } catch (BackendException e) {
      died = DEATHS.contains(e.failure().kind()) && !first.isAlive();
      if (!died) {
        throw e;
      }
      log.info("Trying again on a new worker. {}", e.getMessage());
    } finally {
      if (!died) {
        release(first);
      }
    }
    Worker second = replace(first);
    try {
      return use.with(second);
    } finally {
      release(second);
    }
  }

  /** Makes {@link #use} prefer another idle worker, and says whether there is one. */
  public synchronized boolean rotate() {
    if (idle.size() < 2) {
      return false;
    }
    idle.addLast(idle.pop());
    return true;
  }

  /** What happens while a worker is paused. */
  @FunctionalInterface
  public interface Interlude {
    void run() throws InterruptedException;
  }

  /** Holds a busy worker and the clock of its deadline still during {@code interlude}. */
  public void pause(Worker worker, Deadline deadline, Interlude interlude)
      throws IOException, InterruptedException {
    try (Suspension suspension = new Suspension(worker.pid())) {
      deadline.pause();
      countPaused(1);
      try {
        interlude.run();
      } finally {
        countPaused(-1);
        deadline.resume();
      }
    }
  }

  private synchronized void countPaused(int change) {
    paused += change;
    notifyAll();
  }

  public synchronized boolean hasIdleWorker() {
    return !idle.isEmpty();
  }

  /** Whether the device is a GPU that is busy nearly all the time, with none but these workers. */
  public boolean saturatesGpu() {
    return onGpu()
        && Nvml.sample(launch.device()).map(Nvml.Reading::utilisation).orElse(0.0) >= SATURATED
        && disturbances().otherProcesses() == 0;
  }

  public boolean onGpu() {
    return launch.device().startsWith("gpu-");
  }

  /** Starts the first worker. On a GPU that waits for any timing, which it would slow. */
  public PoolEvent.PoolOffer describe() throws BackendException, InterruptedException {
    try (DeviceLock.Held held = onGpu() ? DeviceLock.of(launch.device()).shared() : () -> {}) {
      return use(Worker::describe);
    }
  }

  /** Fills the pool in the background, at a time when nothing is timed on the device. */
  public void startSpares() {
    startSpares(limit);
  }

  /** The same, until the pool has {@code wanted} workers. */
  public synchronized void startSpares(int wanted) {
    for (int taken = slotsTaken + waitingSpares.size();
        !closed && taken < wanted && hasRoom(taken);
        taken++) {
      Thread spare = new Thread(this::startSpare, "spare-worker");
      spare.setDaemon(true);
      waitingSpares.add(spare);
      spare.start();
    }
  }

  public Launch launch() {
    return launch;
  }

  public int limit() {
    return limit;
  }

  /** How many workers have died or been killed, to be replaced when needed. */
  public long lost() {
    return lost.get();
  }

  public synchronized Set<Long> pids() {
    return workers.stream().map(Worker::pid).collect(Collectors.toSet());
  }

  /** What else uses or slows the device, if it is a GPU. */
  public Disturbances disturbances() {
    return onGpu() ? Nvml.disturbances(launch.device(), pids()) : Disturbances.NONE;
  }

  /** Kills every worker, busy or not. */
  @Override
  public void close() {
    List<Worker> all;
    synchronized (this) {
      closed = true;
      all = List.copyOf(workers);
      waitingSpares.forEach(Thread::interrupt);
      notifyAll();
    }
    all.forEach(Worker::kill);
    all.forEach(Worker::close);
  }

  private Worker acquire() throws BackendException, InterruptedException {
    while (true) {
      Worker worker = idleOrSlot();
      if (worker == null) {
        try {
          return start();
        } catch (BackendException e) {
          if (!makeDo(e)) {
            throw e;
          }
        }
      } else if (worker.answers()) {
        return worker;
      } else {
        release(worker);
      }
    }
  }

  /** A new worker in a dead one's place, or another if the device has no room for one. */
  private Worker replace(Worker dead) throws BackendException, InterruptedException {
    lost.incrementAndGet();
    discard(dead);
    try {
      return start();
    } catch (BackendException e) {
      if (!makeDo(e)) {
        throw e;
      }
      return acquire();
    }
  }

  /** An idle worker, or null once a slot for a new one is taken. */
  private synchronized @Nullable Worker idleOrSlot() throws InterruptedException {
    while (true) {
      if (closed || Thread.interrupted()) {
        throw new InterruptedException();
      }
      if (!idle.isEmpty()) {
        return idle.pop();
      }
      // Spares that wait for the device's lock, which the caller holds, must not keep it waiting.
      if (slotsTaken == paused || hasRoom(slotsTaken)) {
        slotsTaken++;
        return null;
      }
      wait();
    }
  }

  private boolean hasRoom(int taken) {
    return taken < limit && System.nanoTime() - crowdedUntil >= 0;
  }

  private void startSpare() {
    try (DeviceLock.Held held = DeviceLock.of(launch.device()).shared()) {
      synchronized (this) {
        waitingSpares.remove(Thread.currentThread());
        if (closed || slotsTaken >= limit) {
          return;
        }
        slotsTaken++;
      }
      Worker worker = start();
      synchronized (this) {
        idle.addLast(worker);
      }
    } catch (BackendException e) {
      makeDo(e);
    } catch (InterruptedException | MachineException e) {
      log.debug("A spare worker was not started", e);
    } finally {
      synchronized (this) {
        waitingSpares.remove(Thread.currentThread());
        notifyAll();
      }
    }
  }

  /** Starts a worker in a slot that was taken for it, or gives the slot back. */
  private Worker start() throws BackendException, InterruptedException {
    Worker worker = null;
    boolean ready = false;
    int deaths = 0;
    try {
      while (!ready) {
        worker = spawn();
        try {
          worker.awaitReady();
          ready = true;
        } catch (BackendException e) {
          discard(worker);
          // A Ctrl-C can land in the instant before the new process ignores it.
          if (worker.diedOfGroupSignal()) {
            continue;
          }
          if (e.failure().kind() != FailureKind.CRASHED || ++deaths == START_ATTEMPTS) {
            throw e;
          }
          lost.incrementAndGet();
        }
      }
      anyStarted = true;
      return requireNonNull(worker);
    } catch (BackendException e) {
      if (e.failure().kind() == FailureKind.ABANDONED) {
        throw new InterruptedException();
      }
      throw new BackendException(
          FailureKind.MACHINE,
          "Cannot start a worker on %s: %s".formatted(launch.device(), e.getMessage()));
    } finally {
      if (!ready) {
        vacate();
      }
    }
  }

  private Worker spawn() throws BackendException, InterruptedException {
    Worker worker = new Worker(launch, scratch);
    synchronized (this) {
      if (!closed) {
        workers.add(worker);
        return worker;
      }
    }
    worker.close();
    throw new InterruptedException();
  }

  /** Whether there are other workers to rely on after a failed start. */
  private synchronized boolean makeDo(BackendException failedStart) {
    if (slotsTaken == paused) {
      return false;
    }
    // Until one has started, all may fail alike, and then the last one says why.
    log.atLevel(anyStarted ? Level.WARN : Level.DEBUG)
        .log("Going on with fewer workers. {}", failedStart.getMessage());
    crowdedUntil = System.nanoTime() + CROWDED.toNanos();
    return true;
  }

  private void release(Worker worker) {
    if (worker.isAlive()) {
      synchronized (this) {
        idle.push(worker);
        notifyAll();
      }
    } else {
      lost.incrementAndGet();
      discard(worker);
      vacate();
    }
  }

  private void discard(Worker worker) {
    worker.close();
    synchronized (this) {
      workers.remove(worker);
    }
  }

  private synchronized void vacate() {
    slotsTaken--;
    notifyAll();
  }
}
