/** Which routes a job tries, and whether it may: pure functions that build nothing. */
@NullMarked
package dev.routetuner.expander.search;

import org.jspecify.annotations.NullMarked;
