/** Knobs, routes, and the expressions that stand for sets of routes. */
@NullMarked
package dev.routetuner.common.route;

import org.jspecify.annotations.NullMarked;
