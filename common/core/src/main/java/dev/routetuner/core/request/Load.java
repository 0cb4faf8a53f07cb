package dev.routetuner.core.request;

import org.jspecify.annotations.Nullable;

/**
 * A closed loop in which each stream has one inference in flight.
 *
 * @param batch the first dimension of the batched inputs; null for the timed shapes as they are
 * @param byThroughput whether the engine is ranked by its throughput, and not by its latency
 */
public record Load(int streams, @Nullable Integer batch, boolean byThroughput) {}
