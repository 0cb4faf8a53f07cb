package dev.routetuner.onnx.precision;

import static java.util.Objects.requireNonNull;

import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Origin;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** What sample inputs showed: the ranges of a model's activations, and what 8 bits do to them. */
public final class Calibration {
  /** For routes without 8 bits. */
  public static final Calibration NONE =
      new Calibration(Map.of(), Map.of(), ComputedWeights.NONE, Equalisation.NONE);

  /** For each key, every channel's greatest value and then every channel's least, negated. */
  private final Map<String, float[]> extremes;

  private final Map<String, Histogram> histograms;
  private final ComputedWeights computed;
  private final Equalisation equalisation;
  private final Map<Origin, float[]> meanErrors;
  private final Map<Origin, Double> errorShares;

  Calibration(
      Map<String, float[]> extremes,
      Map<String, Histogram> histograms,
      ComputedWeights computed,
      Equalisation equalisation) {
    this(extremes, histograms, computed, equalisation, Map.of(), Map.of());
  }

  private Calibration(
      Map<String, float[]> extremes,
      Map<String, Histogram> histograms,
      ComputedWeights computed,
      Equalisation equalisation,
      Map<Origin, float[]> meanErrors,
      Map<Origin, Double> errorShares) {
    this.extremes = extremes;
    this.histograms = histograms;
    this.computed = computed;
    this.equalisation = equalisation;
    this.meanErrors = meanErrors;
    this.errorShares = errorShares;
  }

  Calibration withMeanErrors(Map<Origin, float[]> measured) {
    return new Calibration(extremes, histograms, computed, equalisation, measured, errorShares);
  }

  Calibration withErrorShares(Map<Origin, Double> measured) {
    return new Calibration(extremes, histograms, computed, equalisation, meanErrors, measured);
  }

  /** What 8 bits add on average to each of a product's output channels, if that was measured. */
  Optional<float[]> meanErrors(Node product) {
    return Optional.ofNullable(meanErrors.get(product.origin()));
  }

  /** A product's share of the error that 8 bits cause in the outputs, if that was measured. */
  Optional<Double> errorShare(Node product) {
    return Optional.ofNullable(errorShares.get(product.origin()));
  }

  /** The computed weights with which the ranges were laid out. */
  ComputedWeights computed() {
    return computed;
  }

  /** What was done to the model before its ranges were measured. */
  Equalisation equalisation() {
    return equalisation;
  }

  /** The key of an input of a node that has no weights. */
  static String key(Node node, int slot) {
    return "operand_range_" + node.origin().index() + "_" + slot;
  }

  /** The greatest magnitude in a tensor; 0 if no sample reached it. */
  float extent(String key) {
    return Smoothing.max(extremes.getOrDefault(key, new float[0]));
  }

  /** Whether the samples reached a tensor, and left it neither all zero nor infinite. */
  boolean covers(String key) {
    float top = extent(key);
    return top > 0 && Float.isFinite(top);
  }

  /** Whether it covers all the inputs of a node that has no weights. */
  boolean coversInputs(Node node) {
    return IntStream.range(0, node.inputs().size()).allMatch(slot -> covers(key(node, slot)));
  }

  /** The magnitudes in a tensor, if they were counted. */
  Optional<Histogram> histogram(String key) {
    return Optional.ofNullable(histograms.get(key));
  }

  /** How far each channel went above zero. */
  float[] above(String key) {
    float[] both = requireNonNull(extremes.get(key));
    return Arrays.copyOf(both, both.length / 2);
  }

  /** How far each channel went below zero. */
  float[] below(String key) {
    float[] both = requireNonNull(extremes.get(key));
    return Arrays.copyOfRange(both, both.length / 2, both.length);
  }
}
