package dev.routetuner.core.job;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.request.Part;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.work.WorkItem;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who wins a job, as far as its log goes.
 *
 * @param speedup the winner's over the default; null unless the final timed both
 * @param standings the finalists; empty before any has an outcome
 */
public record Decision(
    Kind kind, @Nullable Trial winner, @Nullable Double speedup, List<FinalistResult> standings) {

  /** A job's verdict. */
  public enum Kind {
    IMPROVED,
    DEFAULT_KEPT,
    /** Another route won because the default failed. */
    DEFAULT_INVALID,
    /** No final compared the winner with the default, or the held-out samples did not judge it. */
    UNCONFIRMED,
    NO_VALID_ENGINE;

    public String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  /**
   * A finalist's loads and, unless it is the default or was dropped, how it compares.
   *
   * @param timeMs the median score of the loads; null for a finalist that was dropped
   */
  public record FinalistResult(
      Trial trial,
      List<Latency> loads,
      @Nullable Failure failure,
      @Nullable Double timeMs,
      @Nullable Speedup speedup) {
    boolean finished() {
      return timeMs != null;
    }
  }

  public static Decision of(JobState state) {
    List<FinalistResult> standings = standings(state);
    if (standings.stream().noneMatch(FinalistResult::finished)) {
      return withoutFinal(state, standings);
    }
    FinalRanking ranking = new FinalRanking(state, standings);
    FinalistResult winner = ranking.winner();
    if (ranking.baseline().isEmpty()) {
      Kind kind = state.trials().baseline() == null ? Kind.UNCONFIRMED : Kind.DEFAULT_INVALID;
      return new Decision(kind, winner.trial(), null, standings);
    }
    return winner.trial().baseline()
        ? new Decision(Kind.DEFAULT_KEPT, winner.trial(), 1.0, standings)
        : new Decision(
            Kind.IMPROVED, winner.trial(), requireNonNull(winner.speedup()).value(), standings);
  }

  /** The finalist's standing, if {@code trial} was one. */
  public Optional<FinalistResult> standingOf(@Nullable Trial trial) {
    return standings.stream().filter(each -> each.trial().equals(trial)).findFirst();
  }

  /** An engine's time: the final's if it has one, else the search's. */
  public @Nullable Double timeMs(@Nullable Trial trial) {

    return standingOf(trial)
        .map(FinalistResult::timeMs)
        .orElse(trial == null || trial.latency() == null ? null : trial.ms());
  }

  private static Decision withoutFinal(JobState state, List<FinalistResult> dropped) {
    Trials trials = state.trials();
    // A job that ran to its end gives no engine that is not known to keep the bound.
    Double bound = state.stage() == JobStatus.Stage.FINISHED ? state.latencyBoundMs() : null;
    Stream<Trial> left =
        dropped.isEmpty() && bound == null
            ? Stream.ofNullable(trials.best())
            : trials.contenders().stream();
    Trial best =
        (state.accepted() == null || state.workload().data() == null
                ? left
                : bestJudgedFirst(state))
            .filter(trial -> dropped.stream().noneMatch(each -> each.trial().equals(trial)))
            .filter(trial -> bound == null || trial.loads().confirmed(bound) != null)
            .findFirst()
            .orElse(null);
    return new Decision(
        best == null ? Kind.NO_VALID_ENGINE : Kind.UNCONFIRMED, best, null, dropped);
  }

  /** An engine that has run only the screen stands in while none has passed the search part. */
  private static Stream<Trial> bestJudgedFirst(JobState state) {
    Collection<Trial> contenders = state.trials().contenders();
    Stream<Trial> passed = contenders.stream().filter(trial -> trial.passed(Part.SEARCH));
    List<Trial> finalists = state.finalists();
    if (finalists == null) {
      return Stream.concat(passed, Stream.ofNullable(state.trials().best()));
    }
    if (!finalists.isEmpty()
        && finalists.stream().allMatch(trial -> trial.failedOn(Part.HELD_OUT))) {
      return Stream.empty();
    }
    if (state.isOpen(WorkItem.FINAL) && state.stage() != JobStatus.Stage.FINISHED) {
      return contenders.stream().filter(state.survivors()::contains);
    }
    // The search judges its fastest engine, so one that leads unjudged passes by another threshold.
    return Stream.concat(
        contenders.stream().takeWhile(trial -> !trial.passed(Part.SEARCH)), passed);
  }

  /** The finalists that the final timed, and then those that failed on the held-out samples. */
  private static List<FinalistResult> standings(JobState state) {
    Fact.FinalTimed timed = state.finalTimes();
    Map<Trial, Fact.FinalistTimes> times = new LinkedHashMap<>();
    for (Trial trial : state.survivors()) {
      (timed == null ? Stream.<Fact.FinalistTimes>empty() : timed.finalists().stream())
          .filter(each -> each.candidateId().equals(trial.id()))
          .findFirst()
          .ifPresent(each -> times.put(trial, each));
    }
    Fact.FinalistTimes baseline = times.get(state.trials().baseline());
    List<FinalistResult> standings = new ArrayList<>();
    times.forEach(
        (trial, own) ->
            standings.add(
                new FinalistResult(
                    trial,
                    own.loads(),
                    own.failure(),
                    own.finished() ? state.objective().median(own.loads()) : null,
                    own.finished() && baseline != null && baseline.finished() && !trial.baseline()
                        ? Speedup.of(
                            baseline.loads(),
                            own.loads(),
                            times.size() - 1,
                            state.rules(),
                            state.objective())
                        : null)));
    requireNonNullElse(state.finalists(), List.<Trial>of()).stream()
        .filter(trial -> trial.failedOn(Part.HELD_OUT))
        .forEach(trial -> standings.add(new FinalistResult(trial, List.of(), null, null, null)));
    return standings;
  }
}
