/** Rewrites one-dimensional convolutions as matrix products. */
@NullMarked
package dev.routetuner.onnx.sequence;

import org.jspecify.annotations.NullMarked;
