package dev.routetuner.onnx.precision;

import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.trial.KeptNode;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.FoldBatchNorm;
import dev.routetuner.onnx.rewrite.FuseLayerNorm;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.MergeProjections;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.RaiseOpset;
import dev.routetuner.onnx.rewrite.TanhGelu;
import dev.routetuner.onnx.sequence.ConvolveByProducts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/** Writes a model with its nodes in the precisions of a route. Equal requests give equal files. */
public final class PrecisionRewrite {
  private PrecisionRewrite() {}

  /**
   * What became of a route.
   *
   * @param file the new model, or nothing if no node would change
   * @param warnings the nodes that did not get the precision of their class, and why
   * @param keptNodes those that the route or the request took out of that precision
   */
  public record Result(Optional<Path> file, List<String> warnings, List<KeptNode> keptNodes) {
    public static final Result UNCHANGED = new Result(Optional.empty(), List.of(), List.of());
  }

  /**
   * Writes the model into {@code folder}, with a weights file if the original has any.
   *
   * @param calibration the model's ranges; a node without one is not quantised
   * @throws BadRequestException if the model is damaged, or the choice does not fit it
   */
  public static Result write(
      Path onnx, PrecisionChoice choice, Target target, Calibration calibration, Path folder)
      throws IOException {
    if (choice.keepsAll()) {
      return Result.UNCHANGED;
    }
    try (WeightReader weights = new WeightReader(onnx);
        ModelWriter writer = new ModelWriter(weights, folder)) {
      Graph graph = Graphs.load(onnx);
      KeptNodes kept = new KeptNodes(graph, choice, calibration);
      List<Knob> idle = new ArrayList<>();
      BiConsumer<Knob, Pass> optional =
          (knob, pass) -> {
            if (choice.isSet(knob) && !pass.apply(graph)) {
              idle.add(knob);
            }
          };
      optional.accept(PrecisionKnobs.EQUALISE, calibration.equalisation().pass(weights, folder));
      optional.accept(PrecisionKnobs.MERGE_PROJECTIONS, new MergeProjections(weights, folder));
      Predicate<Node> free = node -> kept.precision(node).isEmpty();
      optional.accept(
          PrecisionKnobs.SIMPLIFY, Simplification.of(choice, target, free, weights, folder));
      Predicate<Node> halved = free.and(node -> choice.convolvesIn16Bits());
      optional.accept(
          PrecisionKnobs.CHANNELS_LAST,
          ConvolveByProducts.SHORT.pass(halved, kept::pin, weights, folder));
      optional.accept(
          PrecisionKnobs.UNFOLD_GROUPS,
          ConvolveByProducts.GROUPED.pass(halved, kept::pin, weights, folder));
      optional.accept(PrecisionKnobs.FAST_GELU, new TanhGelu(free));
      optional.accept(PrecisionKnobs.SEQUENCE_FIRST, new SequenceFirst());

      Plan plan = new Plan(graph, choice, kept, target, calibration, weights);
      idle.forEach(plan::addIdle);
      Path file = null;
      if (!plan.changesNothing()) {
        lowering(plan, choice, target, calibration, weights, new Constants(writer))
            .forEach(pass -> pass.apply(graph));
        file = Graphs.save(graph, writer);
      }
      return new Result(Optional.ofNullable(file), plan.warnings(), kept.list(plan.types()));
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private static List<Pass> lowering(
      Plan plan,
      PrecisionChoice choice,
      Target target,
      Calibration calibration,
      WeightReader weights,
      Constants constants) {
    NodeTypes types = plan.types();
    Placement placement = plan.placement();
    Scales scales = new Scales(placement, target, choice, calibration, weights);
    Quantiser quantiser =
        target == Target.CPU
            ? new IntegerQuantiser(placement, scales, constants)
            : new QdqQuantiser(placement, scales, constants);
    return List.of(
        new FuseLayerNorm(weights, types::shareHalfType),
        new FoldBatchNorm(weights, types::isLowered),
        new BiasCorrection(placement, calibration, weights),
        choice.fused() ? new SaturatedClips(placement, scales) : unchanged -> false,
        new Lowering(types, placement, quantiser, constants),
        new RaiseOpset(constants::bound));
  }
}
