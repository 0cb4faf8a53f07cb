package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BFLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.DOUBLE_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.core.data.Halves;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.io.OnnxTypes;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.FoldBatchNorm;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/** How fp32 numbers become 16-bit ones, and which constants cannot. */
final class HalfConversion {
  private static final float LARGEST_FP16 = 65504;
  private static final float LARGEST_BF16 = 0x1.fep127f;

  /** A finite number from here on stands for infinity. */
  private static final float HUGE = 1e9f;

  private final WeightReader weights;
  private final Map<Value, Boolean> fitting = new HashMap<>();
  private final IdentityHashMap<TensorProto, float[]> extremes = new IdentityHashMap<>();

  HalfConversion(WeightReader weights) {
    this.weights = weights;
  }

  static String label(int type) {
    return OnnxTypes.of(type).orElseThrow().label();
  }

  /** Rounds to nearest, but never from a finite number to an infinite one. */
  static short bits(float value, int type) {
    float largest = largest(type);
    float bounded =
        Math.abs(value) > largest && Float.isFinite(value) ? Math.copySign(largest, value) : value;
    return type == FLOAT16_VALUE ? Halves.toFp16(bounded) : Halves.toBf16(bounded);
  }

  /** The least number of {@code type} that is not below the positive {@code value}. */
  static float roundUp(float value, int type) {
    if (type == FLOAT_VALUE) {
      return value;
    }
    short bits = bits(value, type);
    float nearest = widen(bits, type);
    return nearest >= value || nearest == largest(type) ? nearest : widen((short) (bits + 1), type);
  }

  /**
   * A mask's "minus infinity" becomes a quarter of the type's range. That still vanishes in a
   * softmax, and leaves room to add scores and a second mask, so no row turns into NaN.
   */
  static float asMask(float value, int type) {
    return value < -largest(type) && Float.isFinite(value) ? mask(type) : value;
  }

  /** What stands for a mask's "minus infinity" in {@code type}. */
  static float mask(int type) {
    return -largest(type) / 4;
  }

  /** Whether a type other than fp32 has fp32's range, and so may hold its masks. */
  static boolean outrangesFp16(int type) {
    return type == DOUBLE_VALUE || type == BFLOAT16_VALUE;
  }

  /**
   * Whether a constant holds a mask that is beyond {@code type}. More numbers count on the way to a
   * softmax, where masks are also written as -1e5 or as (shown - 1) * 1e9.
   */
  boolean holdsMask(TensorProto tensor, int type, boolean beforeSoftmax) {
    if (tensor.getDataType() != FLOAT_VALUE) {
      return false;
    }
    float[] range = extremes.computeIfAbsent(tensor, this::finiteRange);
    boolean low = range[0] < -largest(type) && (beforeSoftmax || range[0] <= -HUGE);
    boolean high = range[1] > largest(type) && beforeSoftmax && range[1] >= HUGE;
    return low || high;
  }

  /** An epsilon stays above zero, so that what it guards against cannot happen. */
  static float asEpsilon(float value, int type) {
    float least = widen((short) 1, type);
    return value != 0 && Math.abs(value) < least ? Math.copySign(least, value) : value;
  }

  /** Whether fp16 can stand in for all the constants that a node computes with. */
  boolean fitsFp16(Node node) {
    if (node.is("Clip", "Min", "Max") || FoldBatchNorm.isFoldable(node)) {
      return true;
    }
    if (node.is("ConstantOfShape")) {
      return node.attribute("value").map(value -> fits(value.getT())).orElse(true);
    }
    for (Value input : Operator.data(node)) {
      if (input.isConstant()
          && (!fitting.computeIfAbsent(input.source(), value -> fits(value.constant()))
              || (node.is("Mul", "Div") && isTinyFactor(input.constant())))) {
        return false;
      }
    }
    return true;
  }

  private float[] finiteRange(TensorProto tensor) {
    float[] range = {0, 0};
    weights.forEach(
        tensor,
        (index, value) -> {
          if (Float.isFinite(value)) {
            range[0] = Math.min(range[0], value);
            range[1] = Math.max(range[1], value);
          }
        });
    return range;
  }

  private boolean fits(TensorProto tensor) {
    boolean single = WeightReader.count(tensor) == 1;
    boolean[] fits = {true};
    weights.forEachRun(
        tensor,
        (first, values, length) -> {
          for (int i = 0; i < length; i++) {
            float size = Math.abs(values[i]);
            if (size > LARGEST_FP16 && size < HUGE && !(single && values[i] < 0)) {
              fits[0] = false;
            }
          }
        });
    return fits[0];
  }

  /**
   * Unlike an epsilon, a factor must keep its digits, and below 2^-17 fp16 has under seven bits.
   */
  private boolean isTinyFactor(TensorProto tensor) {
    float size = WeightReader.count(tensor) == 1 ? Math.abs(weights.all(tensor)[0]) : 0;
    return size > 0 && size < 0x1p-17f;
  }

  private static float largest(int type) {
    return type == FLOAT16_VALUE ? LARGEST_FP16 : LARGEST_BF16;
  }

  private static float widen(short bits, int type) {
    return type == FLOAT16_VALUE ? Halves.fromFp16(bits) : Halves.fromBf16(bits);
  }
}
