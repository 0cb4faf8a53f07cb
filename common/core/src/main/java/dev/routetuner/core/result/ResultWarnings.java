package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus.Stage;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Trial;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** The warnings that follow from a job's state. */
final class ResultWarnings {
  private static final int NAMED = 5;

  /** Admission warns of a poor calibration before it is known whether int8 will be built. */
  private static final String ABOUT_CALIBRATION = "int8 is calibrated";

  private ResultWarnings() {}

  static List<String> of(JobState state, Decision decision) {
    JobSpec spec = state.spec();
    if (spec == null) {
      return List.of();
    }
    List<String> warnings = new ArrayList<>(spec.warnings());
    Fact.Accepted accepted = state.accepted();
    if (accepted != null) {
      boolean quantised = builtQuantised(state);
      accepted.warnings().stream()
          .filter(each -> quantised || !each.startsWith(ABOUT_CALIBRATION))
          .forEach(warnings::add);
      warnings.addAll(aboutImplicitLimit(state));
      warnings.addAll(aboutCosine(state));
      warnings.addAll(aboutNamedOutputs(state));
      warnings.addAll(TimeLimitWarnings.of(state, decision.winner()));
      warnings.addAll(aboutEightBitsGivenUp(state));
      warnings.addAll(HeldOutWarnings.of(state, decision));
    }
    Fact.FinalTimed timed = state.finalTimes();
    if (timed != null) {
      warnings.addAll(timed.warnings());
      warnings.addAll(aboutDroppedFinalists(decision));
    }
    Trial winner = decision.winner();
    if (winner != null) {
      warnings.addAll(requireNonNull(winner.built()).warnings());
      warnings.addAll(aboutPromises(spec, winner));
      warnings.addAll(aboutUntriedTwin(state, winner));
    } else if (state.stage() != Stage.FINISHED && state.stage() != Stage.REJECTED) {
      warnings.add(
          "The search did not finish: %s. The verdict no-valid-engine says only that no engine has passed so far."
              .formatted(
                  state.trials().settled().isEmpty()
                      ? "no route has an outcome"
                      : state.trials().settled().size()
                          + " of "
                          + state.trials().all().size()
                          + " planned routes have an outcome"));
    }
    return warnings;
  }

  private static boolean builtQuantised(JobState state) {
    return state.trials().all().stream()
        .anyMatch(
            trial ->
                trial.built() != null && PrecisionKnobs.quantises(trial.candidate().changes()));
  }

  private static List<String> aboutEightBitsGivenUp(JobState state) {
    return state.trials().settled().stream()
        .filter(trial -> state.streams() && trial.failedAs(FailureKind.ABANDONED))
        .filter(trial -> trial.changes().isQuickIn8Bits())
        .limit(1)
        .map(
            trial ->
                "A route in %s, which may be faster, was given up: %s"
                    .formatted(
                        trial.changes().lossiest().label(),
                        Errors.sentence(requireNonNull(trial.failure()).message())))
        .toList();
  }

  private static List<String> aboutDroppedFinalists(Decision decision) {
    List<String> warnings = new ArrayList<>();
    for (Decision.FinalistResult standing : decision.standings()) {
      Failure failure = standing.failure();
      if (failure != null) {
        String cause = failure.kind().label() + ": " + failure.message();
        warnings.add(
            standing.trial().baseline()
                ? "The default route was dropped from the final (%s), so no speed-up was measured."
                    .formatted(cause)
                : "The finalist '%s' was dropped from the final (%s), so it could not win."
                    .formatted(standing.trial().candidate().changes(), cause));
      }
    }
    return warnings;
  }

