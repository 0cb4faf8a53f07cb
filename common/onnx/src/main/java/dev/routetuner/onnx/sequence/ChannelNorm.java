package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A normalisation of each channel over its positions. PyTorch exports a GroupNorm with a group for
 * each channel as an InstanceNormalization between two Reshapes, and then a Mul and an Add.
 *
 * @param nodes all those, in order
 */
record ChannelNorm(Node norm, List<Node> nodes) {
  private static final float EPSILON = 1e-5f;

  /** The one that alone reads a convolution's result. */
  static Optional<ChannelNorm> after(Conv1d conv) {
    long channels = conv.outputs();
    Optional<Node> grouping =
        conv.node()
            .onlyReader("Reshape")
            .filter(node -> node.input(1).longs().equals(Optional.of(List.of(0L, channels, -1L))));
    Node norm = grouping.orElse(conv.node()).onlyReader("InstanceNormalization").orElse(null);
    if (norm == null || !norm.input(1).isConstant() || !norm.input(2).isConstant()) {
      return Optional.empty();
    }
    List<Node> nodes = new ArrayList<>(grouping.stream().toList());
    nodes.add(norm);
    norm.onlyReader("Reshape").filter(node -> restores(node.input(1), conv)).ifPresent(nodes::add);
    for (String type : List.of("Mul", "Add")) {
      nodes
          .get(nodes.size() - 1)
          .onlyReaderWithConstant(type)
          .filter(node -> ChannelsLast.hasOnePerChannel(constant(node)))
          .filter(node -> WeightReader.count(constant(node).constant()) == channels)
          .ifPresent(nodes::add);
    }
    return Optional.of(new ChannelNorm(norm, List.copyOf(nodes)));
  }

  float epsilon() {
    return norm.real("epsilon", EPSILON);
  }

  /** What each channel is multiplied by once it is normalised. */
  float[] scales(WeightReader weights) {
    return through(norm.input(1), weights, "Mul");
  }

  /** What is then added. */
  float[] biases(WeightReader weights) {
    return through(norm.input(2), weights, "Mul", "Add");
  }

  private float[] through(Value start, WeightReader weights, String... types) {
    float[] values = weights.all(start.constant());
    for (Node node : nodes.stream().filter(each -> each.is(types)).toList()) {
      float[] operand = weights.all(constant(node).constant());
      for (int i = 0; i < values.length; i++) {
        values[i] = node.is("Mul") ? values[i] * operand[i] : values[i] + operand[i];
      }
    }
    return values;
  }

  /** A constant shape with the channels in their place is taken to keep the batch too. */
  private static boolean restores(Value shape, Conv1d conv) {
    return shape
            .producer()
            .filter(node -> node.is("Shape") && node.attributes().isEmpty())
            .filter(node -> node.input(0) == conv.node().output(0))
            .isPresent()
        || shape
            .longs()
            .filter(dims -> dims.size() == 3 && dims.get(1) == conv.outputs())
            .isPresent();
  }

  private static Value constant(Node node) {
    return node.input(node.constantSlot());
  }
}
