package dev.routetuner.onnx.rewrite;

import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Where a model takes only the first or the last row of a tensor, as a ViT takes its class token,
 * the layers before that treat each row alone compute only that row.
 */
public final class TrimRows implements Pass {
  private static final Set<String> ELEMENTWISE =
      Operator.words(
          """
          Add Sub Mul Div Pow Min Max Neg Abs Sqrt Reciprocal Exp Log Erf Tanh Sigmoid Relu LeakyRelu
          Gelu HardSigmoid HardSwish Softplus Clip Cast Identity""");

  /**
   * The one row that a node takes.
   *
   * @param axis counted from the end, so that it holds for operands that are broadcast
   * @param index 0 or -1, which a tensor that is broadcast along the axis has too
   */
  private record Row(long axis, long index) {}

  @Override
  public boolean apply(Graph graph) {
    boolean changed = false;
    for (Node node : graph.nodes()) {
      Row row = graph.opset() < Slices.OPSET ? null : takenBy(node).orElse(null);
      changed |= row != null && trim(node, row);
    }
    return changed;
  }

  private static Optional<Row> takenBy(Node node) {
    int rank = node.input(0).rank();
    List<Long> first = node.input(1).longs().orElse(List.of());
    List<Long> axes = List.of();
    if (first.size() != 1 || (first.get(0) != 0 && first.get(0) != -1)) {
      return Optional.empty();
    } else if (node.is("Gather")) {
      axes = List.of(node.integer("axis", 0));
    } else if (node.is("Slice") && takesOne(node, first.get(0))) {
      axes = node.input(3).longs().orElse(List.of());
    }
    return axes.stream()
        .filter(axis -> rank > 0)
        .map(axis -> new Row(axis < 0 ? axis : axis - rank, first.get(0)))
        .filter(row -> row.axis() < -1)
        .findFirst();
  }

  private static boolean takesOne(Node slice, long start) {
    long end = slice.input(2).longs().flatMap(one -> one.stream().findFirst()).orElse(0L);
    return (start == 0 ? end == 1 : end >= Integer.MAX_VALUE)
        && (!slice.input(4).isPresent() || slice.input(4).longs().equals(Optional.of(List.of(1L))));
  }

  private static boolean trim(Node taker, Row row) {
    List<Node> region = region(taker, row);
    if (region.stream().noneMatch(node -> node.is("MatMul"))) {
      return false;
    }
    Map<Value, Value> trimmed = new HashMap<>();
    for (Node node : region) {
      for (int slot = 0; slot < node.inputs().size(); slot++) {
        if (hasRows(node, slot, row)) {
          node.setInput(
              slot, trimmed.computeIfAbsent(node.input(slot), whole -> cut(whole, row, node)));
        }
      }
      trimmed.put(node.output(0), node.output(0));
      node.body().forgetShape(node.output(0));
    }
    return true;
  }

  /** The nodes, in order, of whose results nothing needs more than that row. */
  private static List<Node> region(Node taker, Row row) {
    Set<Node> inside = new HashSet<>(Set.of(taker));
    List<Node> backwards = taker.body().nodes();
    Collections.reverse(backwards);
    Deque<Node> region = new ArrayDeque<>();
    for (Node node : backwards) {
      Value result = node.output(0);
      if (!result.users().isEmpty()
          && inside.containsAll(result.users())
          && result.rank() >= -row.axis()
          && !result.isOutput()
          && !result.isFixed()
          && treatsRowsAlone(node)) {
        inside.add(node);
        region.addFirst(node);
      }
    }
    return List.copyOf(region);
  }

  /** Whether a node mixes elements along the last axis at most. */
  public static boolean treatsRowsAlone(Node node) {
    return node.outputs().size() == 1
        && node.inputs().stream().allMatch(input -> !input.isPresent() || input.rank() >= 0)
        && switch (node.type()) {
          case "MatMul" -> node.input(1).isFixed() && node.input(1).rank() == 2;
          case "LayerNormalization" -> node.input(0).isLastAxis(node.integer("axis", -1));
          case "ReduceMean" -> FuseLayerNorm.overLastAxis(node);
          default -> isElementwise(node);
        };
  }

  public static boolean isElementwise(Node node) {
    return ELEMENTWISE.contains(node.type());
  }

  private static boolean hasRows(Node node, int slot, Row row) {
    return node.input(slot).rank() >= -row.axis() && (slot == 0 || !node.is("MatMul"));
  }

  private static Value cut(Value whole, Row row, Node reader) {
    GraphEditor editor = GraphEditor.before(reader);
    Value part = editor.newValue(whole.name() + "_row");
    part.setType(whole.type());
    part.setRank(whole.rank());
    part.setFixed(whole.isFixed());
    return Slices.add(
        editor, part, whole, row.axis(), row.index(), row.index() == 0 ? 1 : Integer.MAX_VALUE);
  }
}
