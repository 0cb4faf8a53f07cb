package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT8E4M3FN_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT32_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT8_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.UINT8_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.WeightReader;
import java.nio.ByteBuffer;

/** Makes the tensors of a rewritten model. */
final class Constants {

  private final ModelWriter writer;

  /** Changes one element. */
  interface Change {
    Change NONE = (index, value) -> value;

    float apply(long index, float value);

    /** Changes a run of elements in place. */
    default void applyTo(long first, float[] values, int length) {
      if (equals(NONE)) {
        return;
      }
      for (int i = 0; i < length; i++) {
        values[i] = apply(first + i, values[i]);
      }
    }
  }

  Constants(ModelWriter writer) {

    this.writer = writer;
  }

  /** A constant in a 16-bit type, with its masks and epsilons still doing their work. */
  TensorProto narrow(TensorProto source, int type) {
    boolean single = WeightReader.count(source) == 1;
    return convert(
        source,
        type,
        (index, value) ->
            HalfConversion.asMask(single ? HalfConversion.asEpsilon(value, type) : value, type));
  }

  /** A bound of Clip, which may use the type's whole range. */
  TensorProto bound(TensorProto source, int type) {
    return convert(
        source,
        type,
        (index, value) -> type == FLOAT_VALUE ? value : HalfConversion.asEpsilon(value, type));
  }

  TensorProto convert(TensorProto source, int type) {
    return convert(source, type, Change.NONE);
  }

  /** An fp32 tensor in another type. For an integer type, {@code change} keeps it in range. */
  TensorProto convert(TensorProto source, int type, Change change) {
    return writer.convert(
        source,
        type,
        (out, first, values, length) -> {
          change.applyTo(first, values, length);
          for (int i = 0; i < length; i++) {
            put(out, values[i], type);
          }
        });
  }

  private static void put(ByteBuffer out, float value, int type) {
    switch (type) {
      case FLOAT_VALUE -> out.putFloat(value);
      case INT32_VALUE -> out.putInt((int) Math.rint(value));
      // Only zero points are stored in fp8, and their byte is that of the integer 0.
      case INT8_VALUE, UINT8_VALUE, FLOAT8E4M3FN_VALUE -> out.put((byte) (int) Math.rint(value));
      default -> out.putShort(HalfConversion.bits(value, type));
    }
  }
}
