package dev.routetuner.builder.worker;

import dev.routetuner.common.request.Timing;

/** How long one loaded engine is warmed up and timed. */
public record TimingPlan(Span warmUp, Span timed, boolean cudaGraph, boolean includeTransfers) {
  /** An iteration that takes longer than this counts for several in a brief timing. */
  private static final double SLOW_MS = 100;

  /**
   * A stretch of at least {@code iterations} and {@code ms}, cut short at {@code enoughMs} though
   * never before its first iteration.
   */
  public record Span(int iterations, double ms, double enoughMs) {}

  /** The timing that a request asks for. */
  public static TimingPlan of(Timing timing) {
    return new TimingPlan(
        new Span(1, timing.warmUpMs(), Double.POSITIVE_INFINITY),
        new Span(timing.iterations(), timing.durationSeconds() * 1000, Double.POSITIVE_INFINITY),
        timing.cudaGraph(),
        timing.includeTransfers());
  }

  /** One of a final's many loads. It is brief, since noise comes from loads and not iterations. */
  public static TimingPlan brief(Timing timing) {
    return new TimingPlan(
        new Span(3, 5, 3 * SLOW_MS),
        new Span(5, 10, 5 * SLOW_MS),
        timing.cudaGraph(),
        timing.includeTransfers());
  }

  public TimingPlan withoutCudaGraph() {
    return new TimingPlan(warmUp, timed, false, includeTransfers);
  }
}
