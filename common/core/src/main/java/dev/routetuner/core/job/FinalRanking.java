package dev.routetuner.core.job;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Decision.FinalistResult;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.space.Precision;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares the finalists that a final timed to its end, and picks the winner. */
public final class FinalRanking {
  /** For finalists that finished. */
  public static final Comparator<FinalistResult> BY_TIME =
      Comparator.comparingDouble(each -> requireNonNull(each.timeMs()));

  private final JobState state;
  private final List<FinalistResult> finished;
  private final int rivals;
  private final double minGain;
  private final boolean prefersSafer;

  public FinalRanking(JobState state, List<FinalistResult> standings) {
    JobSpec spec = requireNonNull(state.spec());
    this.state = state;
    finished = standings.stream().filter(FinalistResult::finished).toList();
    rivals =
        (int)
            Math.max(
                1,
                standings.stream().filter(each -> !each.trial().failedOn(Part.HELD_OUT)).count()
                    - 1);
    minGain = spec.search().minGain();
    prefersSafer = state.rules().prefersSafer(spec);
  }

  /** Those that the final timed to its end. */
  public List<FinalistResult> finished() {
    return finished;
  }

  /** How much faster {@code ours} is than {@code theirs}; null with too few loads to say. */
  public @Nullable Speedup lead(FinalistResult ours, FinalistResult theirs) {
    return lead(ours, theirs, rivals);
  }

  /**
   * Whether the whole interval of that lead is a gain, and its estimate at least {@code --minGain}.
   */
  public boolean beats(FinalistResult ours, FinalistResult theirs) {
    Speedup lead = lead(ours, theirs);
    return lead != null && lead.isGain(minGain);
  }

  /**
   * The finalists of a safer precision than {@code ours}; none unless the search chose the
   * precisions.
   */
  public List<FinalistResult> saferThan(FinalistResult ours) {
    return finished.stream()
        .filter(
            each -> prefersSafer && ours.trial().changes().isLossierThan(each.trial().changes()))
        .toList();
  }

  /**
   * Goes from the simplest finalist to the least simple: by precision, then by the number of
   * changes, then by that of its own profiles. One takes the lead only if it beats the leader so
   * far, the default and every safer precision. There must be a finalist.
   */
  FinalistResult winner() {
    if (!state.rules().prefersSimpler()) {
      return winnerOfVersion1();
    }
    List<FinalistResult> simplestFirst =
        finished.stream()
            .sorted(
                Comparator.<FinalistResult, Precision>comparing(
                        each -> prefersSafer ? each.trial().changes().lossiest() : Precision.KEEP)
                    .thenComparingInt(each -> each.trial().changes().steps().size())
                    .thenComparingInt(each -> each.trial().candidate().profiles().size())
                    .thenComparing(BY_TIME))
            .toList();
    FinalistResult leader = simplestFirst.get(0);
    for (FinalistResult next : simplestFirst.subList(1, simplestFirst.size())) {
      if (Stream.of(List.of(leader), baseline().stream().toList(), saferThan(next))
          .flatMap(List::stream)
          .allMatch(simpler -> beats(next, simpler))) {
        leader = next;
      }
    }
    return leader;
  }

  Optional<FinalistResult> baseline() {
    return finished.stream().filter(each -> each.trial().baseline()).findFirst();
  }

  /** The shortest route that is as good as the best, which version 1 told in two ways. */
  private FinalistResult winnerOfVersion1() {
    Comparator<FinalistResult> byLength = Comparator.comparingLong(each -> each.trial().length());
    FinalistResult baseline = baseline().orElse(null);
    if (baseline == null) {
      FinalistResult fastest = Collections.min(finished, BY_TIME);
      return finished.stream()
          .filter(
              each -> {
                Speedup lead = lead(fastest, each, Math.max(1, finished.size() - 1));
                return lead != null && !lead.isGain(minGain);
              })
          .min(byLength.thenComparing(BY_TIME))
          .orElse(fastest);
    }
    ToDoubleFunction<FinalistResult> gain = each -> requireNonNull(each.speedup()).value();
    List<FinalistResult> gains =
        finished.stream()
            .filter(each -> beats(each, baseline))
            .sorted(Comparator.comparingDouble(gain).reversed())
            .toList();
    return gains.stream()
        .filter(
            each ->
                gain.applyAsDouble(each) * state.rules().tie() >= gain.applyAsDouble(gains.get(0)))
        .min(byLength)
        .orElse(baseline);
  }

  private @Nullable Speedup lead(FinalistResult ours, FinalistResult theirs, int among) {
    return Speedup.of(theirs.loads(), ours.loads(), among, state.rules(), state.objective());
  }
}
