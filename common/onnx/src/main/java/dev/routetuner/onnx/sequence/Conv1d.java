package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Slices;
import java.util.Optional;

/** A one-dimensional convolution in fp32, whose weights are stored. */
record Conv1d(Node node) {
  static Optional<Conv1d> of(Node node) {
    Value kernel = node.input(1);
    boolean suits =
        node.is("Conv")
            && node.body().graph().opset() >= Slices.OPSET
            && node.text("auto_pad", "NOTSET").equals("NOTSET")
            && !node.input(0).isFixed()
            && kernel.isConstant()
            && kernel.isFloat()
            && kernel.rank() == 3
            && WeightReader.fitsHeap(kernel.constant());
    return suits ? Optional.of(new Conv1d(node)) : Optional.empty();
  }

  int outputs() {
    return dim(0);
  }

  int inputsPerGroup() {
    return dim(1);
  }

  int taps() {
    return dim(2);
  }

  int groups() {
    return (int) node.integer("group", 1);
  }

  long stride() {
    return node.integerAt("strides", 0, 1);
  }

  long dilation() {
    return node.integerAt("dilations", 0, 1);
  }

  /** Reads the weights. */
  Kernel kernel(WeightReader weights) {
    float[] all = weights.all(node.input(1).constant());
    int inputs = inputsPerGroup();
    int taps = taps();
    return (output, input, tap) -> tap < taps ? all[(output * inputs + input) * taps + tap] : 0;
  }

  /** The weights, with zeros after the last tap. */
  interface Kernel {
    float at(int output, int input, int tap);
  }

  /** An input whose channels come last, with this padding and {@code extra} zeros after it. */
  Value padded(Value input, long extra, Formula formula) {
    return formula.pad(
        input, 1, node.integerAt("pads", 0, 0), node.integerAt("pads", 1, 0) + extra);
  }

  /** What one tap reads of a {@link #padded} input, for each position of the output. */
  Value readBy(int tap, Value padded, Formula formula) {
    return formula.trim(padded, 1, tap * dilation(), (taps() - 1 - tap) * dilation(), stride());
  }

  /** Adds the bias to a result whose channels come last. */
  Value biased(Value result, Formula formula) {
    return node.input(2).isPresent() ? formula.apply("Add", result, node.input(2)) : result;
  }

  private int dim(int axis) {
    return (int) node.input(1).constant().getDims(axis);
  }
}
