package dev.routetuner.onnx.sequence;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT64_VALUE;

import ai.onnx.proto.OnnxMl.AttributeProto;
import dev.routetuner.core.data.Dims;
import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Writes the fp32 nodes that replace one node, before that node. No size need be known. */
final class Formula {

  private final GraphEditor editor;
  private final ScratchWeights scratch;
  private final String name;
  private final List<Node> written = new ArrayList<>();

  Formula(Node replaced, ScratchWeights scratch) {
    editor = GraphEditor.before(replaced);
    name = replaced.output(0).name();
    this.scratch = scratch;
  }

  /** The nodes so far. */
  List<Node> written() {
    return List.copyOf(written);
  }

  /** {@code element} takes an index in row-major order. */
  Value constant(IntToDoubleFunction element, long... dims) {
    List<Long> shape = LongStream.of(dims).boxed().toList();
    int count = Math.toIntExact(Dims.count(shape));
    return editor.constant(
        name + "_weights",
        scratch.make(
            shape,
            out ->
                IntStream.range(0, count).forEach(i -> out.put((float) element.applyAsDouble(i)))));
  }

  /** An operator that broadcasts its operands. */
  Value apply(String type, Value... operands) {
    int rank = Stream.of(operands).mapToInt(Value::rank).max().orElseThrow();
    return add(type, rank, List.of(operands));
  }

  Value sum(int terms, IntFunction<Value> term) {
    Value sum = term.apply(0);
    for (int i = 1; i < terms; i++) {
      sum = apply("Add", sum, term.apply(i));
    }
    return sum;
  }

  /** Keeps the axis, with a length of 1. */
  Value mean(Value value, long axis) {
    return noted(
        editor.reduce(editor.newValue(name), "ReduceMean", value, List.of(axis)), value.rank());
  }

  /** Drops elements at both ends of an axis, and takes every {@code step}th of the rest. */
  Value trim(Value value, long axis, long first, long last, long step) {
    return first == 0 && last == 0 && step == 1
        ? value
        : slice(value, axis, first, last == 0 ? Integer.MAX_VALUE : -last, step);
  }

  Value pad(Value value, int axis, long before, long after) {
    List<Long> pads = new ArrayList<>(Collections.nCopies(2 * value.rank(), 0L));
    pads.set(axis, before);
    pads.set(value.rank() + axis, after);
    return before == 0 && after == 0
        ? value
        : add("Pad", value.rank(), List.of(value, longs(pads.toArray(Long[]::new))));
  }

  Value reshape(Value value, Long... dims) {
    return add("Reshape", dims.length, List.of(value, longs(dims)));
  }

  /** Gives {@code value} the shape of {@code like}, apart from the last axis's length. */
  Value reshapeLike(Value value, Value like, long width) {
    Value rows = slice(integers(add("Shape", 1, List.of(like))), 0, 0, like.rank() - 1, 1);
    Value shape = integers(concat(List.of(integers(rows), longs(width))));
    return add("Reshape", like.rank(), List.of(value, shape));
  }

  Value transpose(Value value, Long... order) {
    return add("Transpose", order.length, List.of(value), Protos.integers("perm", List.of(order)));
  }

  /** Joins along the last axis. */
  Value concat(List<Value> parts) {
    int rank = parts.get(0).rank();
    return add("Concat", rank, parts, Protos.integer("axis", rank - 1));
  }

  private Value slice(Value value, long axis, long start, long end, long step) {
    return add(
        "Slice", value.rank(), List.of(value, longs(start), longs(end), longs(axis), longs(step)));
  }

  private static Value integers(Value value) {
    value.setType(INT64_VALUE);
    return value;
  }

  private Value longs(Long... values) {
    return editor.constant(name + "_sizes", Protos.longs(List.of(values)));
  }

  private Value add(String type, int rank, List<Value> inputs, AttributeProto... attributes) {
    return noted(editor.add(type, name, inputs, attributes), rank);
  }

  private Value noted(Value value, int rank) {
    value.setType(FLOAT_VALUE);
    value.setRank(rank);
    written.add(value.producer().orElseThrow());
    return value;
  }
}
