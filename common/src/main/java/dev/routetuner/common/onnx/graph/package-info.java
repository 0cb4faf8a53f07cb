/** A model's nodes and values with their types, for work that must understand the graph. */
@NullMarked
package dev.routetuner.common.onnx.graph;

import org.jspecify.annotations.NullMarked;
