/** The command line's entry point. */
@NullMarked
package dev.routetuner.ops;

import org.jspecify.annotations.NullMarked;
