package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.rewrite.Pattern.any;
import static dev.routetuner.onnx.rewrite.Pattern.node;

import dev.routetuner.onnx.analysis.Inference;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.Pattern;
import dev.routetuner.onnx.rewrite.Prune;
import dev.routetuner.onnx.rewrite.TrimRows;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Lays a transformer's tensors out as [position, batch, channel]. TensorRT's fused attention needs
 * the batch beside the heads, and otherwise transposes before and after each attention. All that
 * lies between two attentions treats each row alone, so it does not mind the rows' order.
 */
final class SequenceFirst implements Pass {
  private static final List<Long> HEADS_FIRST = List.of(0L, 2L, 1L, 3L);

  private static final Pattern WHOLE = any();
  private static final Pattern WIDTH =
      node("Slice", node("Shape", WHOLE), index(-1))
          .or(node("Gather", node("Shape", WHOLE), index(-1).or(index(2))));

  /** A Reshape that keeps the last axis. */
  private static final Pattern ALL_ROWS =
      node(
          "Reshape",
          WHOLE,
          node("Concat", any(), node("Unsqueeze", node("Squeeze", WIDTH).or(WIDTH)).or(WIDTH)));

  /** What a node reads and writes with its first two axes swapped. */
  private enum Role {
    BOTH,
    READS,
    WRITES
  }

  private final Map<Node, Role> roles = new HashMap<>();
  private final Deque<Value> waiting = new ArrayDeque<>();
  private final Map<Value, Value> swapped = new HashMap<>();

  @Override
  public boolean apply(Graph graph) {
    Inference.followExpands(graph);
    List<Node> nodes = graph.main().nodes();
    nodes.stream().flatMap(node -> Attention.endingAt(node).stream()).forEach(this::takeHeads);
    while (!waiting.isEmpty()) {
      Value value = waiting.pop();
      Stream.concat(value.producer().stream(), value.readers().stream())
          .filter(node -> node.body() == graph.main() && !roles.containsKey(node))
          .forEach(this::takeRowwise);
    }
    nodes.forEach(this::rewrite);
    if (!roles.isEmpty()) {
      new Prune().apply(graph);
    }
    return !roles.isEmpty();
  }

  /** Takes the nodes that split an attention's inputs into heads and join its result, or none. */
  private void takeHeads(Attention attention) {
    List<Node> splits =
        Stream.of(
                attention.scores().input(0),
                attention.scores().input(1),
                attention.context().input(1))
            .flatMap(operand -> splitting(operand).stream())
            .toList();
    Node back =
        attention
            .context()
            .onlyReader("Transpose")
            .filter(node -> order(node).equals(HEADS_FIRST))
            .orElse(null);
    Node join = back == null ? null : back.onlyReader("Reshape").orElse(null);
    if (splits.size() < 3 || back == null || join == null || join.output(0).rank() != 3) {
      return;
    }
    for (Node split : splits) {
      take(split, Role.BOTH);
      roles.put(split.onlyReader("Transpose").orElseThrow(), Role.READS);
    }
    roles.put(back, Role.WRITES);
    take(join, Role.BOTH);
  }

  /** The Reshape that gives an operand its heads, before it is transposed and perhaps scaled. */
  private static Optional<Node> splitting(Value operand) {
    Node node = operand.producer().orElse(null);
    if (node != null && node.is("Transpose", "Mul", "Div", "Cast")) {
      return splitting(node.input(0));
    }
    return Optional.ofNullable(node)
        .filter(
            found ->
                found.is("Reshape") && found.input(0).rank() == 3 && found.output(0).rank() == 4)
        .filter(
            found ->
                found
                    .onlyReader("Transpose")
                    .map(SequenceFirst::order)
                    .filter(order -> order.size() == 4 && order.get(0) == 0 && order.get(1) == 2)
                    .isPresent());
  }

  private void takeRowwise(Node node) {
    if (node.is("Reshape")) {
      // A Gemm takes all rows as one matrix, between two Reshapes.
      Node flatten = node.output(0).rank() == 2 ? node : flattening(node.input(0)).orElse(null);
      Node restore = flatten == null ? null : restoring(flatten.output(0)).orElse(null);
      if (flatten != null
          && restore != null
          && flatten.input(0).rank() == 3
          && ALL_ROWS.match(flatten.output(0)).isPresent()) {
        take(flatten, Role.READS);
        take(restore, Role.WRITES);
      }
    } else if (node.output(0).rank() == 3 && !node.output(0).isFixed() && isRowwise(node)) {
      take(node, Role.BOTH);
    }
  }

