package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The two products of an attention.
 *
 * @param scores queries times keys
 * @param context the softmax of the scores, perhaps scaled and masked, times values
 */
public record Attention(Node scores, Node context) {
  /** How many nodes may lie on either side of the softmax. */
  private static final int MOST_STEPS = 6;

  /** Whether a node multiplies two activations, as both of an attention's products do. */
  static boolean isProduct(Node node) {
    return node.is("MatMul")
        && Operator.isFloat(node)
        && node.inputs().stream().noneMatch(Value::isFixed);
  }

  public static Optional<Attention> endingAt(Node context) {
    return Optional.of(context)
        .filter(Attention::isProduct)
        .flatMap(node -> before(node.input(0), source -> source.is("Softmax"), MOST_STEPS))
        .flatMap(softmax -> before(softmax.input(0), Attention::isProduct, MOST_STEPS))
        .map(scores -> new Attention(scores, context));
  }

  public List<Node> products() {
    return List.of(scores, context);
  }

  /** Its result, in each of the layouts that it takes on the way to the next layer. */
  List<Value> results() {
    List<Value> results = new ArrayList<>();
    Optional<Node> step = Optional.of(context);
    while (step.isPresent()) {
      results.add(step.get().output(0));
      step = step.get().output(0).onlyReader().filter(Operator::moves);
    }
    return results;
  }

  /**
   * The values of the attention whose heads are joined in {@code result}, before they are split
   * into heads. Both have the same channels, and nothing else reads what lies between them.
   */
  static Optional<Value> valuesBehind(Value result) {
    return beforeHeads(result)
        .flatMap(Value::producer)
        .filter(context -> endingAt(context).isPresent())
        .flatMap(context -> beforeHeads(context.input(1)))
        .map(Attention::beforeReshapes)
        .filter(values -> values.onlyReader().isPresent());
  }

  /** The value of which this is another shape, as far back as nothing else reads it. */
  static Value beforeReshapes(Value value) {
    return value
        .producer()
        .filter(node -> node.is("Reshape") && value.onlyReader().isPresent())
        .map(node -> beforeReshapes(node.input(0)))
        .orElse(value);
  }

  /** What a Transpose that swaps heads and positions makes {@code value} from. */
  private static Optional<Value> beforeHeads(Value value) {
    return Optional.of(beforeReshapes(value))
        .filter(swapped -> swapped.onlyReader().isPresent())
        .flatMap(Value::producer)
        .filter(node -> node.is("Transpose"))
        .filter(node -> node.integers("perm").equals(List.of(0L, 2L, 1L, 3L)))
        .map(node -> node.input(0))
        .filter(input -> input.onlyReader().isPresent());
  }

  /** The wanted node from which {@code value} comes by scaling, masking and moving. */
  private static Optional<Node> before(Value value, Predicate<Node> wanted, int steps) {
    Node node = value.producer().orElse(null);
    if (node == null || wanted.test(node)) {
      return Optional.ofNullable(node);
    }
    boolean passes = node.is("Add", "Sub", "Mul", "Div", "Where", "Max") || Operator.moves(node);
    return steps == 0 || !passes
        ? Optional.empty()
        : node.inputs().stream()
            .filter(Value::isFloat)
            .flatMap(input -> before(input, wanted, steps - 1).stream())
            .findFirst();
  }
}
