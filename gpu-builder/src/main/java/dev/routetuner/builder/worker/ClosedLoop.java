package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.trial.Latency;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Times an engine under load: each stream has a thread, which runs one inference after another. */
final class ClosedLoop {
  private static final long LOOK_MS = 100;

  private final List<Backend.Stopwatch> streams;
  private final LoadMeter meter;
  private final CountDownLatch running;
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  ClosedLoop(List<Backend.Stopwatch> streams, TimingPlan plan) {
    this.streams = streams;
    meter = new LoadMeter(plan, streams.size(), System::nanoTime);
    running = new CountDownLatch(streams.size());
  }

  /**
   * Runs the loop once. No stream is in use when it returns, or throws what a stream threw.
   *
   * @param progress is called now and then, but not while any stream hangs
   */
  Latency run(Load load, long rows, Runnable progress)
      throws BackendException, InterruptedException {
    for (int i = 0; i < streams.size(); i++) {
      int stream = i;
      new Thread(() -> drive(stream), "stream-" + stream).start();
    }
    long seen = meter.slowestFinish();
    while (!running.await(LOOK_MS, TimeUnit.MILLISECONDS)) {
      if (meter.slowestFinish() != seen) {
        seen = meter.slowestFinish();
        progress.run();
      }
    }
    Throwable thrown = failure.get();
    if (thrown instanceof BackendException reported) {
      throw reported;
    }
    if (thrown instanceof Error error) {
      throw error;
    }
    if (thrown != null) {
      throw (RuntimeException) thrown;
    }
    return meter.result(load, rows, streams.stream().allMatch(Backend.Stopwatch::cudaGraph));
  }

  private void drive(int stream) {
    try {
      double ms;
      do {
        ms = Times.checked(streams.get(stream).time(1), 1)[0];
      } while (meter.finished(stream, ms));
    } catch (BackendException | RuntimeException | Error e) {
      failure.compareAndSet(null, e);
      meter.abandon();
    } finally {
      running.countDown();
    }
  }
}
