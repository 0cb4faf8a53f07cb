package dev.routetuner.common.work;

/** How a timing ended. */
public sealed interface TimingOutcome permits Latency, Failure {}
