package dev.routetuner.onnx.rewrite;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BOOL_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT64_VALUE;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Drops an attention mask that hides nothing, and leaves any other unexpanded. Exporters spell out
 * a mask for every pair of tokens, and reading it can take a fused attention as long as all its
 * arithmetic.
 *
 * <p>The mask is taken to be no larger than the scores, as PyTorch's attention demands.
 */
public final class SimplifyMasks implements Pass {
  private static final String[] ELEMENT_WISE = {
    "Cast", "Not", "And", "Or", "Equal", "Where", "Add", "Sub", "Mul"
  };

  /** Each element of their result is one of their first input. */
  private static final String[] MOVES = {
    "Identity", "Unsqueeze", "Squeeze", "Reshape", "Flatten", "Expand", "Gather", "Slice"
  };

  /** How far back a mask is followed. Exporters need about ten nodes. */
  private static final int DEPTH = 12;

  private static final Pattern PRODUCT = Pattern.node("MatMul").where(SimplifyMasks::hasNoWeights);
  private static final Pattern SCALE = Pattern.any().where(value -> value.length() == 1);
  private static final Pattern SCORES =
      PRODUCT.or(Pattern.node("Mul", PRODUCT, SCALE)).or(Pattern.node("Div", PRODUCT, SCALE));
  private static final Pattern MASK =
      Pattern.any().where(mask -> hidesNothing(mask) || isExpanded(mask, DEPTH));
  private static final Pattern MASKED =
      Pattern.node("Add", SCORES, MASK).where(sum -> sum.onlyReader().isPresent());
  private static final Pattern SOFTMAX = Pattern.node("Softmax", MASKED);

  @Override
  public boolean apply(Graph graph) {
    Map<Value, Value> made = new HashMap<>();
    return SOFTMAX
        .rule(
            match -> {
              Node sum = match.node(MASKED);
              Value scores = match.value(SCORES);
              Value mask = match.value(MASK);
              if (hidesNothing(mask)) {
                sum.output(0)
                    .users()
                    .forEach(user -> user.setInput(user.inputs().indexOf(sum.output(0)), scores));
                sum.remove();
              } else {
                sum.setInputs(List.of(scores, unexpanded(mask, DEPTH, made)));
              }
              return true;
            })
        .apply(graph);
  }

  /** A value that broadcasts to {@code value}. Other readers keep the nodes that they have. */
  private static Value unexpanded(Value value, int depth, Map<Value, Value> made) {
    if (!isExpanded(value, depth)) {
      return value;
    }
    Node node = value.producer().orElseThrow();
    Optional<Value> only = decidingInput(node);
    if (only.isPresent()) {
      return unexpanded(only.get(), depth - 1, made);
    }
    Value copy = made.get(value);
    if (copy == null) {
      List<Value> inputs =
          node.inputs().stream().map(input -> unexpanded(input, depth - 1, made)).toList();
      copy =
          new GraphEditor(node.body())
              .moveAfter(node)
              .add(
                  node.type(),
                  value.name() + "_unexpanded",
                  inputs,
                  node.attributes().toArray(AttributeProto[]::new));
      copy.setType(value.type());
      if (inputs.stream().allMatch(input -> input.rank() != Value.UNKNOWN)) {
        copy.setRank(inputs.stream().mapToInt(Value::rank).max().orElseThrow());
      }
      made.put(value, copy);
    }
    return copy;
  }

  private static boolean isExpanded(Value value, int depth) {
    Node node = value.producer().orElse(null);
    return node != null
        && depth > 0
        && (decidingInput(node).isPresent()
            || (node.is(ELEMENT_WISE)
                && node.inputs().stream().anyMatch(input -> isExpanded(input, depth - 1))));
  }

  /** The input that a node only repeats. */
  private static Optional<Value> decidingInput(Node node) {
    if (node.is("Expand") || (node.is("And") && isTrue(node.input(1), DEPTH))) {
      return Optional.of(node.input(0));
    }
    return Optional.of(node.input(1))
        .filter(other -> node.is("And") && isTrue(node.input(0), DEPTH));
  }

  private static boolean hidesNothing(Value mask) {
    return mask.producer()
        .filter(node -> node.is("Where") && isTrue(node.input(0), DEPTH))
        .flatMap(node -> node.input(1).floats())
        .equals(Optional.of(List.of(0f)));
  }

  /** Whether no element is zero or false, whatever the model's inputs. */
  private static boolean isTrue(Value value, int depth) {
    Value source = unmoved(value);
    if (source.filling().filter(SimplifyMasks::isOne).isPresent()) {
      return true;
    }
    Node node = source.producer().orElse(null);
    if (node == null || depth == 0) {
      return false;
    }
    return switch (node.type()) {
      case "And" -> node.inputs().stream().allMatch(input -> isTrue(input, depth - 1));
      case "Cast" -> node.integer("to", 0) == BOOL_VALUE && isTrue(node.input(0), depth - 1);
      case "GreaterOrEqual" -> is(node.input(1), 0) && countsFromZero(node.input(0));
      default -> false;
    };
  }

  private static boolean countsFromZero(Value value) {
    return unmoved(value)
        .producer()
        .filter(node -> node.is("Range") && is(node.input(0), 0) && is(node.input(2), 1))
        .isPresent();
  }

  private static Value unmoved(Value value) {
    Value source = value;
    while (source.producer().filter(node -> node.is(MOVES)).isPresent()) {
      source = source.producer().orElseThrow().input(0);
    }
    return source;
  }

  /** Whether a tensor is a single integer 1, or true. */
  private static boolean isOne(TensorProto tensor) {
    byte[] raw = tensor.getRawData().toByteArray();
    return tensor.getDimsList().stream().allMatch(size -> size == 1)
        && (tensor.getDataType() == BOOL_VALUE || tensor.getDataType() == INT64_VALUE)
        && (tensor.getInt32DataList().equals(List.of(1))
            || tensor.getInt64DataList().equals(List.of(1L))
            || (raw.length > 0 && raw[0] == 1));
  }

  private static boolean is(Value value, long number) {
    return value.longs().equals(Optional.of(List.of(number)));
  }

  private static boolean hasNoWeights(Value product) {
    return product.producer().stream()
        .flatMap(node -> node.inputs().stream())
        .noneMatch(Value::isFixed);
  }
}