  private static boolean isRowwise(Node node) {
    if (node.is("Split")) {
      return node.integer("axis", 0) == 2 || node.integer("axis", 0) == -1;
    }
    return TrimRows.treatsRowsAlone(node)
        && (node.is("MatMul") || node.inputs().stream().allMatch(input -> input.rank() != 2));
  }

  private static Optional<Node> flattening(Value rows) {
    return rows.producer()
        .filter(node -> rows.rank() == 2)
        .flatMap(node -> node.is("Reshape") ? Optional.of(node) : flattening(node.input(0)));
  }

  private static Optional<Node> restoring(Value rows) {
    Node node = rows.onlyReader().filter(reader -> reader.input(0) == rows).orElse(null);
    if (node == null || node.is("Reshape")) {
      return Optional.ofNullable(node).filter(reshape -> reshape.output(0).rank() == 3);
    }
    boolean layer = node.is("Gemm") && node.integer("transA", 0) == 0 && node.input(2).rank() <= 1;
    boolean factors = node.is("Mul") && node.input(1).rank() == 1;
    return (layer || factors) && node.input(1).isFixed()
        ? restoring(node.output(0))
        : Optional.empty();
  }

  private void take(Node node, Role role) {
    roles.put(node, role);
    Stream.concat(node.inputs().stream(), node.outputs().stream())
        .filter(value -> value.rank() == 3)
        .forEach(waiting::add);
  }

  private void rewrite(Node node) {
    Role role = roles.get(node);
    GraphEditor editor = GraphEditor.before(node);
    if (role == null) {
      Value twin = swapped.get(node.input(0));
      if (node.is("Shape") && node.attributes().isEmpty() && twin != null) {
        Value shape = editor.addLike(node.output(0), "Shape", List.of(twin));
        node.setType("Gather").setInputs(List.of(shape, swappedAxes(twin.rank(), editor)));
      }
      return;
    }
    for (int slot = 0; role != Role.WRITES && slot < node.inputs().size(); slot++) {
      if (node.input(slot).rank() >= 3) {
        node.setInput(
            slot,
            swapped.computeIfAbsent(
                node.input(slot), value -> swap(value, editor.newLike(value), editor)));
      }
    }
    if (node.is("Transpose")) {
      List<Long> order = new ArrayList<>(order(node));
      if (role == Role.READS) {
        Collections.swap(order, order.indexOf(0L), order.indexOf(1L));
      } else {
        Collections.swap(order, 0, 1);
      }
      node.set(Protos.integers("perm", order));
    } else if (node.is("Reshape") && role != Role.READS) {
      Value shape = node.input(1);
      Value axes = swappedAxes(node.output(0).rank(), editor);
      node.setInput(1, editor.addLike(shape, "Gather", List.of(shape, axes)));
    }
    // The old values are still computed for whatever else reads them.
    for (int slot = 0; role != Role.READS && slot < node.outputs().size(); slot++) {
      Value old = node.output(slot);
      node.setOutput(slot, editor.newLike(old));
      swapped.put(old, node.output(slot));
      swap(node.output(slot), old, editor.moveAfter(node));
    }
  }

  private static Value swap(Value from, Value to, GraphEditor editor) {
    return editor.compute(
        to, "Transpose", List.of(from), Protos.integers("perm", swapOrder(from.rank())));
  }

  private static Value swappedAxes(int rank, GraphEditor editor) {
    return editor.constant("swapped_axes", Protos.longs(swapOrder(rank)));
  }

  private static List<Long> swapOrder(int rank) {
    return LongStream.range(0, rank).map(axis -> axis < 2 ? 1 - axis : axis).boxed().toList();
  }

  private static Pattern index(long wanted) {
    return any().where(value -> value.longs().equals(Optional.of(List.of(wanted))));
  }

  private static List<Long> order(Node transpose) {
    return transpose.integers("perm");
  }
}
