package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.space.SearchMode;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.work.WorkItem;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/**
 * Ends {@code auto}'s wait for quick 8-bit builds that are anything but quick. TensorRT can compile
 * a kernel for each int8 convolution and its activation, at half a minute each.
 */
final class SlowBuilds {
  private static final double LEAST_SECONDS = 90;

  /** It may take this many times as long as the job's longest build that ended. */
  private static final double OF_LONGEST = 1.5;

  /**
   * The same for the longest quick build, if that is less. 8 bits take about twice as long as 16.
   */
  private static final double OF_LONGEST_QUICK = 4;

  private SlowBuilds() {}

  /** Gives up on such builds if the job waits for nothing else. */
  static List<Fact> giveUp(JobState state, Membership members) {
    if (!state.streams()
        || SearchMode.parse(requireNonNull(state.spec()).search().mode()) != SearchMode.AUTO) {
      return List.of();
    }
    Collection<Trial> all = state.trials().all();
    List<Trial> open = all.stream().filter(trial -> !trial.settled()).toList();
    if (!open.stream().allMatch(trial -> trial.changes().isQuickIn8Bits())
        || state.trials().best() == null) {
      return List.of();
    }
    double longest = all.stream().mapToDouble(Trial::buildSeconds).max().orElse(0);
    double byQuick =
        all.stream()
            .filter(trial -> trial.changes().isQuick() && trial.built() != null)
            .mapToDouble(trial -> OF_LONGEST_QUICK * trial.buildSeconds())
            .max()
            .orElse(Double.POSITIVE_INFINITY);
    double patience = Math.max(LEAST_SECONDS, Math.min(OF_LONGEST * longest, byQuick));
    if (!open.stream()
        .allMatch(
            trial -> members.buildSeconds(WorkItem.key(state.jobId(), trial.id())) > patience)) {
      return List.of();
    }
    String reason =
        String.format(
            Locale.ROOT, "its build took over %.0f s; --tuningSearch=deep waits for it", patience);
    return open.stream().<Fact>map(trial -> new Fact.Abandoned(trial.id(), reason, false)).toList();
  }
}
