/** Checks a request's model, tensors and shapes, and fills in what it leaves open. */
@NullMarked
package dev.routetuner.expander.workload;

import org.jspecify.annotations.NullMarked;
