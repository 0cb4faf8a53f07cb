package dev.routetuner.onnx.precision;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A product of an activation and constant weights, which int8 kernels can compute.
 *
 * @param slot the input that holds the weights
 * @param stored the value that holds the weights, which products may share
 * @param bias a convolution's bias, if it has a constant one
 */
record QuantizableOp(
    Node node,
    int slot,
    Value activation,
    Value stored,
    TensorProto weights,
    @Nullable TensorProto bias) {
  /** Depthwise and first layers have fewer. They lose the most accuracy, so a route must ask. */
  private static final int LEAST_CHANNELS = 8;

  /** A matrix with a shorter side does not fill a tile of the tensor cores. */
  private static final int LEAST_SIDE = 16;

  /** The node as such a product, if any target can quantise it. */
  static Optional<QuantizableOp> of(Node node, ComputedWeights computed) {
    return find(node, computed).filter(product -> product.obstacle().isEmpty());
  }

  /** Why {@code target} cannot quantise a product or a convolution; nothing if it can. */
  static Optional<String> obstacle(
      Node node, ComputedWeights computed, Target target, PrecisionChoice choice) {
    QuantizableOp product = find(node, computed).orElse(null);
    if (product != null) {
      return product
          .obstacle()
          .or(() -> product.unwanted(choice))
          .or(() -> target == Target.CPU ? product.onCpu() : product.onTensorRt(target, choice));
    }
    return Optional.of(
        node.is("Einsum")
            ? "Einsum has no " + choice.of(PrecisionClass.MATMUL).label() + " form"
            : node.input(0).isFixed() || node.input(1).isFixed()
                ? "it has no constant weights that can be quantised"
                : "both of its operands vary, and 8 bits need constant weights");
  }

  private static Optional<QuantizableOp> find(Node node, ComputedWeights computed) {
    if (!node.is("MatMul", "Gemm", "Conv", "ConvTranspose") || !Operator.isFloat(node)) {
      return Optional.empty();
    }
    boolean convolution = node.is("Conv", "ConvTranspose");
    int slot = convolution || node.input(1).isFixed() ? 1 : 0;
    TensorProto bias = convolution ? computed.constant(node.input(2)).orElse(null) : null;
    return computed
        .constant(node.input(slot))
        .filter(weights -> !node.input(1 - slot).isConstant() && WeightReader.count(weights) > 0)
        .map(
            weights ->
                new QuantizableOp(
                    node, slot, node.input(1 - slot), node.input(slot).source(), weights, bias));
  }

  private Optional<String> obstacle() {
    if (weights.getDimsCount() < 2) {
      return Optional.of("its weights are a vector, which gains nothing from 8 bits");
    }
    if (node.is("ConvTranspose") && node.integer("group", 1) != 1) {
      return Optional.of("a ConvTranspose with groups has no scale for each output channel");
    }
    return slot == 0 && node.is("MatMul") && activation().rank() == Value.UNKNOWN
        ? Optional.of("its weights come first, and the rank of its other operand is not known")
        : Optional.empty();
  }

  private Optional<String> unwanted(PrecisionChoice choice) {
    boolean stem = choice.fused() && node.integer("group", 1) == 1;
    if (isThin() && !stem && !(choice.depthwise() && hasDepthwiseKernel())) {
      return Optional.of(
          "it has fewer than %d input channels in a group, which gain nothing from int8"
              .formatted(LEAST_CHANNELS));
    }
    return (choice.fused() || choice.of(this) == Precision.FP8)
            && !isConvolution()
            && weights.getDimsList().stream().anyMatch(side -> side < LEAST_SIDE)
        ? Optional.of(
            "its weights have a side under %d, which gains nothing from 8 bits"
                .formatted(LEAST_SIDE))
        : Optional.empty();
  }

  /** Whether TensorRT has an int8 kernel for it as a depthwise convolution. */
  boolean hasDepthwiseKernel() {
    return node.is("Conv")
        && node.integer("group", 1) > 1
        && weights.getDims(1) == 1
        && outChannels() % 8 == 0
        && weights.getDimsCount() == 4
        && Math.min(weights.getDims(2), weights.getDims(3)) >= 3;
  }

  private Optional<String> onCpu() {
    if (node.is("ConvTranspose")) {
      return Optional.of("ONNX Runtime has no integer ConvTranspose");
    }
    return node.is("Conv")
            && node.input(2).isPresent()
            && (bias == null || !bias.getDimsList().equals(List.of((long) outChannels())))
        ? Optional.of("ONNX Runtime's integer convolution needs a constant vector as its bias")
        : Optional.empty();
  }

  private Optional<String> onTensorRt(Target target, PrecisionChoice choice) {
    if (choice.fused()
        && target == Target.TENSORRT
        && isConvolution()
        && weights.getDimsCount() == 3) {
      return Optional.of(
          "TensorRT 10 cannot parse a one-dimensional convolution in int8, unless "
              + PrecisionKnobs.SIMPLIFY.name()
              + " rewrites it");
    }
    return isConvolution() || (inAxis() >= 0 && weights.getDimsCount() == 2)
        ? Optional.empty()
        : Optional.of(
            "for TensorRT, 8 bits need an untransposed activation times one matrix of weights");
  }

  /** Whether it is a convolution with few input channels in a group. */
  boolean isThin() {
    return node.is("Conv") && weights.getDims(1) < LEAST_CHANNELS;
  }

  /** A convolution's constant bias as it now is, which a pass may have corrected. */
  @Nullable TensorProto currentBias() {
    return isConvolution() && node.input(2).isAddedConstant() ? node.input(2).constant() : bias;
  }

  boolean isConvolution() {
    return node.is("Conv", "ConvTranspose");
  }

  /** Whether the node transposes this input before it multiplies. */
  boolean transposes(int input) {
    return node.integer(input == 0 ? "transA" : "transB", 0) != 0;
  }

  /** The weights' axis of output channels. */
  int outAxis() {
    if (isConvolution()) {
      return node.is("Conv") ? 0 : 1;
    }
    return weights.getDimsCount() - 2 + (transposes(slot) ? 1 - slot : slot);
  }

  /** The weights' axis that meets the activation's last; -1 if none does. */
  int inAxis() {
    return isConvolution() || slot == 0 || transposes(0)
        ? -1
        : weights.getDimsCount() - (transposes(1) ? 1 : 2);
  }

  /** How many ranges of the activation are measured. */
  int inChannels() {
    return inAxis() < 0 ? 1 : (int) weights.getDims(inAxis());
  }

  int outChannels() {
    return (int) weights.getDims(outAxis());
  }

  /** Gives the place along {@code axis} of each element of the weights; 0 for the axis -1. */
  Channels channelOf(int axis) {
    return Channels.along(weights.getDimsList(), axis);
  }

  /** How many channels a Conv reads, or else how many ranges of the activation are measured. */
  int channels() {
    return node.is("Conv") ? (int) (weights.getDims(1) * node.integer("group", 1)) : inChannels();
  }

  /** Gives the one of {@link #channels} that each element of the weights meets. */
  Channels inputChannelOf() {
    return node.is("Conv")
        ? Channels.inGroups(weights.getDimsList(), 1, node.integer("group", 1))
        : channelOf(inAxis());
  }

  /** A node has one product, and a hash of its weights would read them all. */
  @Override
  public int hashCode() {
    return node.hashCode();
  }

  String inputKey() {
    return "input_range_" + node.origin().index();
  }

  String outputKey() {
    return "output_range_" + node.origin().index();
  }
}
