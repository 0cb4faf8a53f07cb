/** The commands that look at jobs that exist: status, cancel and replay. */
@NullMarked
package dev.routetuner.ops.jobs;

import org.jspecify.annotations.NullMarked;
