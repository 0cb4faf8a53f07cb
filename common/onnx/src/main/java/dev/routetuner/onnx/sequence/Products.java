package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.function.Consumer;

/** A way to compute one convolution with matrix products. */
interface Products {
  /** The convolution, and then the nodes after it that are replaced too. */
  List<Node> replaced();

  /**
   * Writes the last replaced node's result. It and {@code input} are [batch, position, channel].
   *
   * @param fp32 takes the new nodes that must stay in fp32
   */
  Value write(Value input, Formula formula, WeightReader weights, Consumer<Node> fp32);
}
