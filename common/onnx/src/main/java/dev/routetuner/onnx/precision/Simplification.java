package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.ConvolveIn2d;
import dev.routetuner.onnx.rewrite.GatherFirst;
import dev.routetuner.onnx.rewrite.PadWidth;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.SimplifyMasks;
import dev.routetuner.onnx.rewrite.TrimRows;
import java.nio.file.Path;
import java.util.function.Predicate;

/** The exact rewrites that {@code -precision:simplify} turns on. */
final class Simplification {
  private Simplification() {}

  /** {@code free} says which nodes may be replaced, and {@code folder} takes new weights. */
  static Pass of(
      PrecisionChoice choice,
      Target target,
      Predicate<Node> free,
      WeightReader weights,
      Path folder) {
    // The padding must see a LogSoftmax before that is taken apart.
    Pass pad = target == Target.CPU ? graph -> false : new PadWidth(weights, folder);
    // An attention in 8 bits has the ranges of its keys as they were.
    Pass keys = choice.attention() ? graph -> false : new ShrinkKeyBias(weights);
    Pass all = around(pad, free).and(keys);
    return choice.convolvesIn2d(target) ? all.and(new ConvolveIn2d()) : all;
  }

  /** Whether any of them applies to a graph, which this may change. No weights are read. */
  static boolean suits(Graph graph) {
    return graph.nodes().stream().anyMatch(PadWidth::suits)
        || around(new ConvolveIn2d(), node -> true).apply(graph)
        || ShrinkKeyBias.suits(graph);
  }

  private static Pass around(Pass middle, Predicate<Node> free) {
    return new SimplifyMasks().and(new TrimRows()).and(middle).and(new GatherFirst(free));
  }
}
