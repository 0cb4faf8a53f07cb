package dev.routetuner.platform.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A lock on one device for all threads, processes and users of a host. Builds and validations share
 * it; a measurement holds it alone, and while one waits no new sharer is let in. A process that
 * dies lets go of it.
 *
 * <p>It is not reentrant: a holder that asks again can wait for ever.
 */
public final class DeviceLock {
  private static final Logger LOG = LoggerFactory.getLogger(DeviceLock.class);

  /** The name of the host's processors. */
  public static final String CPU = "cpu";

  /** The system property that names another folder for the lock files. */
  public static final String FOLDER_PROPERTY = "routetuner.lockFolder";

  /**
   * Waiting polls, because a blocking file lock closes its channel when interrupted, and that drops
   * the locks of every other thread in the process.
   */
  private static final long POLL_MS = 10;

  /** The operating system knows only processes, so the threads of one must share an instance. */
  private static final Map<Path, DeviceLock> LOCKS = new ConcurrentHashMap<>();

  private final LockFile file;
  private final LongWait longWait;

  /** The threads that wait to be alone, in order of arrival. */
  private final Deque<Thread> queue = new ArrayDeque<>();

  private int holders;

  /** The holders whose work can be paused. */
  private final Set<Held> pausable = new HashSet<>();

  private boolean alone;

  private DeviceLock(Path path) {
    file = new LockFile(path);
    longWait =
        new LongWait(
            System::nanoTime,
            () -> LOG.warn("Waiting for another routetuner process, which holds {}.", path));
  }

  /** A hold on the lock. Any thread may close it, and closing it again does nothing. */
  public interface Held extends AutoCloseable {
    @Override
    void close();
  }

  /** The lock of the device with this name, such as {@link #CPU} or a GPU's UUID. */
  public static DeviceLock of(String device) {
    Path path = folder().resolve(URLEncoder.encode(device, UTF_8) + ".lock");
    return LOCKS.computeIfAbsent(path.toAbsolutePath().normalize(), DeviceLock::new);
  }

  /** Not {@code java.io.tmpdir} where there is a /tmp, since that differs from user to user. */
  private static Path folder() {
    String chosen = System.getProperty(FOLDER_PROPERTY);
    if (chosen != null) {
      return Path.of(chosen);
    }
    Path tmp = Path.of("/tmp");
    return (Files.isDirectory(tmp) ? tmp : Path.of(System.getProperty("java.io.tmpdir")))
        .resolve("routetuner-locks");
  }

  /** Waits until nobody holds the device alone or waits to. */
  public synchronized Held shared() throws InterruptedException {
    throwIfInterrupted();
    try {
      while (alone || !queue.isEmpty() || !file.tryShare()) {
        noteWait();
        wait(POLL_MS);
      }
      return hold();
    } finally {
      settle();
    }
  }

  /** Waits until nobody else holds the device. */
  public synchronized Held exclusive() throws InterruptedException {
    throwIfInterrupted();
    Thread self = Thread.currentThread();
    queue.add(self);
    try {
      while (!(file.tryClaim() && holders == 0 && self.equals(queue.peek()) && file.tryOwn())) {
        noteWait();
        wait(POLL_MS);
      }
      alone = true;
      return hold();
    } finally {
      queue.remove(self);
      settle();
    }
  }

  /** Whether a thread of this process waits to have the device alone. */
  public synchronized boolean isWantedHere() {
    return !queue.isEmpty();
  }

  /** Says whether the work under a hold that is still open can be paused. At first it cannot. */
  public synchronized void setPausable(Held held, boolean canPause) {
    if (canPause) {
      pausable.add(held);
    } else {
      pausable.remove(held);
    }
    updateFile();
  }

  /**
   * Whether somebody waits to have the device alone, and would get it if all who can pause did.
   * Pausing any earlier would leave the device idle while one holder finishes.
   */
  public synchronized boolean awaitsPause() {
    try {
      return pausable.size() == holders && (isWantedHere() || file.isClaimed()) && !file.isBusy();
    } finally {
      updateFile();
    }
  }

  /** With no holder in this process, the wait is for another one. */
  private void noteWait() {
    if (holders == 0) {
      longWait.goesOn();
    }
  }

  private Held hold() {
    holders++;
    return new Held() {
      private final AtomicBoolean open = new AtomicBoolean(true);

      @Override
      public void close() {
        if (open.getAndSet(false)) {
          release(this);
        }
      }
    };
  }

  private synchronized void release(Held held) {
    pausable.remove(held);
    holders--;
    alone = false;
    settle();
  }

  /** Gives back to other processes what no thread of this one needs any more. */
  private void settle() {
    longWait.ended();
    notifyAll();
    updateFile();
  }

  private void updateFile() {
    file.showBusy(holders > pausable.size());
    file.keepOnly(holders > 0, !queue.isEmpty());
  }

  private static void throwIfInterrupted() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }
}
