package dev.routetuner.core.job;

import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.trial.Verdict;
import java.util.Map;
import java.util.Objects;

/**
 * A metric judges only the profiles that its samples fall in. So where it is the only limit, an
 * engine with profiles of its own is held to the error of its route's first engine, which ran the
 * same pairs.
 */
final class ProfileLimit {
  /** Other kernels round otherwise, but seldom by this many times. */
  private static final int SLACK = 3;

  private ProfileLimit() {}

  static Verdict judge(
      Trial trial, Verdict verdict, Trials trials, Accuracy accuracy, ImplicitLimit least) {
    if (!trial.reprofiled() || !accuracy.metricsAlone() || !accuracy.algorithm().equals("rel")) {
      return verdict;
    }
    Map<String, Double> twin =
        trials.settled().stream()
            .filter(each -> !each.reprofiled() && each.changes().equals(trial.changes()))
            .map(Trial::verdict)
            .filter(Objects::nonNull)
            .map(Verdict::losses)
            .findFirst()
            .orElse(Map.of());
    return verdict.under(
        output ->
            Math.max(
                least.relativeError(),
                SLACK * twin.getOrDefault(output, Double.POSITIVE_INFINITY)));
  }
}
