package dev.routetuner.common.work;

/** Work that gave nothing, with the cause. */
public record Failure(FailureKind kind, String message) implements BuildOutcome, TimingOutcome {}
