package dev.routetuner.core.space;

import dev.routetuner.core.error.BadRequestException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/** The knobs that rewrite the model before a back end sees it. */
public final class PrecisionKnobs {
  public static final String PREFIX = "-precision:";

  /** The nodes that keep their precision, spelled as {@link NodeRanges}. */
  public static final String EXCEPT = PREFIX + "except";

  /** Where TensorRT's form of int8 puts QuantizeLinear and DequantizeLinear. */
  public static final Knob PLACEMENT =
      new Knob(
          PREFIX + "placement",
          List.of("basic", "fused"),
          "basic",
          "Where int8 puts Q/DQ: before products alone, or also where TensorRT then keeps a chain of convolutions in int8, at stems, shortcuts, pooling and Concat.");

  public static final Knob DEPTHWISE =
      offOrOn("depthwise", "Whether -precision:conv=int8 takes in depthwise convolutions.");
  public static final Knob ATTENTION =
      offOrOn("attention", "Whether -precision:matmul=int8 takes in attention's two products.");

  public static final Knob CALIBRATION =
      new Knob(
          PREFIX + "calibration",
          List.of("max", "p99.9", "p99.99", "p99.999", "mse"),
          "max",
          "Where int8 saturates: at the greatest magnitude that the samples gave, at a percentile, or where the squared error is least.");

  public static final Knob FALLBACK =
      new Knob(
          PREFIX + "fallback",
          List.of(Precision.KEEP.label(), PrecisionClass.POINTWISE.label()),
          Precision.KEEP.label(),
          "The precision of the nodes that -precision:except takes out of int8 or fp8: the model's own, or that of -precision:pointwise.");

  public static final Knob BIAS =
      offOrOn(
          "bias_correction",
          "Whether the mean error that 8 bits leave in each channel is taken from its bias.");
  public static final Knob EQUALISE =
      offOrOn(
          "equalise",
          "Whether the channels that int8 reads are first evened out, by factors that the weights undo.");
  public static final Knob KEEP_WORST =
      new Knob(
          PREFIX + "keep_worst",
          List.of(),
          "0",
          "How many of the products that are most sensitive to 8 bits take the precision of -precision:pointwise instead.");
  public static final Knob SIMPLIFY =
      offOrOn(
          "simplify",
          "Whether a lowered model is rewritten to give the same with less work, such as by computing only the class token that it goes on with.");

  public static final Knob SEQUENCE_FIRST =
      offOrOn(
          "sequence_first",
          "Whether a lowered transformer has its positions before its batch, which saves the transposes around each attention.");
  public static final Knob FAST_GELU =
      offOrOn(
          "fast_gelu",
          "Whether a lowered model computes GELU with tanh, which is faster than erf and differs by less than 0.0005.");

  public static final Knob CHANNELS_LAST =
      offOrOn(
          "channels_last",
          "Whether short 1-D convolutions in 16 bits become matrix products, which saves the changes of layout around each.");
  public static final Knob UNFOLD_GROUPS =
      offOrOn(
          "unfold_groups",
          "Whether a long 1-D convolution in groups and 16 bits becomes one matrix product.");

  public static final Knob MERGE_PROJECTIONS =
      offOrOn(
          "merge_projections",
          "Whether two 1x1 convolutions that a lowered model adds, as a residual block does with its projection, become one.");

  private PrecisionKnobs() {}

  public static List<Knob> tensorrt() {
    return knobs(
        List.of(Precision.values()),
        List.of(
            PLACEMENT,
            DEPTHWISE,
            ATTENTION,
            CALIBRATION,
            FALLBACK,
            BIAS,
            EQUALISE,
            KEEP_WORST,
            SIMPLIFY,
            SEQUENCE_FIRST,
            FAST_GELU,
            CHANNELS_LAST,
            UNFOLD_GROUPS,
            MERGE_PROJECTIONS));
  }

