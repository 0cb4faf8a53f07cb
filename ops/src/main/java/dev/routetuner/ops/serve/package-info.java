/** The command that keeps the services running, and what it answers over HTTP. */
@NullMarked
package dev.routetuner.ops.serve;

import org.jspecify.annotations.NullMarked;
