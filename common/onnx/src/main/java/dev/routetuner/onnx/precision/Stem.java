package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The first layers with weights on a model's float inputs, and what comes before them. In 16 bits
 * they round the inputs themselves, which can lose what no later layer gets back, such as the quiet
 * bands of a sound.
 */
final class Stem {
  private Stem() {}

  /** Empty if no layer with weights reads a float input, as in a language model. */
  static Set<Node> of(Graph graph) {
    Set<Value> raw = new HashSet<>();
    Set<Node> stem = new HashSet<>();
    boolean anyLayer = false;
    for (Node node : graph.main().nodes()) {
      List<Value> varying =
          node.inputs().stream().filter(input -> input.isFloat() && !input.isFixed()).toList();
      if (varying.isEmpty()
          || !varying.stream().allMatch(each -> each.isGiven() || raw.contains(each))) {
        continue;
      }
      stem.add(node);
      if (node.is("Conv", "ConvTranspose", "MatMul", "Gemm") && varying.size() == 1) {
        stem.addAll(NodeClasses.followers(node));
        anyLayer = true;
      } else {
        raw.addAll(node.outputs());
      }
    }
    return anyLayer ? stem : Set.of();
  }
}
