package dev.routetuner.onnx.precision;

import ai.onnx.proto.OnnxMl.AttributeProto;
import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.FoldBatchNorm;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Tensors whose channels can only be scaled together, as all those along a residual stream. Scaling
 * them changes constants alone, since each node between them commutes with a positive factor.
 */
final class SharedChannels {
  /**
   * A constant that takes each channel's factor.
   *
   * @param axis where it has the channels
   * @param first the place of the first of them along that axis
   */
  record Holder(Node node, int slot, int axis, int first) {}

  private final int count;

  /** Whether the channels are on the last axis, and not on the second. */
  private final boolean last;

  private final int rank;
  private final Set<Holder> holders = new LinkedHashSet<>();
  private final Set<QuantizableOp> readers = new LinkedHashSet<>();
  private final Set<Value> values = new LinkedHashSet<>();
  private final Deque<Value> waiting = new ArrayDeque<>();

  /** The channels may be one of several equal parts of what the layer before gives. */
  private int parts = 1;

  private int part;

  private SharedChannels(QuantizableOp reader, Value start) {
    count = reader.channels();
    rank = start.rank();
    last = !reader.isConvolution() && !isPooled(start);
    include(start);
  }

  /** The node as a product whose weights can undo a factor on each channel that it reads. */
  static Optional<QuantizableOp> reader(Node node) {
    return QuantizableOp.of(node, ComputedWeights.NONE)
        .filter(
            product -> node.is("Conv") || (product.inAxis() >= 0 && product.stored().rank() == 2))
        .filter(product -> ScratchWeights.holds(WeightReader.count(product.weights())));
  }

  /** Those around a product's input; nothing if some node has no constant to take the factors. */
  static Optional<SharedChannels> around(QuantizableOp reader) {
    Value input = reader.activation();
    Value values = reader.isConvolution() ? null : Attention.valuesBehind(input).orElse(null);
    if (values != null) {
      return throughAttention(reader, values);
    }
    Value start =
        input.producer().filter(SharedChannels::flattens).map(node -> node.input(0)).orElse(input);
    SharedChannels group = new SharedChannels(reader, start);
    return Optional.of(group).filter(found -> found.spread(null));
  }

  /** Attention mixes rows alone, so the factors of its result go into the layer of its values. */
  private static Optional<SharedChannels> throughAttention(QuantizableOp reader, Value values) {
    Node split =
        values.producer().filter(node -> splitsEvenly(node, reader.channels())).orElse(null);
    Value start = split == null ? values : Attention.beforeReshapes(split.input(0));
    SharedChannels group = new SharedChannels(reader, start);
    group.readers.add(reader);
    if (split != null) {
      group.parts = split.outputs().size();
      group.part = split.outputs().indexOf(values);
    }
    return Optional.of(group)
        .filter(found -> start.onlyReader().isPresent() && found.spread(start));
  }

  private static boolean splitsEvenly(Node node, long size) {
    long axis = node.integer("axis", 0);
    return node.is("Split")
        && (axis == -1 || (axis > 0 && axis == node.input(0).rank() - 1))
        && node.attribute("split")
            .map(AttributeProto::getIntsList)
            .or(node.input(1)::longs)
            .map(sizes -> sizes.stream().allMatch(each -> each == size))
            .orElse(!node.input(1).isPresent());
  }

  /**
   * Takes in all that must be scaled along, and says whether all of it can be.
   *
   * @param settled a value whose reader is already provided for
   */
  private boolean spread(@Nullable Value settled) {
    while (!waiting.isEmpty()) {
      Value value = waiting.pop();
      if (value.isOutput()
          || value.isFixed()
          || value.producer().filter(node -> node.output(0) == value && writes(node)).isEmpty()
          || (value != settled && !value.readers().stream().allMatch(node -> reads(node, value)))) {
        return false;
      }
    }
    return true;
  }

  Set<Holder> holders() {
    return holders;
  }

  Set<QuantizableOp> readers() {
    return readers;
  }

