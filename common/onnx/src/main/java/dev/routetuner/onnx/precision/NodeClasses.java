package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.rewrite.Pattern.any;
import static dev.routetuner.onnx.rewrite.Pattern.node;

import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Pattern;
import dev.routetuner.onnx.rewrite.SpelledOutNorm;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Says which precision knob governs each node. */
final class NodeClasses {
  private static final Pattern EXPONENTIAL =
      node("Exp", node("Sub", any(), node("ReduceMax")).or(any()));

  /** exp(x) / sum(exp(x)), perhaps after taking away the maximum. */
  private static final Pattern SOFTMAX = node("Div", EXPONENTIAL, node("ReduceSum", EXPONENTIAL));

  private NodeClasses() {}

  /** The fp32 nodes that have a class, in the order that {@code -precision:except} counts. */
  static Map<Node, PrecisionClass> of(Graph graph, Set<Node> fp32Only) {
    Map<Node, PrecisionClass> byNeighbours = byNeighbours(graph);
    Map<Node, PrecisionClass> classes = new LinkedHashMap<>();
    for (Node node : graph.nodes()) {
      if (!fp32Only.contains(node) && Operator.isFloat(node)) {
        Operator.of(node)
            .map(Operator::group)
            .ifPresent(group -> classes.put(node, byNeighbours.getOrDefault(node, group)));
      }
    }
    return classes;
  }

  /** The nodes whose class follows from their neighbours, not from their operator. */
  static Map<Node, PrecisionClass> byNeighbours(Graph graph) {
    Map<Node, PrecisionClass> classes = new HashMap<>();
    BiConsumer<List<Node>, PrecisionClass> put =
        (nodes, group) -> nodes.forEach(node -> classes.put(node, group));
    for (Node node : graph.nodes()) {
      switch (node.type()) {
        case "MatMul" -> put.accept(followers(node), PrecisionClass.MATMUL);
        case "Conv", "ConvTranspose" -> put.accept(followers(node), PrecisionClass.CONV);
        case "Sqrt" -> put.accept(SpelledOutNorm.around(node), PrecisionClass.NORM);
        case "Div" ->
            SOFTMAX
                .match(node.output(0))
                .ifPresent(match -> put.accept(match.nodes(), PrecisionClass.SOFTMAX));
        default -> {}
      }
      if (!node.is("LogSoftmax") && node.origin().type().equals("LogSoftmax")) {
        classes.put(node, PrecisionClass.SOFTMAX);
      } else if (node.is("MatMul", "Add") && node.origin().type().equals("Conv")) {
        classes.put(node, PrecisionClass.CONV);
      }
    }
    return classes;
  }

  /** The bias that follows a product, and the batch normalisation that follows a convolution. */
  static List<Node> followers(Node product) {
    Optional<Node> bias = product.onlyReaderWithConstant("Add");
    Optional<Node> norm =
        product.is("MatMul")
            ? Optional.empty()
            : bias.orElse(product).onlyReader("BatchNormalization");
    return Stream.concat(bias.stream(), norm.stream()).toList();
  }
}
