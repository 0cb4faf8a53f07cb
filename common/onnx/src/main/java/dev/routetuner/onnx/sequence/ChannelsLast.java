package dev.routetuner.onnx.sequence;

import ai.onnx.proto.OnnxMl.AttributeProto;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.TrimRows;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Gives a [batch, channel, position] tensor with its channels last. Where it was transposed from
 * that form, the element-wise nodes since then move before the Transpose, which no longer runs.
 */
final class ChannelsLast {
  private static final List<Long> SWAP = List.of(0L, 2L, 1L);

  /** What can be had without a Transpose. */
  private final Set<Value> free = new HashSet<>();

  /** Takes each node in order, and cancels a Transpose that undoes an earlier one. */
  void visit(Node node) {
    if (swaps(node) && free.contains(node.input(0))) {
      Value source = of(node.input(0), node);
      node.setType("Identity").clearAttributes().setInputs(List.of(source));
    } else if (swaps(node) || passesOn(node)) {
      free.add(node.output(0));
    }
  }

  /** For {@code reader}, before which all nodes must have been visited. */
  Value of(Value value, Node reader) {
    if (!free.contains(value)) {
      GraphEditor editor = GraphEditor.before(reader);
      return editor.compute(twin(value, editor), "Transpose", List.of(value), order());
    }
    Node producer = value.producer().orElseThrow();
    if (!swaps(producer)) {
      turn(producer);
    }
    return value.producer().orElseThrow().input(0);
  }

  /** Makes a node give its result from one whose channels come last. */
  static void restore(Node node, Value from) {
    node.setType("Transpose").clearAttributes().set(order()).setInputs(List.of(from));
  }

  /** Whether a constant varies over nothing but the channels, while those precede the positions. */
  static boolean hasOnePerChannel(Value constant) {
    int rank = constant.rank();
    long count = WeightReader.count(constant.constant());
    return rank <= 3
        && (count == 1 || (rank > 1 && constant.constant().getDims(rank - 2) == count));
  }

  private boolean passesOn(Node node) {
    if (node.is("Slice")) {
      return free.contains(node.input(0)) && node.input(3).longs().isPresent();
    }
    return TrimRows.isElementwise(node)
        && node.inputs().stream().anyMatch(free::contains)
        && node.inputs().stream()
            .filter(input -> input.isPresent() && !free.contains(input))
            .allMatch(input -> input.isConstant() && hasOnePerChannel(input));
  }

  private void turn(Node node) {
    GraphEditor editor = GraphEditor.before(node);
    for (int slot = 0; slot < node.inputs().size(); slot++) {
      Value input = node.input(slot);
      if (free.contains(input)) {
        node.setInput(slot, of(input, node));
      } else if (node.is("Slice") && slot == 3) {
        List<Long> axes =
            input.longs().orElseThrow().stream()
                .map(axis -> SWAP.get(Math.floorMod(axis, 3)))
                .toList();
        node.setInput(slot, editor.constant("axes", Protos.longs(axes)));
      } else if (input.rank() > 1) {
        long count = WeightReader.count(input.constant());
        node.setInput(
            slot,
            editor.constant(
                input.name(), input.constant().toBuilder().clearDims().addDims(count).build()));
      }
    }
    Value old = node.output(0);
    node.setOutput(0, twin(old, editor));
    editor.moveAfter(node).compute(old, "Transpose", List.of(node.output(0)), order());
  }

  private static boolean swaps(Node node) {
    return node.is("Transpose") && node.integers("perm").equals(SWAP);
  }

  private static Value twin(Value value, GraphEditor editor) {
    Value twin = editor.newLike(value);
    twin.setRank(3);
    return twin;
  }

  private static AttributeProto order() {
    return Protos.integers("perm", SWAP);
  }
}
