package dev.routetuner.onnx.rewrite;

import dev.routetuner.onnx.ir.Graph;

/** One step in the rewriting of a model. */
@FunctionalInterface
public interface Pass {
  /** Changes {@code graph} in place, and says whether anything changed. */
  boolean apply(Graph graph);

  /** This pass and then {@code next}, whatever this one finds. */
  default Pass and(Pass next) {
    return graph -> {
      boolean changed = apply(graph);
      return next.apply(graph) || changed;
    };
  }
}
