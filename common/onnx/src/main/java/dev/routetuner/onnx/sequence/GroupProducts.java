package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A long convolution in groups as one product, whose batch is the groups. The taps are cut into
 * runs: the inputs of one run lie side by side in a row, and each run has its own columns in the
 * result, which are then shifted and added. So both copies grow with only the root of the length.
 */
record GroupProducts(Conv1d conv) implements Products {
  private static final int LEAST_TAPS = 16;

  /** Narrower groups, such as depthwise ones, give products that are too small. */
  private static final int LEAST_INPUTS = 16;

  static Optional<Products> of(Conv1d conv) {
    boolean suits =
        conv.groups() > 1
            && conv.taps() >= LEAST_TAPS
            && conv.inputsPerGroup() >= LEAST_INPUTS
            && conv.stride() == 1
            && conv.dilation() == 1;
    return suits ? Optional.of(new GroupProducts(conv)) : Optional.empty();
  }

  @Override
  public List<Node> replaced() {
    return List.of(conv.node());
  }

  @Override
  public Value write(Value input, Formula formula, WeightReader weights, Consumer<Node> fp32) {
    long length = runLength();
    long runs = runs();
    long outputs = outputsPerGroup();
    Value padded = conv.padded(input, runs * length - conv.taps(), formula);
    Value groups =
        formula.transpose(
            formula.reshape(padded, 0L, 0L, (long) conv.groups(), (long) conv.inputsPerGroup()),
            2L,
            0L,
            1L,
            3L);
    Value rows =
        formula.concat(
            IntStream.range(0, runLength())
                .mapToObj(tap -> formula.trim(groups, 2, tap, length - 1 - tap, 1))
                .toList());
    Value product =
        formula.apply(
            "MatMul",
            formula.reshape(rows, 0L, -1L, length * conv.inputsPerGroup()),
            matrices(conv.kernel(weights), formula));
    Value parts = formula.reshapeLike(product, rows, runs * outputs);
    Value sum =
        formula.sum(
            runs(),
            run -> {
              long later = runs - 1 - run;
              Value columns = formula.trim(parts, 3, run * outputs, later * outputs, 1);
              return formula.trim(columns, 2, run * length, later * length, 1);
            });
    Value channels = formula.transpose(sum, 1L, 2L, 0L, 3L);
    return conv.biased(formula.reshape(channels, 0L, 0L, (long) conv.outputs()), formula);
  }

  /**
   * For each group, a row for each tap of a run and input, and a column for each run and output.
   */
  private Value matrices(Conv1d.Kernel kernel, Formula formula) {
    int length = runLength();
    int inputs = conv.inputsPerGroup();
    int outputs = outputsPerGroup();
    int height = length * inputs;
    int width = runs() * outputs;
    return formula.constant(
        i -> {
          int group = i / width / height;
          int row = i / width % height;
          int column = i % width;
          return kernel.at(
              group * outputs + column % outputs,
              row % inputs,
              column / outputs * length + row / inputs);
        },
        conv.groups(),
        height,
        width);
  }

  private int runLength() {
    return (int) Math.ceil(Math.sqrt(2.0 * conv.taps()));
  }

  private int runs() {
    return (conv.taps() + runLength() - 1) / runLength();
  }

  private int outputsPerGroup() {
    return conv.outputs() / conv.groups();
  }
}
