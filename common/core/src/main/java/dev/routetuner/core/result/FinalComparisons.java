package dev.routetuner.core.result;

import static dev.routetuner.core.job.FinalRanking.BY_TIME;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Decision.FinalistResult;
import dev.routetuner.core.job.FinalRanking;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the final says of the winner's precision and of each of its changes. Routes are compared
 * with the profiles that the job began with, so that a gain of other profiles is not taken for
 * theirs.
 */
final class FinalComparisons {
  /** The most by which the search's and the final's speed-up differ on an undisturbed device. */
  private static final double AGREEING = 1.25;

  /** A smaller lead is not worth another job. */
  private static final double MISSED_GAIN = 0.02;

  private final JobState state;
  private final Decision decision;
  private final FinalRanking ranking;
  private final FinalistResult winner;

  private FinalComparisons(JobState state, Decision decision, FinalistResult winner) {
    this.state = state;
    this.decision = decision;
    this.winner = winner;
    ranking = new FinalRanking(state, decision.standings());
  }

  /** Empty unless a final timed the winner, under rules that weigh it against simpler routes. */
  static Optional<FinalComparisons> of(JobState state, Decision decision) {
    return decision
        .standingOf(withFirstProfiles(state, decision.winner()))
        .filter(winner -> state.rules().prefersSimpler())
        .map(winner -> new FinalComparisons(state, decision, winner));
  }

  /**
   * What a lossy winner gains; or, beside a winner that keeps the model's precision, what the
   * fastest lossy finalist would have.
   */
  JobResult.@Nullable PrecisionGain precisionGain() {
    FinalistResult lossy =
        ranking.finished().stream()
            .filter(each -> !each.trial().reprofiled())
            .filter(each -> each.equals(winner) || winner.trial().changes().lowered().isEmpty())
            .filter(each -> !ranking.saferThan(each).isEmpty())
            .min(BY_TIME)
            .orElse(null);
    if (lossy == null) {
      return null;
    }
    return ranking.saferThan(lossy).stream()
        .filter(safer -> !safer.trial().reprofiled() && ranking.lead(lossy, safer) != null)
        .min(
            Comparator.<FinalistResult, Boolean>comparing(safer -> ranking.beats(lossy, safer))
                .thenComparingDouble(safer -> requireNonNull(ranking.lead(lossy, safer)).value()))
        .map(
            safer ->
                new JobResult.PrecisionGain(
                    lossy.trial().id(),
                    lossy.trial().candidate().changes(),
                    lossy.trial().changes().lossiest().label(),
                    safer.trial().id(),
                    safer.trial().candidate().changes(),
                    safer.trial().changes().lossiest().label(),
                    requireNonNull(ranking.lead(lossy, safer)),
                    lossy.equals(winner)))
        .orElse(null);
  }

  /** A warning if the final contradicts the search's timings, which then explain nothing. */
  Optional<String> disturbedSearch() {
    Trial baseline = state.trials().baseline();
    Latency before = baseline == null ? null : baseline.latency();
    Latency after = requireNonNull(decision.winner()).latency();
    Double confirmed = decision.speedup();
    boolean sameLoad = winner.trial().loads().tried().size() <= 1;
    if (before == null || after == null || confirmed == null || !sameLoad) {
      return Optional.empty();
    }
    double searched = before.ms() / after.ms();
    return Math.max(searched / confirmed, confirmed / searched) > AGREEING
        ? Optional.of(
            String.format(
                Locale.ROOT,
                "The host was noisy during the search, which timed the winner at %.2fx where the final found %.2fx. The verdict stands, but a faster route may have been missed. Run again when nothing else uses the machine.",
                searched,
                confirmed))
        : Optional.empty();
  }

  /** A warning if a finalist lost only because its loads, or the winner's, were so uneven. */
  Optional<String> disturbedFinal() {
    FinalistResult saved = decision.standingOf(decision.winner()).orElse(winner);
    double least = 1 + Math.max(MISSED_GAIN, requireNonNull(state.spec()).search().minGain());
    for (FinalistResult rival : ranking.finished().stream().sorted(BY_TIME).toList()) {
      Speedup lead = ranking.lead(rival, saved);
      if (lead != null && lead.value() >= least && !lead.clearsNoise()) {
        return Optional.of(
            String.format(
                Locale.ROOT,
                "The final was too noisy to tell whether '%s' is faster than the winner: %.2fx, with an interval of %.2f to %.2f. Run again when nothing else uses the machine.",
                rival.trial().candidate().changes(),
                lead.value(),
                lead.low(),
                lead.high()));
      }
    }
    return Optional.empty();
  }

  /** The winner's lead over the engine of {@code route}, if the final timed that. */
  Optional<Speedup> leadOver(Route route) {
    return state.trials().all().stream()
        .filter(trial -> !trial.reprofiled())
        .filter(trial -> trial.length() == route.size() && trial.changes().equals(route))
        .flatMap(trial -> decision.standingOf(trial.leader()).stream())
        .filter(ranking.finished()::contains)
        .findFirst()
        .map(other -> ranking.lead(winner, other));
  }

  /** What the winner's own profiles give over the same route without them. */
  Optional<JobResult.Contribution> profileGain() {
    return decision
        .standingOf(decision.winner())
        .filter(own -> own.trial().reprofiled())
        .flatMap(
            own ->
                Optional.ofNullable(ranking.lead(own, winner))
                    .map(
                        lead ->
                            new JobResult.Contribution(describe(own.trial()), lead.value(), true)));
  }

  private static String describe(Trial reprofiled) {
    int count = reprofiled.candidate().profiles().size();
    return count == 1 ? "a profile with another opt shape" : count + " profiles";
  }

  private static @Nullable Trial withFirstProfiles(JobState state, @Nullable Trial trial) {
    return trial == null || !trial.reprofiled()
        ? trial
        : requireNonNullElse(state.finalists(), List.<Trial>of()).stream()
            .filter(twin -> !twin.reprofiled() && twin.changes().equals(trial.changes()))
            .findFirst()
            .orElse(null);
  }
}
