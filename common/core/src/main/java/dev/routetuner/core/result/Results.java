package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Decision.FinalistResult;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives a job's result and status from its state. */
public final class Results {
  private static final int MOST_STOPPED = 64;

  private Results() {}

  /** The status after the latest event. Its size and cost do not grow with the job. */
  public static JobStatus status(JobState state, @Nullable Artifact result) {
    Decision decision = Decision.of(state);
    Trial best = decision.winner();
    boolean decided = state.stage().ended() && state.accepted() != null;
    return new JobStatus(
        state.jobId(),
        state.stage(),
        state.message(),
        state.trials().all().size(),
        state.trials().settled().size(),
        decision.timeMs(state.trials().baseline()),
        best == null
            ? null
            : new JobStatus.Best(
                best.id(), best.candidate().route(), best.engine(), decision.timeMs(best)),
        decided ? decision.kind().label() : null,
        decided ? decision.speedup() : null,
        result,
        stopped(state));
  }

  /** Until its deadline only an automatic search stops builds, and it has few trials. */
  private static List<String> stopped(JobState state) {
    JobSpec spec = state.spec();
    if (state.buildsOver() && state.mayReprofile()) {
      // Builders drop every build once the stage is the final, which it cannot be yet.
      return state.trials().unbuilt().stream()
          .filter(trial -> !trial.reprofiled())
          .map(Trial::id)
          .limit(MOST_STOPPED)
          .toList();
    }
    if (spec == null || !spec.search().automatic()) {
      return List.of();
    }
    List<String> ids =
        state.trials().settled().stream()
            .filter(
                trial ->
                    trial.failedAs(FailureKind.STOPPED) || trial.failedAs(FailureKind.ABANDONED))
            .map(Trial::id)
            .toList();
    return ids.subList(Math.max(0, ids.size() - MOST_STOPPED), ids.size());
  }

  /** The result as far as the log goes; a job that has not ended gives its best so far. */
  public static JobResult of(JobState state) {
    Decision decision = Decision.of(state);
    Fact.Accepted accepted = state.accepted();
    Trial winner = decision.winner();
    List<JobResult.SideCheck> sideChecks = SideResults.of(state, winner);
    Trial baseline = state.trials().baseline();
    Latency baselineTime = baseline == null ? null : baseline.latency();
    List<JobResult.Row> rows =
        state.trials().all().stream().map(trial -> row(trial, baselineTime)).toList();
    Optional<FinalComparisons> inFinal = FinalComparisons.of(state, decision);
    Optional<String> disturbed = inFinal.flatMap(FinalComparisons::disturbedSearch);
    return new JobResult(
        JobResult.FORMAT_VERSION,
        state.jobId(),
        state.stage().label(),
        state.message(),
        decision.kind().label(),
        decision.speedup(),
        decision.standingOf(winner).map(FinalistResult::speedup).orElse(null),
        inFinal.map(FinalComparisons::precisionGain).orElse(null),
        winner == null
            ? null
            : winner(
                winner,
                requireNonNull(accepted).pool(),
                decision,
                Stream.concat(
                        new KnobEffects(rows)
                                .contributions(
                                    winner.changes(),
                                    route -> inFinal.flatMap(each -> each.leadOver(route)))
                                .stream()
                                .filter(each -> each.fromFinal() || disturbed.isEmpty()),
                        inFinal.flatMap(FinalComparisons::profileGain).stream())
                    .toList()),
        decision.timeMs(baseline),
        accepted == null ? null : accuracy(state, accepted, winner),
        accepted == null ? null : setting(requireNonNull(state.spec()), accepted, decision),
        Stream.of(
                ResultWarnings.of(state, decision).stream(),
                ServingWarnings.of(state, decision).stream(),
                disturbed.stream(),
                inFinal.flatMap(FinalComparisons::disturbedFinal).stream(),
                SideResults.warnings(sideChecks))
            .flatMap(Function.identity())
            .toList(),
        decision.standings().stream().map(Results::finalist).toList(),
        sideChecks,
        rows,
        ServingResults.of(state, decision));
  }

  private static JobResult.Winner winner(
      Trial trial, Pool pool, Decision decision, List<JobResult.Contribution> contributions) {
    Engine engine = trial.engine();
    return new JobResult.Winner(
        trial.id(),
        trial.candidate().route(),
        trial.candidate().changes(),
        engine.file().digest(),
        engine.file().size(),
        engine.settings(),
        engine.deviceMemoryBytes(),
        decision.timeMs(trial),
        requireNonNull(trial.verdict()).losses(),
        requireNonNull(trial.built()).outputs(),
        contributions,
        requireNonNull(trial.built()).keptNodes(),
        pool.backend().equals(PoolChoice.ONNXRUNTIME)
            ? SessionOptions.of(engine.settings())
            : null);
  }