  /** ONNX Runtime's CPU has no bf16 arithmetic. */
  public static List<Knob> onnxRuntime() {
    return knobs(
        List.of(Precision.KEEP, Precision.FP16, Precision.INT8),
        List.of(CALIBRATION, FALLBACK, BIAS, KEEP_WORST, SIMPLIFY));
  }

  public static boolean isPrecision(String knob) {
    return knob.startsWith(PREFIX);
  }

  /** Whether the knob sets the precision of a class, as {@link #EXCEPT} and the options do not. */
  public static boolean isClass(String knob) {
    return Stream.of(PrecisionClass.values()).anyMatch(group -> group.knob().equals(knob));
  }

  /** Whether an expression or a route gives any class this precision. */
  public static boolean names(String expression, Precision precision) {
    return Term.split(expression).stream()
        .anyMatch(term -> isClass(term.knob()) && term.values().contains(precision.label()));
  }

  /** The precisions below fp32 that an expression or a route gives to any class. */
  public static List<Precision> lowered(String expression) {
    return Precision.belowFp32().filter(low -> names(expression, low)).toList();
  }

  /** Whether an expression or a route gives any class 8 bits, which need calibration samples. */
  public static boolean quantises(String expression) {
    return lowered(expression).stream().anyMatch(Precision::isQuantised);
  }

  /**
   * Refuses an expression or a route that lowers a class while TensorRT chooses precisions itself.
   *
   * @param builderPrecisions those that {@code --fp16} and its like allow
   */
  public static void requireStrongTyping(String expression, List<String> builderPrecisions) {
    if (!builderPrecisions.isEmpty() && !lowered(expression).isEmpty()) {
      throw new BadRequestException(
          "The -precision: knobs set each node's type, and --fp16, --bf16, --int8 and --best leave that to TensorRT. Use the knobs or the flags.");
    }
  }

  /** Every node that a well-formed expression excepts in any of its routes. */
  public static BitSet excepted(String expression) {
    BitSet nodes = new BitSet();
    Term.split(expression).stream()
        .filter(term -> term.knob().equals(EXCEPT))
        .flatMap(term -> term.values().stream())
        .forEach(value -> NodeRanges.parse(value).ifPresent(nodes::or));
    return nodes;
  }

  /** Refuses {@code excepted} unless a model with {@code count} nodes in its classes has them. */
  public static void requireNodes(BitSet excepted, int count) {
    if (excepted.length() > count) {
      throw new BadRequestException(
          "%s names node %d, but the model has %d nodes in its classes, counted from 0. Use a route that was made for this model."
              .formatted(EXCEPT, excepted.length() - 1, count));
    }
  }

  private static Knob offOrOn(String name, String help) {
    return new Knob(PREFIX + name, List.of("off", "on"), "off", help);
  }

  private static List<Knob> knobs(List<Precision> runnable, List<Knob> options) {
    List<Knob> knobs = new ArrayList<>();
    for (PrecisionClass group : PrecisionClass.values()) {
      List<String> values = runnable.stream().filter(group::takes).map(Precision::label).toList();
      knobs.add(
          new Knob(
              group.knob(),
              values,
              Precision.KEEP.label(),
              "The precision of " + members(group) + "."));
    }
    knobs.add(
        new Knob(
            EXCEPT,
            List.of(),
            NodeRanges.NONE,
            "The nodes that keep their precision, such as 3,17-20: positions from 0 among the nodes of all classes."));
    knobs.addAll(options);
    return List.copyOf(knobs);
  }

  private static String members(PrecisionClass group) {
    return switch (group) {
      case MATMUL -> "matrix products and their biases";
      case CONV -> "convolutions, with their biases and batch normalisations";
      case NORM -> "normalisations, whole or spelled out in smaller operators";
      case SOFTMAX -> "softmax and log-softmax";
      case POINTWISE -> "arithmetic, activations, pooling, resizing and reductions";
    };
  }
}
