package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT32_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT8_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.UINT8_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Writes ONNX's integer operators. ONNX Runtime fuses QuantizeLinear and DequantizeLinear into them
 * only for some shapes, neighbours and optimisation levels, and otherwise dequantises the weights
 * on every run.
 */
final class IntegerQuantiser extends Quantiser {
  private static final int UNSIGNED_ZERO = 128;

  IntegerQuantiser(Placement placement, Scales scales, Constants constants) {
    super(placement, scales, constants);
  }

  @Override
  void quantise(QuantizableOp product, GraphEditor editor, UnaryOperator<Value> read) {
    Activation activation = placement.activation(product);
    Quantised input = quantised(activation, read.apply(activation.value()), editor);
    if (product.isConvolution()) {
      convolution(product, input, editor);
    } else {
      matrixProduct(product, input, read.apply(product.node().input(2)), editor);
    }
  }

  @Override
  int elementType(Activation activation) {
    return UINT8_VALUE;
  }

  private void convolution(QuantizableOp product, Quantised input, GraphEditor editor) {
    Node node = product.node();
    Value output = node.output(0);
    float[] steps = scales.ofWeights(product);
    Encoding encoding = scales.ofOutput(product);
    Quantised result =
        new Quantised(
            editor.newValue(output.name() + "_int8"),
            scalar(output.name() + "_scale", encoding.scale, FLOAT_VALUE, editor),
            scalar(output.name() + "_zero", (float) encoding.zero, UINT8_VALUE, editor));
    List<Value> inputs = new ArrayList<>(input.inputs());
    inputs.add(integerWeights(product, steps, editor));
    inputs.add(vector(product, "_scale", steps, FLOAT_VALUE, editor));
    inputs.add(vector(product, "_zero", new float[steps.length], INT8_VALUE, editor));
    inputs.add(result.scale());
    inputs.add(result.zero());
    TensorProto bias = product.currentBias();
    if (bias != null) {
      float step = inputEncoding(product).scale;
      inputs.add(
          editor.constant(
              node.input(2).name() + "_int32",
              constants.convert(
                  bias, INT32_VALUE, (index, value) -> value / (steps[(int) index] * step))));
    }
    node.setType("QLinearConv").setInputs(inputs).setOutput(0, result.values());
    editor.moveAfter(node).compute(output, "DequantizeLinear", result.inputs());
  }

  private void matrixProduct(
      QuantizableOp product, Quantised input, Value bias, GraphEditor editor) {
    Node node = product.node();
    Value output = node.output(0);
    float[] steps = scales.ofWeights(product);
    Value weights = integerWeights(product, steps, editor);
    Value integers = editor.newValue(output.name() + "_int32");
    List<Value> inputs = new ArrayList<>();
    for (int slot = 0; slot < 2; slot++) {
      Value operand = slot == product.slot() ? weights : input.values();
      inputs.add(
          product.transposes(slot)
              ? editor.add("Transpose", operand.name() + "_transposed", List.of(operand))
              : operand);
    }
    if (product.slot() == 0) {
      inputs.add(scalar(weights.name() + "_zero", UNSIGNED_ZERO, UINT8_VALUE, editor));
    }
    inputs.add(input.zero());
    editor.moveAfter(node);
    Value sums =
        editor.add(
            "Cast", output.name() + "_sums", List.of(integers), Protos.integer("to", FLOAT_VALUE));
    List<Value> factors = List.of(sums, productScale(product, steps, input, editor));
    node.setType("MatMulInteger").clearAttributes().setInputs(inputs).setOutput(0, integers);
    if (bias.isPresent()) {
      Value unbiased = editor.add("Mul", output.name() + "_unbiased", factors);
      editor.compute(output, "Add", List.of(unbiased, bias));
    } else {
      editor.compute(output, "Mul", factors);
    }
  }

  /**
   * What turns a product's integer sums into floats. ONNX Runtime folds that step into the kernel
   * only where it finds a product of two scales, so one of them is dequantised, which keeps the two
   * from being multiplied beforehand.
   */
  private Value productScale(
      QuantizableOp product, float[] steps, Quantised input, GraphEditor editor) {
    String wanted = product.node().output(0).name() + "_scale";
    if (product.slot() == 1 && !isBroadcastByBias(product)) {
      Value one = scalar("one_step", 1, INT8_VALUE, editor);
      Value step = editor.add("DequantizeLinear", wanted + "_step", List.of(one, input.scale()));
      return editor.add(
          "Mul", wanted, List.of(step, vector(product, "_scale", steps, FLOAT_VALUE, editor)));
    }
    float step = inputEncoding(product).scale;
    TensorProto.Builder both =
        constants
            .convert(Protos.floats(steps), FLOAT_VALUE, (i, scale) -> scale * step)
            .toBuilder();
    if (product.slot() == 0 && product.activation().rank() != 1) {
      both.addDims(1);
    }
    return editor.constant(wanted, both.build());
  }

  /** ONNX Runtime would fold such a bias into the kernel too, and lose the shape that it gives. */
  private static boolean isBroadcastByBias(QuantizableOp product) {
    Value result = product.node().output(0);
    return result.readers().stream()
        .filter(reader -> reader.is("Add") && reader.input(1).isFixed())
        .map(add -> add.input(1).rank())
        .anyMatch(
            rank ->
                product.outChannels() == 1
                    || rank == Value.UNKNOWN
                    || rank > Math.max(1, result.rank()));
  }

  private Value integerWeights(QuantizableOp product, float[] steps, GraphEditor editor) {
    // A first operand must be unsigned if the second is.
    int zero = product.slot() == 0 ? UNSIGNED_ZERO : 0;
    Constants.Change compensate = inputEncoding(product).compensation(product);
    Channels channel = product.channelOf(product.outAxis());
    Constants.Change quantise =
        (index, value) -> compensate.apply(index, value) / steps[channel.at(index)] + zero;
    return storeWeights(
        product,
        steps,
        "int8",
        () -> constants.convert(product.weights(), zero == 0 ? INT8_VALUE : UINT8_VALUE, quantise),
        editor);
  }

  private Encoding inputEncoding(QuantizableOp product) {
    return scales.of(placement.activation(product));
  }
}