  private static List<String> aboutUntriedTwin(JobState state, Trial winner) {
    Route twin = winner.changes().unlowered();
    boolean untried =
        state.rules().prefersSafer(requireNonNull(state.spec()))
            && state.deadlineReached()
            && winner.changes().isLossierThan(twin)
            && state.trials().settled().stream().noneMatch(trial -> trial.changes().equals(twin));
    return untried
        ? List.of(
            "The time ran out before the winner's other changes were tried in the model's own precision, which may be as fast. Try --setBuildRoute='%s', or give a longer limit."
                .formatted(twin))
        : List.of();
  }

  /** Release 0.1.0 set such knobs unasked, and its logs still replay to their winners. */
  private static List<String> aboutPromises(JobSpec spec, Trial winner) {
    List<String> promises =
        winner.changes().values().keySet().stream().filter(KnobCatalog::isPromise).toList();
    return promises.isEmpty() || !spec.search().coversEveryKnob()
        ? List.of()
        : List.of(
            "The winner sets knobs that assume something of the model or its data, so it may be wrong on other inputs: %s. Tune the model again."
                .formatted(String.join(", ", promises)));
  }

  private static List<String> aboutImplicitLimit(JobState state) {
    Trial baseline = state.trials().baseline();
    if (baseline == null || !ImplicitLimit.appliesTo(requireNonNull(state.spec()))) {
      return List.of();
    }
    if (baseline.outcome().equals("inaccurate")) {
      String advice =
          state.trials().best() == null
              ? state.workload().data() == null
                  ? "Give real inputs with --loadInputs, or search unchecked with --noAccuracyCheck."
                  : "Set a limit of your own with --metric or --accuracyThreshold."
              : "Another route passes it, so do not rely on an engine that was built without tuning.";
      return List.of(
          "The default route failed the accuracy check that this search adds (%s). %s"
              .formatted(baseline.reason(), advice));
    }
    List<String> widened =
        state.outputLimits().entrySet().stream()
            .filter(limit -> limit.getValue() > state.rules().implicitLimit().relativeError())
            .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
            .map(
                limit ->
                    String.format(Locale.ROOT, "%.2g on '%s'", limit.getValue(), limit.getKey()))
            .toList();
    return widened.isEmpty()
        ? List.of()
        : List.of(
            "The implicit limit was widened to twice the default route's own relative error: %s. Set your own with --accuracyAlgorithm and --accuracyThreshold."
                .formatted(Errors.list(widened, NAMED)));
  }

  /** A single number has no direction but its sign. */
  private static List<String> aboutCosine(JobState state) {
    Accuracy accuracy = state.workload().accuracy();
    if (accuracy.threshold() == null || !accuracy.algorithm().equals("cos")) {
      return List.of();
    }
    List<String> single =
        outputs(state)
            .filter(output -> Dims.count(output.shape()) == 1)
            .map(output -> "'" + output.name() + "'")
            .distinct()
            .toList();
    return single.isEmpty()
        ? List.of()
        : List.of(
            "cos checks only the sign of an output with one element: %s. --accuracyAlgorithm=rel checks its value."
                .formatted(Errors.list(single, NAMED)));
  }

  private static List<String> aboutNamedOutputs(JobState state) {
    Accuracy accuracy = state.workload().accuracy();
    List<String> all = outputs(state).map(Tensor::name).distinct().toList();
    List<String> judged =
        all.stream()
            .filter(name -> accuracy.validators().stream().anyMatch(choice -> choice.judges(name)))
            .toList();
    return accuracy.threshold() != null || judged.isEmpty() || judged.equals(all)
        ? List.of()
        : List.of(
            "The validators judge only these outputs: %s. The values of the others are not checked without --accuracyThreshold."
                .formatted(Errors.list(judged, NAMED)));
  }

  /**
   * The first engine's outputs for every pair; none with a data set, of which admission has warned.
   */
  private static Stream<Tensor> outputs(JobState state) {
    Trial first = state.trials().first();
    Built built = first == null ? null : first.built();
    return built == null || state.workload().data() != null
        ? Stream.empty()
        : built.outputs().stream().flatMap(List::stream);
  }
}