  private static JobResult.AccuracySummary accuracy(
      JobState state, Fact.Accepted accepted, @Nullable Trial winner) {
    Accuracy accuracy = state.workload().accuracy();
    List<String> checks = new ArrayList<>();
    if (accuracy.threshold() != null) {
      checks.add(
          accuracy.algorithm()
              + " loss below "
              + BigDecimal.valueOf(accuracy.threshold()).stripTrailingZeros().toPlainString()
              + (ImplicitLimit.appliesTo(requireNonNull(state.spec()))
                  ? " (the implicit limit)"
                  : ""));
    }
    accuracy.validators().forEach(validator -> checks.add("validator " + validator.name()));
    accuracy.metrics().forEach(metric -> checks.add("metric " + metric.name()));
    DataParts data = state.workload().data();
    String summary =
        accuracy.checked()
            ? "%s, on %s, against %s"
                .formatted(
                    checks.stream().distinct().collect(joining(" and ")),
                    judgedOn(state.workload()),
                    accepted.oracle())
            : "accuracy was not checked";
    return new JobResult.AccuracySummary(
        accuracy.checked(),
        summary,
        accepted.oracle(),
        accuracy.checked() ? accuracy.algorithm() : null,
        accuracy.threshold(),
        accuracy.validators(),
        accuracy.metrics(),
        data == null
            ? null
            : new JobResult.DataSetSizes(
                data.screen().count(), data.search().count(), data.heldOut().count()),
        PartResult.of(winner, Part.HELD_OUT));
  }

  private static String judgedOn(Workload workload) {
    int count = workload.pairs().size();
    String pairs = count + (count == 1 ? " pair" : " pairs");
    DataParts data = workload.data();
    return data == null
        ? pairs
        : "%s%d search and %d held-out samples"
            .formatted(
                count == 0 ? "" : pairs + ", ", data.search().count(), data.heldOut().count());
  }

  private static JobResult.Setting setting(
      JobSpec spec, Fact.Accepted accepted, Decision decision) {
    Pool pool = accepted.pool();
    return new JobResult.Setting(
        spec.model().file().digest(),
        pool.backend(),
        pool.device(),
        pool.versions(),
        spec.search().mode(),
        spec.search().expression(),
        spec.seed(),
        accepted.timedInput(),
        boundary(pool, spec.timing(), decision),
        spec.byThroughput() ? Serving.THROUGHPUT : spec.timing().rankBy().label());
  }

  private static @Nullable String boundary(Pool pool, Timing timing, Decision decision) {
    Trial winner = decision.winner();
    Latency timed =
        decision
            .standingOf(winner)
            .flatMap(standing -> standing.loads().stream().findFirst())
            .orElse(winner == null ? null : winner.latency());
    if (timed == null) {
      return null;
    }
    Latency.Throughput loop = timed.throughput();
    if (loop != null && loop.load().byThroughput()) {
      return "wall clock for each sample in a closed loop, with transfers";
    }
    if (pool.backend().equals(PoolChoice.ONNXRUNTIME)) {
      return "wall clock around one run of the session";
    }
    boolean everyShape = timed.byShape().stream().allMatch(Latency.ShapeTime::cudaGraph);
    String graph =
        everyShape ? "CUDA graph launch" : "enqueue, or CUDA graph launch at an exact shape";
    return "CUDA events around one %s, %s transfers"
        .formatted(
            timed.cudaGraph() ? graph : "enqueue without a CUDA graph",
            timing.includeTransfers() ? "with" : "without");
  }

  private static JobResult.Finalist finalist(FinalistResult standing) {
    Failure failure = standing.failure();
    PartResult heldOut = PartResult.of(standing.trial(), Part.HELD_OUT);
    String lost =
        heldOut == null || heldOut.passed()
            ? null
            : "%s on the held-out samples: %s".formatted(heldOut.outcome(), heldOut.reason());
    return new JobResult.Finalist(
        standing.trial().id(),
        standing.trial().candidate().route(),
        standing.timeMs(),
        standing.loads().stream().map(Latency::ms).toList(),
        standing.speedup(),
        failure == null ? lost : failure.kind().label() + ": " + failure.message(),
        heldOut);
  }

  private static JobResult.Row row(Trial trial, @Nullable Latency baseline) {
    Candidate candidate = trial.candidate();
    Built built = trial.built();
    Verdict verdict = trial.verdict();
    Latency latency = trial.latency();
    Trial leader = trial.sameEngineAs();
    return new JobResult.Row(
        candidate.id(),
        candidate.iter(),
        trial.phase(),
        trial.baseline(),
        candidate.route(),
        candidate.changes(),
        trial.outcome(),
        trial.reason(),
        latency,
        latency == null || baseline == null || latency.ms() <= 0
            ? null
            : baseline.ms() / latency.ms(),
        verdict == null ? Map.of() : verdict.losses(),
        verdict == null ? List.of() : verdict.checks(),
        built == null ? null : built.seconds(),
        built == null ? null : built.engine().file().digest(),
        leader == null ? null : leader.id(),
        PartResult.of(trial, Part.SEARCH),
        PartResult.of(trial, Part.HELD_OUT),
        candidate.profiles());
  }
}
