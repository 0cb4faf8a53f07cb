/** Worker processes, which keep native code and its crashes away from the service. */
@NullMarked
package dev.routetuner.builder.worker;

import org.jspecify.annotations.NullMarked;
