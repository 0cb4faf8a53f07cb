package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.Prune;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Rewrites one-dimensional convolutions of the main graph as matrix products. */
public enum ConvolveByProducts {
  /**
   * TensorRT changes a tensor's layout before and after each such convolution, which can take as
   * long as the convolution.
   */
  SHORT,

  /** TensorRT's kernels for these reach a twentieth of a matrix product's speed. */
  GROUPED;

  /** No weights are read. */
  public boolean suits(Graph graph) {
    return !find(graph, node -> true).isEmpty();
  }

  /**
   * {@code free} says which nodes may be replaced, {@code fp32} takes the new ones that must stay
   * in fp32, and {@code folder} takes new weights.
   */
  public Pass pass(Predicate<Node> free, Consumer<Node> fp32, WeightReader weights, Path folder) {
    return graph -> {
      Map<Node, Products> found = find(graph, free);
      if (found.isEmpty()) {
        return false;
      }
      ChannelsLast layout = new ChannelsLast();
      for (Node node : graph.main().nodes()) {
        Products products = found.get(node);
        if (products != null) {
          Value input = layout.of(node.input(0), node);
          Formula formula = new Formula(node, new ScratchWeights(folder));
          List<Node> replaced = products.replaced();
          ChannelsLast.restore(
              replaced.get(replaced.size() - 1), products.write(input, formula, weights, fp32));
        }
        layout.visit(node);
      }
      new Prune().apply(graph);
      return true;
    };
  }

  private Map<Node, Products> find(Graph graph, Predicate<Node> free) {
    Map<Node, Products> found = new HashMap<>();
    for (Node node : graph.main().nodes()) {
      Conv1d.of(node)
          .flatMap(this::products)
          .filter(products -> products.replaced().stream().allMatch(free))
          .ifPresent(products -> found.put(node, products));
    }
    return found;
  }

  private Optional<Products> products(Conv1d conv) {
    return switch (this) {
      case SHORT -> FilterBank.of(conv).or(() -> TapProducts.of(conv));
      case GROUPED -> GroupProducts.of(conv);
    };
  }
}
