package dev.routetuner.onnx.precision;

import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.Projection;
import dev.routetuner.onnx.rewrite.TanhGelu;
import dev.routetuner.onnx.sequence.ConvolveByProducts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/** The fp32 nodes of a model whose precision the {@code -precision:} knobs can lower. */
public final class PrecisionClasses {
  private PrecisionClasses() {}

  /**
   * A node that belongs to a class.
   *
   * @param position what {@code -precision:except} calls it: its index in the list
   * @param name the node's name, or its first output's if it has none
   * @param inStem whether it is a first layer with weights on the float inputs, or comes before one
   */
  public record Node(
      int position, PrecisionClass precisionClass, String opType, String name, boolean inStem) {}

  /**
   * The nodes in graph order, with subgraphs and functions in place. No external weights are read,
   * so the model's own file is enough.
   *
   * @throws BadRequestException if the file is no model that can be tuned
   */
  public static List<Node> read(Path onnx) throws IOException {
    ModelSignature.read(onnx);
    List<Node> nodes = new ArrayList<>();
    Graph graph = Graphs.load(onnx);
    Set<?> stem = Stem.of(graph);
    NodeClasses.of(graph, Fp32OnlyNodes.of(graph))
        .forEach(
            (node, group) ->
                nodes.add(
                    new Node(
                        nodes.size(),
                        group,
                        node.type(),
                        node.origin().name(),
                        stem.contains(node))));
    return List.copyOf(nodes);
  }

  /** The optional knobs that would change something in a model. No weights are read. */
  public static List<Knob> applicableKnobs(Path onnx) throws IOException {
    Graph graph = Graphs.load(onnx);
    List<Knob> knobs = new ArrayList<>();
    BiConsumer<Knob, Boolean> add =
        (knob, applies) -> {
          if (applies) {
            knobs.add(knob);
          }
        };
    add.accept(
        PrecisionKnobs.PLACEMENT,
        graph.nodes().stream().anyMatch(node -> node.is("Conv", "ConvTranspose")));
    add.accept(
        PrecisionKnobs.DEPTHWISE,
        graph.nodes().stream()
            .flatMap(node -> QuantizableOp.of(node, ComputedWeights.NONE).stream())
            .anyMatch(QuantizableOp::hasDepthwiseKernel));
    add.accept(
        PrecisionKnobs.ATTENTION,
        graph.nodes().stream().anyMatch(node -> Attention.endingAt(node).isPresent()));
    add.accept(PrecisionKnobs.EQUALISE, Equalisation.suits(graph));
    add.accept(PrecisionKnobs.MERGE_PROJECTIONS, !Projection.in(graph).isEmpty());
    add.accept(PrecisionKnobs.CHANNELS_LAST, ConvolveByProducts.SHORT.suits(graph));
    add.accept(PrecisionKnobs.UNFOLD_GROUPS, ConvolveByProducts.GROUPED.suits(graph));
    add.accept(PrecisionKnobs.SIMPLIFY, Simplification.suits(graph));
    add.accept(PrecisionKnobs.FAST_GELU, new TanhGelu(node -> true).apply(graph));
    add.accept(PrecisionKnobs.SEQUENCE_FIRST, new SequenceFirst().apply(graph));
    return List.copyOf(knobs);
  }
}
