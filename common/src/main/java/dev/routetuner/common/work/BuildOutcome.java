package dev.routetuner.common.work;

/** How a build ended. */
public sealed interface BuildOutcome permits Built, Failure {}
