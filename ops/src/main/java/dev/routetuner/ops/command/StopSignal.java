package dev.routetuner.ops.command;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Turns Ctrl-C and SIGTERM into a request to stop, and holds the exit back until it is closed. */
public final class StopSignal implements AutoCloseable {
  private final CountDownLatch raised = new CountDownLatch(1);
  private final CountDownLatch closed = new CountDownLatch(1);
  private final Thread hook;

  /** The process ends at most {@code patience} after a signal. */
  public StopSignal(Duration patience) {
    hook =
        new Thread(
            () -> {
              raised.countDown();
              waitFor(closed, patience);
            },
            "stop-signal");
    Runtime.getRuntime().addShutdownHook(hook);
  }

  public boolean raised() {
    return raised.getCount() == 0;
  }

  /** Waits for a signal, and says whether it came. */
  public boolean raisedWithin(Duration time) {
    return waitFor(raised, time);
  }

  @Override
  public void close() {
    System.out.flush();
    closed.countDown();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException exiting) {
      // The signal decides the exit code, so this thread must not reach an exit of its own.
      waitFor(new CountDownLatch(1), Duration.ofMinutes(1));
    }
  }

  private static boolean waitFor(CountDownLatch latch, Duration time) {
    try {
      return latch.await(time.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return true;
    }
  }
}
