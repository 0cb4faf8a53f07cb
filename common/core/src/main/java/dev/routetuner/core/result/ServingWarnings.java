package dev.routetuner.core.result;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.trial.Trial;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says what held back the searches of profiles, streams and batch sizes. */
final class ServingWarnings {
  private ServingWarnings() {}

  static List<String> of(JobState state, Decision decision) {
    ServingPlan plan = state.accepted() == null ? null : state.workload().serving();
    if (plan == null) {
      return List.of();
    }
    List<String> warnings = new ArrayList<>();
    for (Trial trial : state.trials().settled()) {
      if (trial.reprofiled() && !trial.valid()) {
        warnings.add(
            "A build with %d profile(s) of the search's choice cannot win (%s: %s)."
                .formatted(trial.candidate().profiles().size(), trial.outcome(), trial.reason()));
      }
    }
    Trial winner = decision.winner();
    Load load = winner == null ? null : state.loadOf(winner);
    Integer batch = load == null ? null : load.batch();
    if (batch != null && plan.batches().indexOf(batch) == plan.batches().size() - 1) {
      warnings.add(
          "The best batch, %d, is the greatest that was allowed. A greater one in --maxShapes may give more."
              .formatted(batch));
    }
    Double bound = state.latencyBoundMs();
    if (bound != null) {
      warnings.addAll(aboutBound(state, winner, bound));
    }
    return warnings;
  }

  private static List<String> aboutBound(JobState state, @Nullable Trial winner, double bound) {
    if (winner == null) {
      return lowestP99(state.trials().all().stream())
          .filter(unused -> state.stage() == JobStatus.Stage.FINISHED)
          .map(lowest -> "No engine is known to keep --maxComputeLatency. " + lowest)
          .stream()
          .toList();
    }
    if (winner.loads().confirmed(bound) == null) {
      return List.of(
          "The job stopped before --maxComputeLatency was confirmed, so the engine may miss it.");
    }
    List<String> warnings = new ArrayList<>();
    warnings.add(
        "--maxComputeLatency bounds one inference under load. It leaves out queueing, the wait for a batch to fill, and the network, so a client sees more.");
    Trial baseline = state.trials().baseline();
    if (baseline != null
        && state.finalists() != null
        && baseline.loads().confirmed(bound) == null) {
      lowestP99(Stream.of(baseline))
          .ifPresent(
              lowest ->
                  warnings.add(
                      "The default route keeps --maxComputeLatency under no load, so no speed-up was measured. "
                          + lowest));
    }
    return warnings;
  }

  private static Optional<String> lowestP99(Stream<Trial> trials) {
    return trials
        .map(Trial::loads)
        .flatMap(timings -> timings.tried().stream().map(timings::bestKnownP99Ms))
        .filter(Double::isFinite)
        .min(Double::compare)
        .map(ms -> String.format(Locale.ROOT, "The lowest p99 was %.3f ms.", ms));
  }
}
