package dev.routetuner.builder.precision;

import dev.routetuner.common.onnx.graph.ModelGraph;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Optional;

/** Writes a model with its nodes in the precisions of a route. Equal requests give equal files. */
public final class PrecisionRewrite {
  private PrecisionRewrite() {}

  /**
   * Writes the model into {@code folder}, with a weights file if the original has any.
   *
   * @param calibration the model's ranges; a node without one is not quantised
   * @return the new file, or nothing if no node would change
   * @throws BadRequestException if the model is damaged, or the choice does not fit it
   */
  public static Optional<Path> write(
      Path onnx, PrecisionChoice choice, Target target, Calibration calibration, Path folder)
      throws IOException {
    if (choice.keepsAll()) {
      return Optional.empty();
    }
    try (WeightReader weights = new WeightReader(onnx)) {
      ModelGraph graph = ModelGraph.read(onnx);
      Plan plan = new Plan(graph, choice, target, calibration, weights);
      if (plan.changesNothing()) {
        return Optional.empty();
      }
      try (ModelWriter writer = new ModelWriter(weights, folder)) {
        Constants constants = new Constants(weights, writer);
        Emitter emitter =
            new Emitter(
                graph,
                plan,
                constants,
                new Quantiser(plan, target, calibration, weights, constants));
        return Optional.of(
            writer.finish(Opsets.stamp(graph.model(), plan.opset()), emitter.emit()));
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }
}
