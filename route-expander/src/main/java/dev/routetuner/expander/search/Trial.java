package dev.routetuner.expander.search;

import dev.routetuner.common.route.Route;
import org.jspecify.annotations.Nullable;

/**
 * What became of a route.
 *
 * @param ms its time; null if it failed or was inaccurate
 */
public record Trial(Route route, @Nullable Double ms) {}
