package dev.routetuner.common.work;

import dev.routetuner.common.request.Accuracy;
import dev.routetuner.common.request.BuilderOptions;
import dev.routetuner.common.request.Model;
import dev.routetuner.common.request.Pair;
import dev.routetuner.common.tensor.Tensor;
import java.util.List;

/**
 * An accepted request with nothing left open: every pair has every input.
 *
 * @param profiles empty for a model without dynamic inputs
 */
public record Workload(
    Model model,
    List<Profile> profiles,
    List<Pair> pairs,
    List<Tensor> timedInputs,
    Accuracy accuracy,
    BuilderOptions builder,
    int buildTimeOutSeconds) {
  public Workload withAccuracy(Accuracy other) {
    return new Workload(model, profiles, pairs, timedInputs, other, builder, buildTimeOutSeconds);
  }

  public Workload withPairs(List<Pair> others) {
    return new Workload(
        model, profiles, others, timedInputs, accuracy, builder, buildTimeOutSeconds);
  }
}
