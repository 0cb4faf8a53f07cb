package dev.routetuner.onnx.precision;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.trial.KeptNode;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Projection;
import dev.routetuner.onnx.rewrite.TanhGelu;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The nodes of the user's model that are taken out of their class's precision, and why. */
final class KeptNodes {
  private final PrecisionChoice choice;
  private final Calibration calibration;
  private final Map<Node, PrecisionClass> classes;
  private final Map<Node, Exemption> exemptions = new LinkedHashMap<>();
  private final Set<Node> pinned = new HashSet<>();
  private final Map<Node, Node> mergedInto = new HashMap<>();

  private record Exemption(Precision precision, String reason) {}

  /** {@code graph} must be as it was loaded, since {@code -precision:except} counts its nodes. */
  KeptNodes(Graph graph, PrecisionChoice choice, Calibration calibration) {
    this.choice = choice;
    this.calibration = calibration;
    classes = NodeClasses.of(graph, Fp32OnlyNodes.of(graph));
    choice.requirePositionsBelow(classes.size());
    Precision around = choice.of(PrecisionClass.POINTWISE);
    int position = 0;
    for (Map.Entry<Node, PrecisionClass> member : classes.entrySet()) {
      Node node = member.getKey();
      if (choice.excepts(position++)) {
        Precision precision = choice.fallsBack(member.getValue()) ? around : Precision.KEEP;
        exemptions.put(node, new Exemption(precision, PrecisionKnobs.EXCEPT + " names it"));
      }
      choice.named().entryFor(node.origin().name()).ifPresent(entry -> name(node, entry));
    }
    List<Node> worst =
        classes.keySet().stream()
            .filter(
                node -> !exemptions.containsKey(node) && calibration.errorShare(node).isPresent())
            .sorted(worstFirst())
            .limit(choice.keepWorst())
            .toList();
    worst.forEach(
        node ->
            exemptions.put(
                node, new Exemption(around, "it is among the most sensitive to 8 bits")));
    if (around != Precision.KEEP) {
      keepProductsBeforeGelu(worst, new Exemption(around, "its GELU feeds a sensitive product"));
    }
    if (choice.fused()) {
      closeGaps(
          graph,
          worst,
          new Exemption(around, "it shares its end of a fused chain with a sensitive convolution"));
    }
    if (choice.mergesProjections()) {
      Projection.in(graph).forEach(this::keepTogether);
    }
  }

  /** The one node that these will become gets the most digits that any of them was to keep. */
  private void keepTogether(Projection projection) {
    Node survivor = projection.later();
    for (Node gone : List.of(projection.earlier(), projection.sum())) {
      mergedInto.put(gone, survivor);
      Precision own = precision(survivor).orElse(choice.of(PrecisionClass.CONV));
      precision(gone)
          .filter(wanted -> wanted.compareTo(own) < 0)
          .ifPresent(
              wanted ->
                  exemptions.put(
                      survivor, new Exemption(wanted, "it is merged with a node that is kept")));
    }
  }

  /** TensorRT 10.6 gives wrong results for an int8 product and its GELU that end in fp16. */
  private void keepProductsBeforeGelu(List<Node> worst, Exemption exemption) {
    for (Node node : worst) {
      TanhGelu.productBefore(Attention.beforeReshapes(node.input(0)), choice.fusesGelu())
          .filter(classes::containsKey)
          .ifPresent(product -> exemptions.putIfAbsent(product, exemption));
    }
  }

  private void closeGaps(Graph graph, List<Node> worst, Exemption exemption) {
    ChainEnds chains = new ChainEnds(graph);
    for (Node node : worst) {
      if (classes.get(node) == PrecisionClass.CONV) {
        chains
            .toNearerEnd(
                node, other -> classes.containsKey(other) && !exemptions.containsKey(other))
            .forEach(other -> exemptions.put(other, exemption));
      }
    }
  }

  /** What a node has in place of its class's precision, if it is kept. */
  Optional<Precision> precision(Node node) {
    return pinned.contains(node)
        ? Optional.of(Precision.KEEP)
        : Optional.ofNullable(exemptions.get(node)).map(Exemption::precision);
  }

  /** Keeps in fp32 a node that a rewrite has added. It is not the user's, and so is not listed. */
  void pin(Node node) {
    pinned.add(node);
  }

  /** Those that would otherwise have been lowered further, the most sensitive first. */
  List<KeptNode> list(NodeTypes types) {
    return exemptions.keySet().stream()
        .filter(node -> !precision(node).equals(Optional.of(classPrecision(node))))
        .sorted(worstFirst())
        .limit(KeptNode.MOST)
        .map(
            node ->
                new KeptNode(
                    node.origin().shortName(),
                    node.origin().type(),
                    HalfConversion.label(types.of(mergedInto.getOrDefault(node, node))),
                    requireNonNull(exemptions.get(node)).reason(),
                    calibration.errorShare(node).orElse(null)))
        .toList();
  }

  /** A name sets a floor, so it lowers no node that the route leaves in fp32. */
  private void name(Node node, Map.Entry<String, Precision> entry) {
    if (classPrecision(node) != Precision.KEEP
        && !precision(node).equals(Optional.of(Precision.KEEP))) {
      exemptions.put(node, new Exemption(entry.getValue(), "--layerPrecisions names it"));
    }
  }

  private Precision classPrecision(Node node) {
    return choice.of(requireNonNull(classes.get(node)));
  }

  private Comparator<Node> worstFirst() {
    return Comparator.comparingDouble(node -> -calibration.errorShare(node).orElse(0.0));
  }
}
