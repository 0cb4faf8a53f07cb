package dev.routetuner.builder.worker;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.trial.Latency;
import java.util.Arrays;
import java.util.function.LongSupplier;

/**
 * Counts what the streams of a closed loop finish in one window of wall time, which opens after the
 * warm-up. An inference that crosses an end of the window counts for its part inside, so that
 * streams which finish in step give no more and no less than others.
 */
final class LoadMeter {
  /** Unless the plan asks for fewer in all, each stream finishes this many in the window. */
  private static final int STEADY_ITERATIONS = 10;

  private enum Phase {
    WARMING,
    OPEN,
    CLOSED
  }

  private final TimingPlan plan;
  private final LongSupplier nanoClock;
  private final Times times = new Times();
  private final long[] lastFinish;
  private final int[] finishedInPhase;
  private Phase phase = Phase.WARMING;

  /** When the warm-up began, and later when the window opened. */
  private long start;

  private long end;
  private int warmUps;
  private double inferences;
  private boolean abandoned;

  LoadMeter(TimingPlan plan, int streams, LongSupplier nanoClock) {
    this.plan = plan;
    this.nanoClock = nanoClock;
    start = nanoClock.getAsLong();
    lastFinish = new long[streams];
    finishedInPhase = new int[streams];
    Arrays.fill(lastFinish, start);
  }

  /** Notes an inference that has just finished, and says whether its stream is to go on. */
  synchronized boolean finished(int stream, double ms) {
    long now = nanoClock.getAsLong();
    long began = lastFinish[stream];
    lastFinish[stream] = now;
    finishedInPhase[stream]++;
    if (phase == Phase.WARMING) {
      if (isOver(plan.warmUp(), ++warmUps, 1, now)) {
        phase = Phase.OPEN;
        start = now;
        Arrays.fill(finishedInPhase, 0);
      }
      return !abandoned;
    }
    if (phase == Phase.OPEN) {
      times.add(ms);
      end = now;
      int each = Math.min(STEADY_ITERATIONS, plan.timed().iterations());
      if (now > start && isOver(plan.timed(), times.count(), each, now)) {
        phase = Phase.CLOSED;
      }
    }
    long inside = Math.min(now, end) - Math.max(began, start);
    if (inside >= 0) {
      inferences += now == began ? 1 : (double) inside / (now - began);
    }
    // The load stays on until every stream has crossed the end.
    return !abandoned && (phase == Phase.OPEN || slowestFinish() < end);
  }

  /** Ends the loop, since a stream has failed. */
  synchronized void abandon() {
    abandoned = true;
  }

  /** Since when the slowest stream has finished nothing. */
  synchronized long slowestFinish() {
    return Arrays.stream(lastFinish).min().orElseThrow();
  }

  /** The timing of a loop that has ended, whose inferences had {@code rows} samples each. */
  synchronized Latency result(Load load, long rows, boolean cudaGraph) {
    double msForEach = (end - start) / 1e6 / inferences;
    return times
        .summary(warmUps, cudaGraph, plan.rankBy())
        .under(load, rows, times.count() * msForEach);
  }

  private boolean isOver(TimingPlan.Span span, int inAll, int forEachStream, long now) {
    double ms = (now - start) / 1e6;
    boolean planned = inAll >= span.iterations() && ms >= span.ms();
    if (!planned && ms < span.enoughMs()) {
      return false;
    }
    int fewest = Arrays.stream(finishedInPhase).min().orElseThrow();
    return fewest > 0 && (fewest >= forEachStream || ms >= span.enoughMs());
  }
}
