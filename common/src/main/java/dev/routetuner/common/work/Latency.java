package dev.routetuner.common.work;

import dev.routetuner.common.request.Statistic;

/** The times of one loaded engine's iterations. */
public record Latency(
    double meanMs,
    double medianMs,
    double p99Ms,
    int warmUpIterations,
    int iterations,
    boolean cudaGraph,
    Statistic rankedBy)
    implements TimingOutcome {
  public Latency(
      double meanMs,
      double medianMs,
      double p99Ms,
      int warmUpIterations,
      int iterations,
      boolean cudaGraph) {
    this(meanMs, medianMs, p99Ms, warmUpIterations, iterations, cudaGraph, Statistic.MEDIAN);
  }

  /** The figure by which the job ranks engines. */
  public double ms() {
    return rankedBy == Statistic.P99 ? p99Ms : medianMs;
  }
}
