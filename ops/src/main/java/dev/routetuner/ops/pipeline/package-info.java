/** Puts the broker, the registry and the services together in this process. */
@NullMarked
package dev.routetuner.ops.pipeline;

import org.jspecify.annotations.NullMarked;
