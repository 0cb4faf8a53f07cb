package dev.routetuner.core.trial;

import dev.routetuner.core.request.Load;

/**
 * One timing of the search of streams and batch sizes.
 *
 * @param confirms whether it tests the bound on the p99 with fresh inferences
 */
public record UnderLoad(Trial trial, Load load, boolean confirms) {}
