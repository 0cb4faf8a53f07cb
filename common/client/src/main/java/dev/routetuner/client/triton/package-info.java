/** Hands a job's winner to the Triton Inference Server. */
@NullMarked
package dev.routetuner.client.triton;

import org.jspecify.annotations.NullMarked;
