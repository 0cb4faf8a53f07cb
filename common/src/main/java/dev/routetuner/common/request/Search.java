package dev.routetuner.common.request;

import org.jspecify.annotations.Nullable;

/**
 * Which routes to try.
 *
 * @param expression empty for the default route alone
 * @param minGain the smallest gain that counts as an improvement: 0.01 is 1%
 * @param fingerprints whether engines with equal fingerprints share one timing
 */
public record Search(
    String mode,
    String expression,
    @Nullable Integer timeOutSeconds,
    double minGain,
    boolean fingerprints) {}
