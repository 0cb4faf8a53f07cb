package dev.routetuner.builder.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT32_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT8_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.UINT8_VALUE;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import dev.routetuner.common.onnx.graph.Body;
import dev.routetuner.common.onnx.graph.Op;
import dev.routetuner.common.onnx.graph.Protos;
import dev.routetuner.common.onnx.graph.Value;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Surrounds a product with QuantizeLinear and DequantizeLinear, in the form that a target fuses.
 */
final class Quantiser {
  /** x86 without VNNI adds two products in 16 bits, which larger weights would saturate. */
  private static final int CPU_WEIGHT_STEPS = 64;

  private static final int SIGNED_STEPS = 127;
  private static final int UNSIGNED_STEPS = 255;
  private static final float LARGEST_BIAS = 0x1p30f;

  private final Plan plan;
  private final Target target;
  private final Calibration calibration;
  private final WeightReader weights;
  private final Constants constants;
  private final Map<Feed, Grid> grids = new HashMap<>();

  /** An activation as several products share it. */
  private record Feed(Value value, Body body, int channels, int type) {}

  /** How a tensor maps to integers, after each channel is multiplied by its entry in shrink. */
  private static final class Grid {
    float @Nullable [] shrink;
    float scale;
    int zero;
  }

  Quantiser(
      Plan plan,
      Target target,
      Calibration calibration,
      WeightReader weights,
      Constants constants) {
    this.plan = plan;
    this.target = target;
    this.calibration = calibration;
    this.weights = weights;
    this.constants = constants;
  }

  /**
   * Adds a product whose node has no inputs yet.
   *
   * @param read gives a value's name in the node's floating-point type
   */
  void add(Site site, NodeProto.Builder node, Scope scope, Function<Value, String> read) {
    Op op = site.op();
    Grid grid = grid(site);
    float[] scales = weightScales(site, grid);
    node.addInput(activation(site, read.apply(site.activation()), scope));
    node.addInput(weights(site, grid, scales, scope));
    if (op.input(2).isPresent()) {
      node.addInput(
          target == Target.CPU ? bias(op.input(2), grid, scales, scope) : read.apply(op.input(2)));
    }
    if (target == Target.TENSORRT || !site.isConvolution()) {
      scope.graph().addNode(node);
      return;
    }
    // ONNX Runtime's integer convolution also returns integers.
    String output = node.getOutput(0);
    scope.graph().addNode(node.setOutput(0, scope.fresh(output + "_unrounded")));
    boolean rectified = op.output(0).onlyReader().filter(next -> next.is("Relu")).isPresent();
    Grid result = new Grid();
    span(
        result,
        calibration.above(site.outputKey())[0],
        rectified ? 0 : calibration.below(site.outputKey())[0],
        FLOAT_VALUE);
    round(node.getOutput(0), output, result, FLOAT_VALUE, scope);
  }

  /** The name of a site's activation, which is called {@code input}, once it is rounded. */
  String activation(Site site, String input, Scope scope) {
    Feed feed = feed(site);
    Grid grid = grid(site);
    return scope.once(
        feed,
        () -> {
          String smooth = input;
          if (grid.shrink != null) {
            String shrink =
                scope.constant(
                    input + "_shrink", constants.convert(Protos.floats(grid.shrink), feed.type()));
            smooth = scope.add("Mul", input + "_smooth", List.of(input, shrink));
          }
          return round(smooth, scope.fresh(input + "_rounded"), grid, feed.type(), scope);
        });
  }

  private Feed feed(Site site) {
    return new Feed(site.activation(), site.op().body(), site.inChannels(), plan.type(site.op()));
  }

  private Grid grid(Site site) {
    return grids.computeIfAbsent(feed(site), feed -> measure(site, feed));
  }

  private Grid measure(Site site, Feed feed) {
    float[] above = calibration.above(site.inputKey());
    float[] below = calibration.below(site.inputKey());
    float[] sizes = new float[above.length];
    for (int i = 0; i < sizes.length; i++) {
      sizes[i] = Math.max(above[i], below[i]);
    }
    Grid grid = new Grid();
    Smoothing.factors(sizes, () -> weightsMet(feed))
        .ifPresent(
            factors -> {
              float[] shrink = new float[factors.length];
              for (int i = 0; i < shrink.length; i++) {
                shrink[i] = Narrowing.roundUp(1 / factors[i], feed.type());
                above[i] *= shrink[i];
                below[i] *= shrink[i];
              }
              grid.shrink = shrink;
            });
    span(grid, Smoothing.max(above), Smoothing.max(below), feed.type());
    return grid;
  }

  private float[] weightsMet(Feed feed) {
    float[] sizes = new float[feed.channels()];
    feed.value().readers().stream()
        .flatMap(reader -> plan.site(reader).stream())
        .filter(site -> feed(site).equals(feed))
        .forEach(site -> enlarge(sizes, site, site.inAxis(), (index, value) -> value));
    return sizes;
  }

