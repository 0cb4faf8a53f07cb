package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.analysis.Inference;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Pass;
import java.util.List;
import java.util.Optional;

/**
 * Makes the bias of an attention's keys vanish. It adds the same to all of a query's scores, which
 * the softmax ignores. So training lets it drift, until it can take most of the keys' digits.
 */
final class ShrinkKeyBias implements Pass {
  /** Zeros might be folded away, and with them the fusion of the three projections. */
  private static final float FACTOR = 1f / 1024;

  private static final int POSITION_AXIS = 1;

  private final WeightReader weights;

  ShrinkKeyBias(WeightReader weights) {
    this.weights = weights;
  }

  static boolean suits(Graph graph) {
    return !biases(graph).isEmpty();
  }

  @Override
  public boolean apply(Graph graph) {
    List<Node> found = biases(graph);
    for (Node add : found) {
      int slot = add.constantSlot();
      float[] values = weights.all(add.input(slot).constant());
      for (int i = 0; i < values.length; i++) {
        values[i] *= FACTOR;
      }
      String name = add.input(slot).name() + "_shrunk";
      add.setInput(slot, GraphEditor.before(add).constant(name, Protos.floats(values)));
    }
    return !found.isEmpty();
  }

  private static List<Node> biases(Graph graph) {
    Inference.followExpands(graph);
    return graph.main().nodes().stream()
        .filter(node -> Attention.isProduct(node) && node.input(0) != node.input(1))
        .filter(scores -> onlyFeedsSoftmax(scores.output(0)))
        .flatMap(scores -> biasBehind(scores.input(1), 3).stream())
        .toList();
  }

  /** Whether scores are only scaled and added to, on their way to a softmax over the keys. */
  private static boolean onlyFeedsSoftmax(Value scores) {
    Node reader = scores.onlyReader().orElse(null);
    if (reader == null) {
      return false;
    }
    return reader.is("Softmax")
        ? CentreLogits.isOverLastAxis(reader)
        : (reader.is("Add") || scales(reader, scores)) && onlyFeedsSoftmax(reader.output(0));
  }

  /**
   * The Add of the bias of keys that nothing else reads, and whose positions are on {@code axis}.
   * The Reshape that gives them their heads is taken to keep the batch and the position.
   */
  private static Optional<Node> biasBehind(Value keys, long axis) {
    Node node = keys.onlyReader().flatMap(unused -> keys.producer()).orElse(null);
    if (node == null || keys.rank() != 4) {
      return Optional.empty();
    }
    if (node.is("Transpose")) {
      List<Long> perm = node.integers("perm");
      return perm.size() == 4 ? biasBehind(node.input(0), perm.get((int) axis)) : Optional.empty();
    }
    if (!node.is("Reshape")) {
      return node.inputs().stream()
          .filter(input -> scales(node, input))
          .findFirst()
          .flatMap(input -> biasBehind(input, axis));
    }
    Value biased = node.input(0);
    return biased
        .onlyReader()
        .filter(unused -> axis == POSITION_AXIS && biased.rank() == 3)
        .flatMap(unused -> biased.producer())
        .filter(add -> add.is("Add"))
        .filter(
            add -> add.inputs().stream().anyMatch(each -> each.isConstant() && each.rank() == 1))
        .filter(add -> !add.output(0).isFixed());
  }

  /** Whether a node multiplies or divides {@code value} by one constant number. */
  private static boolean scales(Node node, Value value) {
    if (!node.is("Mul", "Div") || (node.is("Div") && node.input(0) != value)) {
      return false;
    }
    Value other = node.input(node.input(0) == value ? 1 : 0);
    return !value.isConstant() && other.isConstant() && other.length() == 1;
  }
}
