package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.onnx.analysis.Operator;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.TanhGelu;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Which products are quantised, and which other nodes read a tensor in 8 bits. */
final class Placement {
  private static final int INTEGER_OPERATORS = 10;
  private static final int PER_CHANNEL_SCALES = 13;
  private static final int HALF_SCALES = 19;
  private static final int FP8 = 19;

  private static final String NO_RANGE =
      "calibration found no range for it, as happens in a loop, in a branch that no sample took, and with values that are all zero or not finite";

  private final Graph graph;
  private final Target target;
  private final PrecisionChoice choice;
  private final Calibration calibration;
  private final NodeTypes types;
  private final Map<Node, QuantizableOp> products = new LinkedHashMap<>();
  private final Map<Node, Attention> attentions = new HashMap<>();
  private final Map<Node, Map<Value, Activation>> operands = new HashMap<>();

  /** The calibration's key for each activation that a node without weights reads. */
  private final Map<Activation, String> keys = new HashMap<>();

  private final Map<Activation, Set<Activation>> sharedScales = new HashMap<>();
  private final Set<Value> unsmoothed = new HashSet<>();
  private final Set<Value> widened = new HashSet<>();

  /** {@code free} says which nodes may change their precision. */
  Placement(
      Graph graph,
      Target target,
      PrecisionChoice choice,
      Calibration calibration,
      NodeTypes types,
      Predicate<Node> free) {
    this.graph = graph;
    this.target = target;
    this.choice = choice;
    this.calibration = calibration;
    this.types = types;
    if (choice.attention()) {
      // With one of its products in int8, attention is not fused at all.
      graph.nodes().stream()
          .flatMap(node -> Attention.endingAt(node).stream())
          .filter(attention -> attention.products().stream().allMatch(free))
          .forEach(
              attention -> attention.products().forEach(node -> attentions.put(node, attention)));
    }
  }

  boolean isEmpty() {
    return products.isEmpty() && operands.isEmpty();
  }

  /** The quantised products, in graph order. */
  Collection<QuantizableOp> products() {
    return products.values();
  }

  Optional<QuantizableOp> product(Node node) {
    return Optional.ofNullable(products.get(node));
  }

  Activation activation(QuantizableOp product) {
    Node node = product.node();
    return new Activation(
        product.activation(),
        node.body(),
        product.inChannels(),
        types.of(node),
        choice.of(product));
  }

  /** {@code value} as a node without weights would have it in 8 bits. */
  Activation operand(Node node, Value value) {
    return new Activation(value, node.body(), 1, types.of(node), Precision.INT8);
  }

  /** The 8-bit form in which {@code node} reads {@code input}, if it does. */
  Optional<Activation> rounded(Node node, Value input) {
    return product(node)
        .map(this::activation)
        .filter(activation -> activation.value() == input)
        .or(() -> Optional.ofNullable(operands.getOrDefault(node, Map.of()).get(input)));
  }

  /** The activations that nodes without weights read, with the calibration's key for each. */
  Map<Activation, String> operandKeys() {
    return keys;
  }

  /** The activations that must have the same scale as this one, and itself. */
  Set<Activation> sharingScaleWith(Activation activation) {
    return sharedScales.getOrDefault(activation, Set.of(activation));
  }

  /** fp8 keeps the digits of small numbers beside large ones, and equalising leaves no outliers. */
  boolean maySmooth(Activation activation) {
    return !activation.isFp8() && !choice.equalises() && !unsmoothed.contains(activation.value());
  }

  /**
   * Whether QuantizeLinear takes a 16-bit activation through fp32. TensorRT 10.6 fails an assertion
   * if it has to fuse fp16 scales with the arithmetic between two convolutions.
   */
  boolean quantisesFromFp32(Activation activation) {
    return activation.type() != FLOAT_VALUE && widened.contains(activation.value());
  }

  /** Quantises a product, with scales of the type {@code around} if it can, or says why not. */
  Optional<String> quantise(Node node, int around) {
    Attention attention = attentions.get(node);
    if (attention != null) {
      return quantise(attention, node, around);
    }
    Optional<String> obstacle =
        QuantizableOp.obstacle(node, calibration.computed(), target, choice);
    if (obstacle.isPresent()) {
      return obstacle;
    }
    QuantizableOp product = QuantizableOp.of(node, calibration.computed()).orElseThrow();
    boolean cpu = target == Target.CPU;
    int needed =
        choice.of(product) == Precision.FP8
            ? FP8
            : cpu && graph.opset() >= INTEGER_OPERATORS ? INTEGER_OPERATORS : PER_CHANNEL_SCALES;
    if (!types.allowsOpset(needed)) {
      return types.opsetObstacle(needed);
    }
    if (!calibration.covers(product.inputKey())
        || (product.isConvolution() && !calibration.covers(product.outputKey()))) {
      return Optional.of(NO_RANGE);
    }
    if (choice.fused()
        && product.isConvolution()
        && FusedChains.comesFromUnevenConcat(product.activation(), calibration)) {
      return Optional.of("it reads a Concat whose inputs are too different in range for one scale");
    }
    products.put(node, product);
    chooseScaleType(node, around, needed);
    if (choice.fusesGelu() && TanhGelu.gives(product.activation())) {
      unsmoothed.add(product.activation());
    }
    if (choice.fused() && product.isConvolution() && comesFromArithmetic(product.activation())) {
      widened.add(product.activation());
    }
    return Optional.empty();
  }

  /** Has a node without weights read one of its inputs in 8 bits. */
  void round(Node node, int slot) {
    Activation activation = operand(node, node.input(slot));
    operands.computeIfAbsent(node, unused -> new HashMap<>()).put(activation.value(), activation);
    keys.putIfAbsent(activation, Calibration.key(node, slot));
  }

  void shareScale(Activation one, Activation other) {
    Set<Activation> all = new HashSet<>(sharingScaleWith(one));
    all.addAll(sharingScaleWith(other));
    all.forEach(activation -> sharedScales.put(activation, all));
  }

  private Optional<String> quantise(Attention attention, Node node, int around) {
    if (!types.allowsOpset(PER_CHANNEL_SCALES)) {
      return types.opsetObstacle(PER_CHANNEL_SCALES);
    }
    if (!attention.products().stream().allMatch(calibration::coversInputs)) {
      return Optional.of(NO_RANGE);
    }
    chooseScaleType(node, around, PER_CHANNEL_SCALES);
    round(node, 0);
    round(node, 1);
    // The fused kernel gives int8, which needs a QuantizeLinear with no arithmetic before it.
    unsmoothed.addAll(attention.results());
    return Optional.empty();
  }

  private static boolean comesFromArithmetic(Value value) {
    Node node = value.producer().orElse(null);
    if (node == null || node.is("Relu", "Clip") || node.type().endsWith("Pool")) {
      return false;
    }
    return Operator.moves(node)
        ? Operator.data(node).stream().anyMatch(Placement::comesFromArithmetic)
        : Operator.usualClass(node).equals(Optional.of(PrecisionClass.POINTWISE))
            && (!node.is("Add") || node.inputs().stream().anyMatch(Value::isFixed));
  }

  private void chooseScaleType(Node node, int around, int opsetInFp32) {
    if (target != Target.CPU && types.allowsOpset(HALF_SCALES)) {
      types.lower(node, around);
    }
    graph.needOpset(types.isLowered(node) ? HALF_SCALES : opsetInFp32);
  }
}