  /** The tensors that no product reads, but that fused placement may round for other nodes. */
  List<Value> joints() {
    return last ? List.of() : values.stream().filter(SharedChannels::isJoint).toList();
  }

  /** An average pooling's input, or either of two branches that meet, as a projection does. */
  private static boolean isJoint(Value value) {
    Node node = value.onlyReader().orElse(null);
    return node != null
        && (node.is("AveragePool", "GlobalAveragePool")
            || (node.is("Add")
                && node.inputs().stream()
                    .allMatch(input -> !input.isFixed() && input.onlyReader().isPresent())));
  }

  private boolean writes(Node node) {
    return switch (node.type()) {
      case "Conv" -> !last && holds(node, 1, 0) && holdsBias(node, 2);
      case "Gemm" ->
          last && holds(node, 1, node.integer("transB", 0) == 0 ? 1 : 0) && holdsBias(node, 2);
      case "MatMul" -> last && node.input(1).rank() == 2 && holds(node, 1, 1);
      case "BatchNormalization" ->
          (!last || rank == 2)
              && FoldBatchNorm.isFoldable(node)
              && holds(node, 1, 0)
              && holdsBias(node, 2);
      case "LayerNormalization" ->
          last && node.input(1).rank() == 1 && holds(node, 1, 0) && holdsBias(node, 2);
      case "Mul" -> holdsOperand(node, 0) || holdsOperand(node, 1);
      case "Add" -> IntStream.of(0, 1).allMatch(slot -> adds(node, slot));
      default -> commutes(node) && include(node.input(0));
    };
  }

  private boolean adds(Node node, int slot) {
    Value operand = node.input(slot);
    return operand.isConstant()
        ? holdsOperand(node, slot)
        : (last || operand.rank() == rank) && include(operand);
  }

  private boolean reads(Node node, Value value) {
    if (flattens(node)) {
      // With as many columns as channels, each element is still in its channel.
      return (last || isPooled(value))
          && !node.output(0).isOutput()
          && node.output(0).readers().stream()
              .allMatch(product -> multiplies(product, node.output(0), true));
    }
    return (node.is("Add") || commutes(node))
        ? include(node.output(0))
        : multiplies(node, value, last);
  }

  private boolean multiplies(Node node, Value value, boolean asMatrix) {
    Optional<QuantizableOp> product =
        reader(node)
            .filter(found -> found.activation() == value && node.input(2) != value)
            .filter(
                found ->
                    found.isConvolution() != asMatrix && found.channels() == count && parts == 1);
    product.ifPresent(readers::add);
    return product.isPresent();
  }

  private boolean commutes(Node node) {
    return node.is("Relu", "LeakyRelu", "Identity")
        || (!last && node.is("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"));
  }

  private boolean holdsBias(Node node, int slot) {
    return !node.input(slot).isPresent() || (node.input(slot).rank() == 1 && holds(node, slot, 0));
  }

  /** An operand that is broadcast has the channels where they fall when counted from the end. */
  private boolean holdsOperand(Node node, int slot) {
    int own = node.input(slot).rank();
    return (last || rank >= 2) && holds(node, slot, last ? own - 1 : own - rank + 1);
  }

  private boolean holds(Node node, int slot, int axis) {
    Value value = node.input(slot);
    boolean holds =
        value.isConstant()
            && value.isFloat()
            && axis >= 0
            && axis < value.rank()
            && value.constant().getDims(axis) == (long) parts * count
            && ScratchWeights.holds(WeightReader.count(value.constant()));
    if (holds) {
      holders.add(new Holder(node, slot, axis, part * count));
    }
    return holds;
  }

  private boolean include(Value value) {
    if (values.add(value)) {
      waiting.add(value);
    }
    return true;
  }

  private static boolean flattens(Node node) {
    return node.is("Reshape", "Flatten");
  }

  private static boolean isPooled(Value value) {
    return value
        .producer()
        .filter(node -> node.is("GlobalAveragePool", "GlobalMaxPool"))
        .isPresent();
  }
}
