package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A gap in a chain of int8 convolutions costs more than 16 bits from there to one end of the chain
 * do. A residual block is never cut, since its shortcut would be rounded all the same.
 */
final class ChainEnds {
  private final List<Node> nodes;

  ChainEnds(Graph graph) {
    nodes = graph.nodes();
  }

  /** The convolutions that must leave int8 with this one, of those that are {@code quantised}. */
  List<Node> toNearerEnd(Node convolution, Predicate<Node> quantised) {
    Predicate<Node> counts = quantised.and(node -> node.is("Conv", "ConvTranspose"));
    Optional<Node> join = endOfBranch(convolution);
    List<Node> head =
        leadingTo(join.orElse(convolution).output(0)).stream().filter(counts).toList();
    List<Node> tail =
        following(join.isPresent() ? startOfBranch(convolution.input(0)) : convolution.output(0))
            .stream()
            .filter(counts)
            .toList();
    return tail.size() < head.size() ? tail : head;
  }

  private List<Node> leadingTo(Value end) {
    Set<Value> needed = new HashSet<>(Set.of(end));
    List<Node> backwards = new ArrayList<>(nodes);
    Collections.reverse(backwards);
    List<Node> found = new ArrayList<>();
    for (Node node : backwards) {
      if (node.outputs().stream().anyMatch(needed::contains)) {
        needed.addAll(node.reads());
        found.add(node);
      }
    }
    return found;
  }

  private List<Node> following(Value start) {
    Set<Value> reached = new HashSet<>(Set.of(start));
    List<Node> found = new ArrayList<>();
    for (Node node : nodes) {
      if (node.reads().stream().anyMatch(reached::contains)) {
        node.outputs().stream().filter(Value::isPresent).forEach(reached::add);
        found.add(node);
      }
    }
    return found;
  }

  /** The Add in which a residual branch ends, if the node is on one. */
  private static Optional<Node> endOfBranch(Node node) {
    return node.is("Add") && node.inputs().stream().noneMatch(Value::isFixed)
        ? Optional.of(node)
        : node.output(0).onlyReader().flatMap(ChainEnds::endOfBranch);
  }

  /** The value from which the branch with this one and its shortcut part. */
  private static Value startOfBranch(Value value) {
    return value
        .producer()
        .filter(unused -> value.onlyReader().isPresent())
        .flatMap(
            node ->
                node.inputs().stream()
                    .filter(input -> input.isPresent() && !input.isFixed())
                    .findFirst())
        .map(ChainEnds::startOfBranch)
        .orElse(value);
  }
}
