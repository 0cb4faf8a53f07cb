package dev.routetuner.common.work;

/** The times of one loaded engine's iterations. */
public record Latency(
    double meanMs,
    double medianMs,
    double p99Ms,
    int warmUpIterations,
    int iterations,
    boolean cudaGraph)
    implements TimingOutcome {}
