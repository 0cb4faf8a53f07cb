package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A short convolution as the sum of one product for each tap. TensorRT writes what the taps read in
 * the kernel of the activation before, which is faster than joining them for a single product.
 */
record TapProducts(Conv1d conv) implements Products {
  /** Each tap costs a copy of the input and one of the output. */
  private static final int MOST_TAPS = 3;

  private static final int LEAST_INPUTS = 32;

  static Optional<Products> of(Conv1d conv) {
    return conv.groups() == 1 && conv.taps() <= MOST_TAPS && conv.inputsPerGroup() >= LEAST_INPUTS
        ? Optional.of(new TapProducts(conv))
        : Optional.empty();
  }

  @Override
  public List<Node> replaced() {
    return List.of(conv.node());
  }

  @Override
  public Value write(Value input, Formula formula, WeightReader weights, Consumer<Node> fp32) {
    Conv1d.Kernel kernel = conv.kernel(weights);
    Value padded = conv.padded(input, 0, formula);
    int outputs = conv.outputs();
    Value sum =
        formula.sum(
            conv.taps(),
            tap ->
                formula.apply(
                    "MatMul",
                    conv.readBy(tap, padded, formula),
                    formula.constant(
                        i -> kernel.at(i % outputs, i / outputs, tap),
                        conv.inputsPerGroup(),
                        outputs)));
    return conv.biased(sum, formula);
  }
}
