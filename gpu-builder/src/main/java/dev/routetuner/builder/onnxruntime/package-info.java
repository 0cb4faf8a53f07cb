/** The ONNX Runtime back end, which tunes for the CPU and computes references. */
@NullMarked
package dev.routetuner.builder.onnxruntime;

import org.jspecify.annotations.NullMarked;
