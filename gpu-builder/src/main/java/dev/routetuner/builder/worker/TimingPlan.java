package dev.routetuner.builder.worker;

import dev.routetuner.core.request.Statistic;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.work.Task;
import java.util.List;

/**
 * How long one loaded engine is warmed up and timed.
 *
 * @param hopelessMs the timing is cut short if not one iteration is faster than this
 */
public record TimingPlan(
    Span warmUp,
    Span timed,
    boolean cudaGraph,
    boolean includeTransfers,
    Statistic rankBy,
    double hopelessMs) {
  /** An iteration that takes longer than this counts for several in a brief timing. */
  private static final double SLOW_MS = 100;

  /** With fewer iterations, the 99th percentile would be just the slowest of them. */
  private static final int TAIL_ITERATIONS = 200;

  /** A GPU's clocks take a while to settle under a full load. */
  private static final double LOADED_WARM_UP_MS = 100;

  private static final double LOADED_MS = 150;
  private static final int LOADED_ITERATIONS = 10;

  /** However many shapes share a span, each gets this long if the whole span has it. */
  private static final double LEAST_SHARE_MS = 25;

  private static final double NEVER = Double.POSITIVE_INFINITY;

  /**
   * A stretch of at least {@code iterations} and {@code ms}, cut short at {@code enoughMs} though
   * never before its first iteration.
   */
  public record Span(int iterations, double ms, double enoughMs) {
    private Span sharedAmong(int shapes) {
      return new Span(iterations, Math.max(ms / shapes, Math.min(ms, LEAST_SHARE_MS)), enoughMs);
    }

    private Span atLeast(int leastIterations, double leastMs) {
      return new Span(Math.max(iterations, leastIterations), Math.max(ms, leastMs), enoughMs);
    }
  }

  /** The timing that a request asks for. */
  public static TimingPlan of(Timing timing) {
    int iterations =
        Math.max(timing.iterations(), timing.rankBy() == Statistic.P99 ? TAIL_ITERATIONS : 1);
    return new TimingPlan(
        new Span(1, timing.warmUpMs(), NEVER),
        new Span(iterations, timing.durationSeconds() * 1000, NEVER),
        timing.cudaGraph(),
        timing.includeTransfers(),
        timing.rankBy(),
        NEVER);
  }

  /** One of a final's many loads. It is brief, since noise comes from loads and not iterations. */
  public static TimingPlan brief(Timing timing) {
    Span timed =
        timing.rankBy() == Statistic.P99
            ? new Span(TAIL_ITERATIONS, 10, NEVER)
            : new Span(5, 10, 5 * SLOW_MS);
    return new TimingPlan(
        new Span(3, 5, 3 * SLOW_MS),
        timed,
        timing.cudaGraph(),
        timing.includeTransfers(),
        timing.rankBy(),
        NEVER);
  }

  /** The same for {@code engines}, but long enough for a steady loop if any runs under a load. */
  public static TimingPlan brief(Timing timing, List<Task.EngineRef> engines) {
    TimingPlan alone = brief(timing);
    if (engines.stream().allMatch(engine -> engine.load() == null)) {
      return alone;
    }
    return alone.with(
        alone.warmUp.atLeast(1, Math.min(LOADED_WARM_UP_MS, timing.warmUpMs())),
        alone.timed.atLeast(
            LOADED_ITERATIONS, Math.min(LOADED_MS, timing.durationSeconds() * 1000)));
  }

  /** The plan for each shape of a mix, which has its share of the time and all the iterations. */
  public TimingPlan sharedAmong(int shapes) {
    return with(warmUp.sharedAmong(shapes), timed.sharedAmong(shapes));
  }

  private TimingPlan with(Span otherWarmUp, Span otherTimed) {
    return new TimingPlan(otherWarmUp, otherTimed, cudaGraph, includeTransfers, rankBy, hopelessMs);
  }

  public TimingPlan withTransfers() {
    return new TimingPlan(warmUp, timed, cudaGraph, true, rankBy, hopelessMs);
  }

  public TimingPlan withoutCudaGraph() {
    return new TimingPlan(warmUp, timed, false, includeTransfers, rankBy, hopelessMs);
  }

  public TimingPlan givingUpAbove(double ms) {
    return new TimingPlan(warmUp, timed, cudaGraph, includeTransfers, rankBy, ms);
  }
}