  /** Raises each of {@code sizes} to the greatest magnitude in its slice of the weights. */
  private void enlarge(float[] sizes, Site site, int axis, Constants.Change change) {
    LongToIntFunction channel = site.channelOf(axis);
    weights.forEach(
        site.weights(),
        (index, value) -> {
          int at = channel.applyAsInt(index);
          sizes[at] = Math.max(sizes[at], Math.abs(change.apply(index, value)));
        });
  }

  private void span(Grid grid, float above, float below, int type) {
    if (target == Target.TENSORRT) {
      grid.scale = scale(Math.max(above, below) / SIGNED_STEPS, type);
    } else {
      grid.scale = scale((above + below) / UNSIGNED_STEPS, type);
      grid.zero = Math.min(UNSIGNED_STEPS, Math.round(below / grid.scale));
    }
  }

  /** A scale that {@code type} holds exactly, as it does the reciprocal's magnitude. */
  private static float scale(float ideal, int type) {
    return Narrowing.roundUp(Math.max(ideal, type == FLOAT16_VALUE ? 2e-5f : 1e-12f), type);
  }

  private String round(String input, String output, Grid grid, int type, Scope scope) {
    String scale =
        scope.constant(input + "_scale", constants.convert(Protos.scalar(grid.scale), type));
    String zero =
        scope.constant(
            input + "_zero",
            constants.convert(
                Protos.scalar((float) grid.zero), target == Target.CPU ? UINT8_VALUE : INT8_VALUE));
    String integers = scope.add("QuantizeLinear", input + "_int8", List.of(input, scale, zero));
    return scope.addAs("DequantizeLinear", output, List.of(integers, scale, zero));
  }

  /** Undoes in the weights what smoothing does to the activation. */
  private static Constants.Change compensation(Site site, Grid grid) {
    float[] shrink = grid.shrink;
    LongToIntFunction channel = site.channelOf(site.inAxis());
    return shrink == null
        ? (index, value) -> value
        : (index, value) -> value / shrink[channel.applyAsInt(index)];
  }

  private float[] weightScales(Site site, Grid grid) {
    float[] scales = new float[site.outChannels()];
    enlarge(scales, site, site.outAxis(), compensation(site, grid));
    Value bias = site.op().input(2);
    float[] biases =
        target == Target.CPU && bias.isPresent() ? constants.read(bias) : new float[scales.length];
    for (int i = 0; i < scales.length; i++) {
      float ideal = scales[i] / (target == Target.CPU ? CPU_WEIGHT_STEPS : SIGNED_STEPS);
      // The bias of a channel with tiny weights must still fit in 32 bits.
      scales[i] =
          scale(
              Math.max(ideal, Math.abs(biases[i]) / grid.scale / LARGEST_BIAS),
              plan.type(site.op()));
    }
    return scales;
  }

  private String weights(Site site, Grid grid, float[] scales, Scope scope) {
    int type = plan.type(site.op());
    Value source = site.op().input(1).origin();
    String name = source.name();
    Constants.Change compensate = compensation(site, grid);
    LongToIntFunction channel = site.channelOf(site.outAxis());
    AttributeProto axis = Protos.integer("axis", site.outAxis());
    String scale = scope.constant(name + "_scale", constants.convert(Protos.floats(scales), type));
    String zero =
        scope.constant(
            name + "_zero", constants.convert(Protos.floats(new float[scales.length]), INT8_VALUE));
    // Products that treat shared weights alike still share them.
    List<Object> treatment =
        List.of(
            source,
            type,
            site.outAxis(),
            Protos.floats(scales),
            grid.shrink == null ? "plain" : grid);
    Scope home = scope.home(source);
    String integers;
    if (target == Target.CPU) {
      Constants.Change quantise =
          (index, value) -> compensate.apply(index, value) / scales[channel.applyAsInt(index)];
      integers =
          home.once(
              treatment,
              () ->
                  home.constant(
                      name + "_int8", constants.convert(site.weights(), INT8_VALUE, quantise)));
    } else {
      String floats =
          home.once(
              treatment,
              () ->
                  home.constant(
                      name + "_" + Narrowing.label(type),
                      constants.convert(site.weights(), type, compensate)));
      integers = scope.add("QuantizeLinear", name + "_int8", List.of(floats, scale, zero), axis);
    }
    return scope.add("DequantizeLinear", name + "_rounded", List.of(integers, scale, zero), axis);
  }

  private String bias(Value bias, Grid grid, float[] weightScales, Scope scope) {
    float[] scales = weightScales.clone();
    for (int i = 0; i < scales.length; i++) {
      scales[i] *= grid.scale;
    }
    String name = bias.name();
    String integers =
        scope.constant(
            name + "_int32",
            constants.convert(
                bias.constant(), INT32_VALUE, (index, value) -> value / scales[(int) index]));
    String scale =
        scope.constant(name + "_scale", constants.convert(Protos.floats(scales), FLOAT_VALUE));
    return scope.add(
        "DequantizeLinear", name + "_rounded", List.of(integers, scale), Protos.integer("axis", 0));
  }
}
