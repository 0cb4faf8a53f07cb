package dev.routetuner.onnx.precision;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.NodeRanges;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.PrecisionKnobs;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/** What a route's precision knobs ask for. */
public final class PrecisionChoice {
  private final Map<PrecisionClass, Precision> byClass = new EnumMap<>(PrecisionClass.class);
  private final BitSet except;
  private final Map<String, String> knobs;
  private final NamedPrecisions named;

  /** Takes the checked values of a route's knobs, and ignores those of other knobs. */
  public PrecisionChoice(Map<String, String> knobs, NamedPrecisions named) {
    this.named = named;
    this.knobs = Map.copyOf(knobs);
    for (PrecisionClass group : PrecisionClass.values()) {
      String value = knobs.getOrDefault(group.knob(), Precision.KEEP.label());
      byClass.put(group, Precision.valueOf(value.toUpperCase(Locale.ROOT)));
    }
    except =
        NodeRanges.parse(knobs.getOrDefault(PrecisionKnobs.EXCEPT, NodeRanges.NONE)).orElseThrow();
  }

  public boolean needsCalibration() {
    return byClass.values().stream().anyMatch(Precision::isQuantised);
  }

  /** What calibration must measure. One run serves every placement that the target has. */
  public CalibrationModel.Readings readings(Target target) {
    return new CalibrationModel.Readings(
        target != Target.CPU,
        clips(),
        equalises(),
        equalises() && fusesGelu(),
        mergesProjections());
  }

  public boolean correctsBias() {
    return needsCalibration() && isSet(PrecisionKnobs.BIAS);
  }

  /** How many of the most sensitive products stay out of 8 bits. */
  public int keepWorst() {
    int count = Integer.parseInt(knobs.getOrDefault(PrecisionKnobs.KEEP_WORST.name(), "0"));
    return needsCalibration() ? Math.max(0, count) : 0;
  }

  /** The knobs that decide how each product is rounded. Routes that agree in them round alike. */
  public Map<String, String> rounding() {
    Map<String, String> rounding = new HashMap<>();
    byClass.forEach(
        (group, precision) -> {
          if (precision.isQuantised()) {
            rounding.put(group.knob(), precision.label());
          }
        });
    Stream.of(
            PrecisionKnobs.PLACEMENT,
            PrecisionKnobs.DEPTHWISE,
            PrecisionKnobs.ATTENTION,
            PrecisionKnobs.CALIBRATION,
            PrecisionKnobs.EQUALISE,
            PrecisionKnobs.FAST_GELU,
            PrecisionKnobs.MERGE_PROJECTIONS,
            PrecisionKnobs.SIMPLIFY)
        .filter(this::isSet)
        .forEach(option -> rounding.put(option.name(), knobs.get(option.name())));
    return rounding;
  }

  /** The same 8 bits with no exceptions, and all else in fp32. */
  PrecisionChoice productsAlone() {
    return new PrecisionChoice(rounding(), NamedPrecisions.NONE);
  }

  NamedPrecisions named() {
    return named;
  }

  /** Whether int8 may saturate within the range that the samples gave. */
  boolean clips() {
    return isSet(PrecisionKnobs.CALIBRATION) && byClass.containsValue(Precision.INT8);
  }

  /** The share of a tensor's elements that must not saturate; nothing to seek the least error. */
  OptionalDouble percentile() {
    String method = knobs.getOrDefault(PrecisionKnobs.CALIBRATION.name(), "");
    return method.startsWith("p")
        ? OptionalDouble.of(Double.parseDouble(method.substring(1)) / 100)
        : OptionalDouble.empty();
  }

  boolean equalises() {
    return isSet(PrecisionKnobs.EQUALISE) && byClass.containsValue(Precision.INT8);
  }

  /** Whether GELU must stay in the kernel of the product before it, which a Mul would prevent. */
  boolean fusesGelu() {
    return isSet(PrecisionKnobs.FAST_GELU);
  }

  boolean mergesProjections() {
    return isSet(PrecisionKnobs.MERGE_PROJECTIONS);
  }

  boolean convolvesIn2d(Target target) {
    return isSet(PrecisionKnobs.SIMPLIFY)
        && target != Target.CPU
        && of(PrecisionClass.CONV) == Precision.INT8;
  }

  boolean convolvesIn16Bits() {
    return of(PrecisionClass.CONV) == Precision.FP16 || of(PrecisionClass.CONV) == Precision.BF16;
  }

  boolean fused() {
    return isSet(PrecisionKnobs.PLACEMENT);
  }

  boolean depthwise() {
    return isSet(PrecisionKnobs.DEPTHWISE);
  }

  boolean attention() {
    return isSet(PrecisionKnobs.ATTENTION) && of(PrecisionClass.MATMUL) == Precision.INT8;
  }

  boolean asksForAttentionInFp8() {
    return isSet(PrecisionKnobs.ATTENTION) && of(PrecisionClass.MATMUL) == Precision.FP8;
  }

  public boolean keepsAll() {
    return byClass.values().stream().allMatch(Precision.KEEP::equals);
  }

  Precision of(PrecisionClass group) {
    return requireNonNull(byClass.get(group));
  }

  /** The 8 bits that a quantised product has. */
  Precision of(QuantizableOp product) {
    return of(product.isConvolution() ? PrecisionClass.CONV : PrecisionClass.MATMUL);
  }

  /** Whether an excepted node of this class takes the precision of the arithmetic around it. */
  boolean fallsBack(PrecisionClass group) {
    return isSet(PrecisionKnobs.FALLBACK) && of(group).isQuantised();
  }

  boolean excepts(int position) {
    return except.get(position);
  }

  void requirePositionsBelow(int count) {
    PrecisionKnobs.requireNodes(except, count);
  }

  boolean isSet(Knob option) {
    return !knobs.getOrDefault(option.name(), option.defaultValue()).equals(option.defaultValue());
  }
}
