/**
 * What a worker process asks of an inference library, and what it takes to start such a process.
 */
@NullMarked
package dev.routetuner.builder.backend;

import org.jspecify.annotations.NullMarked;
