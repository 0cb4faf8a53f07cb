package dev.routetuner.builder.precision;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.common.onnx.graph.Op;
import dev.routetuner.common.onnx.graph.Operator;
import dev.routetuner.common.onnx.graph.Value;
import dev.routetuner.common.tensor.Dims;
import java.util.List;
import java.util.Optional;
import java.util.function.LongToIntFunction;

/**
 * A product of an activation and constant weights, which int8 kernels can compute.
 *
 * @param outAxis the weights' axis of output channels
 * @param inAxis the weights' axis that meets the activation's last; -1 for a convolution
 */
record Site(Op op, int outAxis, int inAxis) {
  /** Depthwise and first layers gain no speed from int8, and lose the most accuracy. */
  private static final int LEAST_CHANNELS = 8;

  static Optional<Site> of(Op op) {
    Value weights = op.input(1);
    if (op.input(0).isConstant()
        || !weights.isConstant()
        || weights.rank() < 2
        || !Operator.isFloat(op)
        || WeightReader.count(weights.constant()) == 0) {
      return Optional.empty();
    }
    boolean matrix = weights.rank() == 2;
    int turned = op.integer("transB", 0) == 0 ? 0 : 1;
    return Optional.ofNullable(
        switch (op.type()) {
          case "MatMul" -> matrix ? new Site(op, 1, 0) : null;
          case "Gemm" ->
              matrix && op.integer("transA", 0) == 0 ? new Site(op, 1 - turned, turned) : null;
          case "Conv" ->
              weights.constant().getDims(1) >= LEAST_CHANNELS ? new Site(op, 0, -1) : null;
          case "ConvTranspose" -> op.integer("group", 1) == 1 ? new Site(op, 1, -1) : null;
          default -> null;
        });
  }

  /** ONNX Runtime has no integer ConvTranspose, and needs any bias as a constant vector. */
  boolean suits(Target target) {
    Value bias = op.input(2);
    return target == Target.TENSORRT
        || (!op.is("ConvTranspose")
            && (!bias.isPresent()
                || (bias.isConstant()
                    && bias.constant().getDimsList().equals(List.of((long) outChannels())))));
  }

  Value activation() {
    return op.input(0);
  }

  TensorProto weights() {
    return op.input(1).constant();
  }

  boolean isConvolution() {
    return inAxis < 0;
  }

  /** How many ranges of the activation are measured. */
  int inChannels() {
    return isConvolution() ? 1 : (int) weights().getDims(inAxis);
  }

  int outChannels() {
    return (int) weights().getDims(outAxis);
  }

  /** Gives the place along {@code axis} of each element of the weights; 0 for the axis -1. */
  LongToIntFunction channelOf(int axis) {
    if (axis < 0) {
      return index -> 0;
    }
    List<Long> dims = weights().getDimsList();
    long inner = Dims.count(dims.subList(axis + 1, dims.size()));
    long size = dims.get(axis);
    return index -> (int) (index / inner % size);
  }

  String inputKey() {
    return "input_range_" + op.index();
  }

  String outputKey() {
    return "output_range_" + op.index();
  }
}
