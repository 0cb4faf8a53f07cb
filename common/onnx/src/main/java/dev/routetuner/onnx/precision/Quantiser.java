package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Writes products in 8 bits, in the form that one back end runs fastest. */
abstract class Quantiser {
  final Placement placement;
  final Scales scales;
  final Constants constants;

  /** A tensor in 8 bits, with its scale and its zero point. */
  record Quantised(Value values, Value scale, Value zero) {
    List<Value> inputs() {
      return List.of(values, scale, zero);
    }
  }

  Quantiser(Placement placement, Scales scales, Constants constants) {
    this.placement = placement;
    this.scales = scales;
    this.constants = constants;
  }

  /**
   * Rewrites a product, before which {@code editor} stands.
   *
   * @param read gives a value in the product's floating-point type
   */
  abstract void quantise(QuantizableOp product, GraphEditor editor, UnaryOperator<Value> read);

  /** The element type of an activation in 8 bits. */
  abstract int elementType(Activation activation);

  /** An activation, which {@code floats} holds, after it has been through 8 bits. */
  final Value rounded(Activation activation, Value floats, GraphEditor editor) {
    List<Value> inputs = quantised(activation, floats, editor).inputs();
    return editor.once(
        activation, () -> editor.add("DequantizeLinear", floats.name() + "_rounded", inputs));
  }

  final Quantised quantised(Activation activation, Value floats, GraphEditor editor) {
    Encoding encoding = scales.of(activation);
    Value smooth =
        editor.once(List.of(activation, "smooth"), () -> smooth(activation, floats, editor));
    String name = smooth.name();
    Value scale =
        editor.once(
            List.of(activation, "scale"),
            () -> scalar(name + "_scale", encoding.scale, activation.type(), editor));
    Value zero =
        editor.once(
            List.of(activation, "zero"),
            () -> scalar(name + "_zero", (float) encoding.zero, elementType(activation), editor));
    Value values =
        editor.once(
            List.of(activation, "values"),
            () ->
                editor.add(
                    "QuantizeLinear",
                    name + "_" + activation.precision().label(),
                    placement.quantisesFromFp32(activation)
                        ? List.of(
                            editor.add(
                                "Cast",
                                name + "_wide",
                                List.of(smooth),
                                Protos.integer("to", FLOAT_VALUE)),
                            scalar(name + "_wide_scale", encoding.scale, FLOAT_VALUE, editor),
                            zero)
                        : List.of(smooth, scale, zero)));
    return new Quantised(values, scale, zero);
  }

  final Value scalar(String name, float value, int type, GraphEditor editor) {
    return editor.constant(name, constants.convert(Protos.scalar(value), type));
  }

  /** A vector that is named after a product's weights. */
  final Value vector(
      QuantizableOp product, String suffix, float[] values, int type, GraphEditor editor) {
    return editor.constant(
        product.stored().name() + suffix, constants.convert(Protos.floats(values), type));
  }

  /** Stores a product's weights. Products that treat shared weights alike still share them. */
  final Value storeWeights(
      QuantizableOp product,
      float[] weightScales,
      String label,
      Supplier<TensorProto> tensor,
      GraphEditor editor) {
    Activation activation = placement.activation(product);
    Encoding input = scales.of(activation);
    List<Object> treatment =
        List.of(
            product.stored(),
            activation.type(),
            product.slot(),
            product.outAxis(),
            Protos.floats(weightScales),
            input.shrink == null ? "plain" : input);
    GraphEditor home = editor.home(product.stored());
    return home.once(
        treatment, () -> home.constant(product.stored().name() + "_" + label, tensor.get()));
  }

  private Value smooth(Activation activation, Value floats, GraphEditor editor) {
    float[] shrink = scales.of(activation).shrink;
    if (shrink == null) {
      return floats;
    }
    Value factors =
        editor.constant(
            floats.name() + "_shrink", constants.convert(Protos.floats(shrink), activation.type()));
    return editor.add("Mul", floats.name() + "_smooth", List.of(floats, factors));
  }
}
