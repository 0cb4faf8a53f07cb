package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Pass;
import java.nio.file.Path;
import java.util.List;

/**
 * Takes out of a product's weights what adds alike to all its results, where only a softmax reads
 * those. The softmax ignores that part, but it can be far larger than the rest, whose digits 8 bits
 * would then lose.
 */
final class CentreLogits implements Pass {
  /** Before this opset, a softmax's default axis is the second. */
  private static final int LAST_AXIS_BY_DEFAULT = 13;

  private final WeightReader weights;
  private final ScratchWeights scratch;

  CentreLogits(WeightReader weights, Path folder) {
    this.weights = weights;
    scratch = new ScratchWeights(folder);
  }

  @Override
  public boolean apply(Graph graph) {
    List<QuantizableOp> found =
        graph.main().nodes().stream()
            .filter(node -> node.is("MatMul", "Gemm") && feedsSoftmax(node))
            .flatMap(node -> SharedChannels.reader(node).stream())
            .toList();
    found.forEach(this::centre);
    return !found.isEmpty();
  }

  private static boolean feedsSoftmax(Node product) {
    Node biased = product.onlyReaderWithConstant("Add").orElse(product);
    return biased
        .onlyReader("Softmax", "LogSoftmax")
        .filter(CentreLogits::isOverLastAxis)
        .isPresent();
  }

  static boolean isOverLastAxis(Node softmax) {
    long axis =
        softmax.integer("axis", softmax.body().graph().opset() < LAST_AXIS_BY_DEFAULT ? 1 : -1);
    return softmax.input(0).isLastAxis(axis);
  }

  private void centre(QuantizableOp product) {
    Channels channel = product.inputChannelOf();
    double[] sums = new double[product.channels()];
    weights.forEach(product.weights(), (index, value) -> sums[channel.at(index)] += value);
    float[] means = new float[sums.length];
    for (int i = 0; i < means.length; i++) {
      float mean = (float) (sums[i] / product.outChannels());
      means[i] = Float.isFinite(mean) ? mean : 0;
    }
    Node node = product.node();
    node.setInput(
        1,
        GraphEditor.before(node)
            .constant(
                product.stored().name() + "_centred",
                scratch.make(
                    product.weights().getDimsList(),
                    out ->
                        weights.forEach(
                            product.weights(),
                            (index, value) -> out.put(value - means[channel.at(index)])))));
  }
}
