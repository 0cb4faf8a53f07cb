/** The TensorRT back end: finding the library, and building, running and timing its engines. */
@NullMarked
package dev.routetuner.builder.tensorrt;

import org.jspecify.annotations.NullMarked;
