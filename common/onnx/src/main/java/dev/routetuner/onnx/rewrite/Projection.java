package dev.routetuner.onnx.rewrite;

import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Two 1×1 convolutions whose results are added, as in a residual block whose shortcut changes the
 * number of channels.
 *
 * @param earlier the one that comes first in the graph
 */
public record Projection(Node earlier, Node later, Node sum) {
  private static final Set<String> OF_ONE_OPERAND =
      Operator.words(
          """
          Relu LeakyRelu Clip Elu Selu Gelu Sigmoid HardSigmoid HardSwish Mish Swish Tanh Identity
          BatchNormalization""");

  /** Those whose two inputs are known to have one size, since an Add may also broadcast. */
  public static List<Projection> in(Graph graph) {
    List<Node> nodes = graph.nodes();
    Map<Value, Value> sizes = sizeSources(nodes);
    List<Projection> found = new ArrayList<>();
    for (Node sum : nodes) {
      if (!sum.is("Add") || !sizes.containsKey(sum.output(0))) {
        continue;
      }
      List<Node> convolutions =
          sum.inputs().stream()
              .filter(input -> input.users().size() == 1 && !input.isOutput())
              .distinct()
              .flatMap(input -> input.producer().stream())
              .filter(node -> node.body() == sum.body() && mixesOnlyChannels(node))
              .sorted((a, b) -> nodes.indexOf(a) - nodes.indexOf(b))
              .toList();
      if (convolutions.size() == 2
          && outChannels(convolutions.get(0)) == outChannels(convolutions.get(1))) {
        found.add(new Projection(convolutions.get(0), convolutions.get(1), sum));
      }
    }
    return found;
  }

  static long outChannels(Node convolution) {
    return convolution.input(1).constant().getDims(0);
  }

  private static boolean mixesOnlyChannels(Node node) {
    return keepsSize(node)
        && Operator.isFloat(node)
        && !node.input(0).isFixed()
        && node.integer("group", 1) == 1
        && kernel(node).equals(List.of(1L, 1L))
        && WeightReader.fitsHeap(node.input(1).constant())
        && (!node.input(2).isPresent()
            || (node.input(2).isConstant() && node.input(2).length() == outChannels(node)));
  }

  /** For a value, the earliest one that must have the same batch, height and width. */
  private static Map<Value, Value> sizeSources(List<Node> nodes) {
    Map<Value, Value> sources = new HashMap<>();
    for (Node node : nodes) {
      Value first = sources.getOrDefault(node.input(0), node.input(0));
      if (OF_ONE_OPERAND.contains(node.type())
          || keepsSize(node)
          || (node.is("Add", "Mul")
              && first == sources.getOrDefault(node.input(1), node.input(1)))) {
        sources.put(node.output(0), first);
      }
    }
    return sources;
  }

  private static boolean keepsSize(Node node) {
    if (!node.is("Conv")
        || !node.input(1).isConstant()
        || node.input(1).rank() != 4
        || node.integers("strides").stream().anyMatch(stride -> stride != 1)) {
      return false;
    }
    return node.text("auto_pad", "NOTSET").startsWith("SAME")
        || IntStream.of(0, 1)
            .allMatch(
                axis ->
                    node.integerAt("pads", axis, 0) + node.integerAt("pads", axis + 2, 0)
                        == (kernel(node).get(axis) - 1) * node.integerAt("dilations", axis, 1));
  }

  private static List<Long> kernel(Node convolution) {
    return convolution.input(1).constant().getDimsList().subList(2, 4);
  }
}
