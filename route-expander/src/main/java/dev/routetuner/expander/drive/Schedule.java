package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.trial.Evaluation;
import dev.routetuner.core.trial.Trial;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Fits a search into its time limit. */
final class Schedule {
  /** What an automatic search leaves for the final, unless that is over a fifth of the limit. */
  private static final double FINAL_SECONDS = 15;

  /** How many finalists there usually are, and how many of them have yet to run the search part. */
  private static final int FINALISTS = 5;

  private static final int UNJUDGED_FINALISTS = 2;

  /** A phase is never cut below this: the first routes of each are its point. */
  private static final int LEAST_ROOM = 8;

  /** About how many builds with a timing cache cost as much as the first. */
  private static final double CACHED_PER_COLD = 8;

  /** About what a further profile adds to a build, and what a search of streams and batch takes. */
  private static final double PROFILE_SECONDS = 20;

  private static final double LOAD_SECONDS = 45;

  private Schedule() {}

  /** The time until no more builds start; infinite without a limit. */
  static double secondsLeft(JobState state, long now) {
    Search search = requireNonNull(state.spec()).search();
    Integer limit = search.timeOutSeconds();
    if (limit == null) {
      return Double.POSITIVE_INFINITY;
    }
    double reserve =
        search.automatic()
            ? Math.min(FINAL_SECONDS, limit / 5.0)
                + Math.min(judging(state) + serving(state), limit / 3.0)
            : 0;
    return limit - reserve - state.elapsedMs(now) / 1000.0;
  }

  /**
   * Whether a build with other profiles may start. The first always may, since it gains the most.
   */
  static boolean allowsProfiles(JobState state, long now) {
    Integer limit = requireNonNull(state.spec()).search().timeOutSeconds();
    return limit == null
        || state.elapsedMs(now) / 1000.0 < limit - FINAL_SECONDS - PROFILE_SECONDS
        || state.trials().all().stream().noneMatch(Trial::reprofiled);
  }

  /** How long the searches of profiles and loads will take. */
  private static double serving(JobState state) {
    ServingPlan plan = state.workload().serving();
    Serving serving = requireNonNull(state.spec()).serving();
    if (plan == null || serving == null) {
      return 0;
    }
    int profiles = plan.searchesProfiles() ? Math.min(serving.maxProfiles(), plan.mix().size()) : 0;
    return profiles * PROFILE_SECONDS + (serving.byThroughput() ? LOAD_SECONDS : 0);
  }

  /** What an automatic search's limit leaves for the final; null if there is no such limit. */
  static @Nullable Double secondsForFinal(JobState state, long now) {
    Search search = requireNonNull(state.spec()).search();
    Integer limit = search.timeOutSeconds();
    return limit == null || !search.automatic()
        ? null
        : Math.max(0, limit - state.elapsedMs(now) / 1000.0);
  }

  /**
   * How long the finalists will take on a data set, by the fastest engine's run on its search part.
   */
  private static double judging(JobState state) {
    DataParts data = state.workload().data();
    if (data == null) {
      return 0;
    }
    double run =
        state.trials().contenders().stream()
            .map(trial -> trial.evaluation(Part.SEARCH))
            .filter(Objects::nonNull)
            .mapToDouble(Evaluation::seconds)
            .findFirst()
            .orElse(0);
    return run
        * (UNJUDGED_FINALISTS
            + FINALISTS * (double) data.heldOut().count() / data.search().count());
  }

  /**
   * How many routes the next phase may have. An automatic search spends about half of the time left
   * on a phase, so that a later one can combine what it finds.
   */
  static int room(JobState state, int slots, long now) {
    JobSpec spec = requireNonNull(state.spec());
    if (!spec.search().automatic()) {
      return Integer.MAX_VALUE;
    }
    int lastPhase = state.phasesPlanned() - 1;
    double build =
        state.trials().all().stream()
            .filter(trial -> trial.phase() == lastPhase && trial.built() != null)
            .mapToDouble(trial -> requireNonNull(trial.built()).seconds())
            .average()
            .orElse(0);
    double timing = spec.timing().warmUpMs() / 1000 + spec.timing().durationSeconds();
    double cached = build / (wasCold(state, lastPhase) ? CACHED_PER_COLD : 1);
    double each = cached / Math.max(1, slots) + timing;
    return Math.max(LEAST_ROOM, (int) (secondsLeft(state, now) / 2 / each));
  }

  /** The first phase fills the timing cache, and so does one that brings in another precision. */
  private static boolean wasCold(JobState state, int phase) {
    return phase == 0 || !precisions(state, phase - 1).equals(precisions(state, phase));
  }

  /** The types that the routes of the phases up to {@code phase} lower to. */
  private static Set<Precision> precisions(JobState state, int phase) {
    return state.trials().all().stream()
        .filter(trial -> trial.phase() <= phase)
        .flatMap(trial -> trial.changes().lowered().stream())
        .collect(toSet());
  }
}
