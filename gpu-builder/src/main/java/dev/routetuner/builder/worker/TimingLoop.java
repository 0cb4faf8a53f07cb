package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.trial.Latency;
import java.util.function.LongSupplier;

/** Warms up and times one loaded engine, in batches and in bounded memory. */
final class TimingLoop {
  private static final double BATCH_MS = 100;
  private static final int BATCH_ITERATIONS = 1000;

  /** An engine this many times slower than a hopeless one need not even finish its iterations. */
  private static final double FAR_BEHIND = 3;

  private static final double FAR_BEHIND_MS = 250;

  private final Backend.Stopwatch stopwatch;
  private final LongSupplier nanoClock;
  private final Runnable afterBatch;

  /** The wall-clock time of an iteration in the last batch, which sizes the next one. */
  private double paceMs = Double.POSITIVE_INFINITY;

  TimingLoop(Backend.Stopwatch stopwatch, LongSupplier nanoClock, Runnable afterBatch) {
    this.stopwatch = stopwatch;
    this.nanoClock = nanoClock;
    this.afterBatch = afterBatch;
  }

  Latency run(TimingPlan plan) throws BackendException {
    int warmUps = run(plan.warmUp(), Double.POSITIVE_INFINITY).count();
    return run(plan.timed(), plan.hopelessMs())
        .summary(warmUps, stopwatch.cudaGraph(), plan.rankBy());
  }

  private Times run(TimingPlan.Span span, double hopelessMs) throws BackendException {
    Times times = new Times();
    long start = nanoClock.getAsLong();
    double elapsedMs = 0;
    do {
      double wanted =
          Math.max(span.iterations() - times.count(), Math.ceil((span.ms() - elapsedMs) / paceMs));
      double room =
          Math.min(
              Math.min(BATCH_ITERATIONS, Integer.MAX_VALUE - times.count()), BATCH_MS / paceMs);
      int batch = (int) Math.max(1, Math.min(wanted, room));
      long before = nanoClock.getAsLong();
      double[] measured = stopwatch.time(batch);
      long after = nanoClock.getAsLong();
      for (double ms : Times.checked(measured, batch)) {
        times.add(ms);
      }
      paceMs = Math.max(1, after - before) / 1e6 / batch;
      elapsedMs = (after - start) / 1e6;
      afterBatch.run();
    } while ((times.count() < span.iterations()
            || (elapsedMs < span.ms() && times.fastest() <= hopelessMs))
        && (elapsedMs < FAR_BEHIND_MS || times.fastest() <= FAR_BEHIND * hopelessMs)
        && elapsedMs < span.enoughMs()
        && times.count() < Integer.MAX_VALUE);
    return times;
  }
}
