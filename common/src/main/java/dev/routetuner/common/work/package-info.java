/** The work that builders take, and what comes of it. */
@NullMarked
package dev.routetuner.common.work;

import org.jspecify.annotations.NullMarked;
