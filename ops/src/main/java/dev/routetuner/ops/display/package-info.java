/** What the terminal shows. */
@NullMarked
package dev.routetuner.ops.display;

import org.jspecify.annotations.NullMarked;
