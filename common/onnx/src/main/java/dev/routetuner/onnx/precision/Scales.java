package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.io.WeightReader;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Chooses the scales of activations from their ranges, and of weights from their elements. */
final class Scales {
  /** x86 without VNNI adds two products in 16 bits, which larger weights would saturate. */
  private static final int CPU_WEIGHT_STEPS = 64;

  static final int SIGNED_STEPS = 127;
  private static final int UNSIGNED_STEPS = 255;
  private static final float LARGEST_FP8 = 448;
  private static final float LARGEST_BIAS = 0x1p30f;

  private final Placement placement;
  private final Target target;
  private final PrecisionChoice choice;
  private final Calibration calibration;
  private final WeightReader weights;
  private final Map<Activation, Encoding> encodings = new HashMap<>();

  Scales(
      Placement placement,
      Target target,
      PrecisionChoice choice,
      Calibration calibration,
      WeightReader weights) {
    this.choice = choice;
    this.placement = placement;
    this.target = target;
    this.calibration = calibration;
    this.weights = weights;
    placement.products().stream()
        .collect(Collectors.groupingBy(placement::activation))
        .forEach((activation, readers) -> encodings.put(activation, encode(activation, readers)));
    placement
        .operandKeys()
        .forEach(
            (activation, key) ->
                encodings.computeIfAbsent(activation, unused -> encode(key, activation.type())));
  }

  /** The encoding of an activation, which is the widest of those that share its scale. */
  Encoding of(Activation activation) {
    return placement.sharingScaleWith(activation).stream()
        .map(encodings::get)
        .filter(Objects::nonNull)
        .max(Comparator.comparingDouble(encoding -> encoding.scale))
        .orElseThrow();
  }

  /** The encoding of a convolution's result. What a Relu is about to drop needs no range. */
  Encoding ofOutput(QuantizableOp convolution) {
    String key = convolution.outputKey();
    boolean rectified = convolution.node().onlyReader("Relu").isPresent();
    return clipped(
        key, calibration.above(key)[0], rectified ? 0 : calibration.below(key)[0], FLOAT_VALUE);
  }

  /** One scale for each output channel; in fp8 one for all, as TensorRT's fused kernels need. */
  float[] ofWeights(QuantizableOp product) {
    Activation activation = placement.activation(product);
    if (activation.isFp8()) {
      float[] extent = new float[1];
      enlarge(extent, product, -1, Constants.Change.NONE);
      return new float[] {scale(extent[0] / LARGEST_FP8, activation.type())};
    }
    Encoding input = of(activation);
    float[] scales = new float[product.outChannels()];
    enlarge(scales, product, product.outAxis(), input.compensation(product));
    TensorProto bias = product.currentBias();
    float[] biases =
        target == Target.CPU && bias != null ? weights.all(bias) : new float[scales.length];
    for (int i = 0; i < scales.length; i++) {
      float ideal = scales[i] / (target == Target.CPU ? CPU_WEIGHT_STEPS : SIGNED_STEPS);
      // The bias of a channel with tiny weights must still fit in 32 bits.
      scales[i] =
          scale(
              Math.max(ideal, Math.abs(biases[i]) / input.scale / LARGEST_BIAS), activation.type());
    }
    return scales;
  }

  private Encoding encode(String key, int type) {
    return clipped(key, calibration.above(key)[0], calibration.below(key)[0], type);
  }

  private Encoding encode(Activation activation, List<QuantizableOp> readers) {
    String key = readers.get(0).inputKey();
    if (activation.isFp8()) {
      return new Encoding(scale(calibration.extent(key) / LARGEST_FP8, activation.type()), 0, null);
    }
    float[] above = calibration.above(key);
    float[] below = calibration.below(key);
    float[] sizes = new float[above.length];
    for (int i = 0; i < sizes.length; i++) {
      sizes[i] = Math.max(above[i], below[i]);
    }
    float[] shrink =
        placement.maySmooth(activation)
            ? Smoothing.factors(sizes, () -> weightsMet(activation, readers)).orElse(null)
            : null;
    if (shrink == null) {
      return clipped(key, Smoothing.max(above), Smoothing.max(below), activation.type());
    }
    // Outliers that keep to a few channels carry meaning, so these are never clipped.
    for (int i = 0; i < shrink.length; i++) {
      shrink[i] = HalfConversion.roundUp(1 / shrink[i], activation.type());
      above[i] *= shrink[i];
      below[i] *= shrink[i];
    }
    return span(Smoothing.max(above), Smoothing.max(below), activation.type(), shrink);
  }

  private float[] weightsMet(Activation activation, List<QuantizableOp> readers) {
    float[] sizes = new float[activation.channels()];
    readers.forEach(product -> enlarge(sizes, product, product.inAxis(), Constants.Change.NONE));
    return sizes;
  }

  /** Raises each of {@code sizes} to the greatest magnitude in its slice of the weights. */
  private void enlarge(float[] sizes, QuantizableOp product, int axis, Constants.Change change) {
    Channels channel = product.channelOf(axis);
    weights.forEachRun(
        product.weights(),
        (first, values, length) -> {
          change.applyTo(first, values, length);
          for (int i = 0; i < length; i++) {
            int at = channel.at(first + i);
            float size = Math.abs(values[i]);
            // Spares most elements the slower Math.max, and still lets NaN through.
            if (!(size <= sizes[at])) {
              sizes[at] = Math.max(sizes[at], size);
            }
          }
        });
  }

  /** The encoding of a range, less the rare magnitudes that the route lets saturate. */
  private Encoding clipped(String key, float above, float below, int type) {
    Histogram magnitudes = choice.clips() ? calibration.histogram(key).orElse(null) : null;
    if (magnitudes == null) {
      return span(above, below, type, null);
    }
    Function<Float, Encoding> upTo =
        limit -> span(Math.min(above, limit), Math.min(below, limit), type, null);
    OptionalDouble share = choice.percentile();
    return upTo.apply(
        share.isPresent()
            ? magnitudes.percentile(share.getAsDouble())
            : magnitudes.leastErrorLimit(limit -> upTo.apply((float) limit).scale));
  }

  private Encoding span(float above, float below, int type, float @Nullable [] shrink) {
    if (target != Target.CPU) {
      return new Encoding(scale(Math.max(above, below) / SIGNED_STEPS, type), 0, shrink);
    }
    float scale = scale((above + below) / UNSIGNED_STEPS, type);
    return new Encoding(scale, Math.min(UNSIGNED_STEPS, Math.round(below / scale)), shrink);
  }

  /** A scale that {@code type} holds exactly, as it does the reciprocal's magnitude. */
  private static float scale(float ideal, int type) {
    return HalfConversion.roundUp(Math.max(ideal, type == FLOAT16_VALUE ? 2e-5f : 1e-12f), type);
  }
}
