package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Says what its time limit cost an accepted job. */
final class TimeLimitWarnings {
  private TimeLimitWarnings() {}

  static List<String> of(JobState state, @Nullable Trial winner) {
    if (!state.deadlineReached()) {
      return state.phasesCut() == 0
          ? List.of()
          : List.of(
              "--tuningTimeOut shortened %d of the search's %d phases, so a longer search may find more."
                  .formatted(state.phasesCut(), state.phasesPlanned()));
    }
    Search search = requireNonNull(state.spec()).search();
    int done = state.trials().settled().size();
    int planned = state.trials().all().size();
    List<String> warnings = new ArrayList<>();
    warnings.add(
        search.automatic() && done == planned
            ? "The search reached --tuningTimeOut after %d %s, and planned no further phase."
                .formatted(done, done == 1 ? "route" : "routes")
            : "The search reached --tuningTimeOut with %d of %d planned routes done."
                .formatted(done, planned));
    if (search.coversEveryKnob()
        && winner != null
        && winner.changes().isQuick()
        && !winner.changes().compilesSlowly()) {
      warnings.add(
          "The winner is a quick build (%s), since the time ran out before a full one, which is often 5 to 10%% faster."
              .formatted(KnobCatalog.QUICK_BUILD));
    }
    // Only where the search chose the precisions, since the user did not plan for their cost.
    Set<String> untried = search.coversEveryKnob() ? untriedPrecisions(state) : Set.of();
    if (!untried.isEmpty()) {
      warnings.add(
          "The time ran out before these precisions were tried: %s. The first build in a precision can take minutes. Give a longer limit, or add --keepPrecision to spend the time on the other knobs."
              .formatted(String.join(", ", untried)));
    }
    return warnings;
  }

  /** Those that were planned and have no outcome; before any was planned, all that were to come. */
  private static Set<String> untriedPrecisions(JobState state) {
    Trials trials = state.trials();
    Set<String> untried = new LinkedHashSet<>();
    trials.all().forEach(trial -> untried.add(lowered(trial)));
    untried.remove("");
    if (untried.isEmpty()) {
      for (Axis axis : requireNonNull(state.accepted()).axes()) {
        if (PrecisionKnobs.isClass(axis.knob())) {
          untried.addAll(axis.values());
        }
      }
      untried.remove(Precision.KEEP.label());
    }
    trials.settled().forEach(trial -> untried.remove(lowered(trial)));
    return untried;
  }

  private static String lowered(Trial trial) {
    return trial.changes().lowered().stream().map(Precision::label).collect(joining(" with "));
  }
}
