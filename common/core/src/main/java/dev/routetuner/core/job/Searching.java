package dev.routetuner.core.job;

import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Evaluation;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Objective;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.TrialFold;
import dev.routetuner.core.trial.UnderLoad;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.core.work.EvaluationId;
import dev.routetuner.core.work.WorkItem;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An accepted job whose routes are being built, judged and timed. */
final class Searching implements FoldStage {
  private static final Failure NOT_IN_ANSWER =
      new Failure(FailureKind.ABANDONED, "the builder's answer left it out");

  final Fact.Accepted accepted;
  final Rules rules;
  final Objective objective = Objective.LATENCY;
  final TrialFold trials;
  final OutputLimits outputLimits;
  final References references;
  private final JobSpec spec;
  Workload workload;

  int phasesCut;
  int routesAhead;
  boolean deadlineReached;

  Searching(JobSpec spec, Fact.Accepted accepted) {
    this.spec = spec;
    this.accepted = accepted;
    rules = Rules.of(accepted.rules());
    trials =
        new TrialFold(spec.search().fingerprints(), objective, rules.contenders(spec, accepted));
    outputLimits = new OutputLimits(rules.implicitLimit());
    workload = accepted.workload();
    references = new References(workload);
  }

  @Override
  public @Nullable FoldStage after(Fact fact) {
    if (fact instanceof Fact.FinalPlanned plan) {
      return new Confirming(this, plan);
    }
    return take(fact) ? this : null;
  }

  @Override
  public boolean isOpen(String workId) {
    return references.open().contains(workId)
        || trials.isOpen(workId)
        || awaitingSearchPart(workId) != null;
  }

  @Override
  public JobSpec spec() {
    return spec;
  }

  @Override
  public Searching search() {
    return this;
  }

  /** Takes references, which the held-out part may still lack when the search is over. */
  boolean reference(Fact.Referenced referenced) {
    if (!references.open().contains(WorkItem.referencesOf(referenced.part()))) {
      return false;
    }
    workload = references.take(referenced, workload);
    return true;
  }

  /**
   * Takes what a part of the data set says of an engine, which is the default's before any other's.
   */
  void evaluate(Trial trial, Part part, BuildOutcome outcome, @Nullable Verdict verdict) {
    double seconds = outcome instanceof Built run ? run.seconds() : 0;
    if (outcome instanceof Failure failure) {
      trials.evaluate(trial, part, new Evaluation(null, failure, 0));
    } else if (verdict == null || !ImplicitLimit.appliesTo(spec)) {
      trials.evaluate(trial, part, new Evaluation(verdict, null, seconds));
    } else {
      if (trial.baseline()) {
        outputLimits.widenFurtherFor(verdict);
        passOnWidestLimit();
      }
      trials.evaluate(trial, part, new Evaluation(outputLimits.judge(verdict), null, seconds));
    }
  }

  /** Only an engine that can still win has a file to run. */
  private @Nullable Trial awaitingSearchPart(String workId) {
    EvaluationId id = workload.data() == null ? null : EvaluationId.parse(workId);
    Trial trial = id == null || id.part() != Part.SEARCH ? null : trials.get(id.candidateId());
    return trial != null && trial.evaluation(Part.SEARCH) == null && trials.canWin(trial)
        ? trial
        : null;
  }

  private boolean take(Fact fact) {
    if (fact instanceof Fact.Judged judged) {
      return judge(judged.candidateId(), judged.outcome(), judged.verdict());
    }
    if (fact instanceof Fact.MeasurePlanned batch) {
      return batch.loads().isEmpty()
          ? trials.planBatch(batch.workId(), batch.candidateIds())
          : trials.planLoads(batch.workId(), batch.candidateIds(), batch.loads(), batch.confirms());
    }
    if (fact instanceof Fact.Measured measured) {
      if (trials.closeLoads(measured.workId(), asked -> answerTo(asked, measured))) {
        return true;
      }
      Map<String, TimingOutcome> outcomes = new LinkedHashMap<>();
      measured
          .measurements()
          .forEach(each -> outcomes.putIfAbsent(each.candidateId(), each.driftCorrected()));
      measured
          .measurements()
          .forEach(
              each -> trials.profile(measured.workId(), each.candidateId(), each.timeShares()));
      return trials.closeBatch(measured.workId(), outcomes, NOT_IN_ANSWER);
    }
    if (fact instanceof Fact.Planned plan && plan.phase() == trials.phasesPlanned()) {
      if (plan.last()) {
        phasesCut += (plan.cut() ? 1 : 0) - plan.madeUp();
        routesAhead = plan.ahead();
      }
      return trials.plan(plan.candidates(), plan.last());
    }
    if (fact instanceof Fact.Referenced referenced) {
      return reference(referenced);
    }
    if (fact instanceof Fact.Abandoned abandoned) {
      Failure failure =
          new Failure(
              abandoned.stopped() ? FailureKind.STOPPED : FailureKind.ABANDONED,
              abandoned.reason());
      return judge(abandoned.workId(), failure, null)
          || trials.closeLoads(abandoned.workId(), unused -> failure)
          || trials.closeBatch(abandoned.workId(), Map.of(), failure);
    }
    if (fact instanceof Fact.DeadlineReached && !deadlineReached) {
      deadlineReached = true;
      return true;
    }
    return false;
  }

  /** A timing without a throughput was made under no load, whatever its answer says. */
  private static TimingOutcome answerTo(UnderLoad asked, Fact.Measured measured) {
    return measured.measurements().stream()
        .filter(
            each ->
                each.candidateId().equals(asked.trial().id()) && asked.load().equals(each.load()))
        .map(Fact.Measurement::outcome)
        .filter(outcome -> !(outcome instanceof Latency latency && latency.throughput() == null))
        .findFirst()
        .orElse(NOT_IN_ANSWER);
  }

  /** The workload with which {@code trial} is built. */
  Workload workloadOf(Trial trial) {
    return trial.reprofiled() ? workload.withProfiles(trial.candidate().profiles()) : workload;
  }

  private boolean judge(String workId, BuildOutcome outcome, @Nullable Verdict verdict) {
    Trial evaluated = awaitingSearchPart(workId);
    if (evaluated != null) {
      evaluate(evaluated, Part.SEARCH, outcome, verdict);
      return true;
    }
    Trial trial = trials.get(workId);
    if (trial == null || !trials.isOpen(workId)) {
      return false;
    }
    return judgeBuild(
        workId,
        capped(trial, outcome),
        verdict == null
            ? null
            : ProfileLimit.judge(
                trial, verdict, trials, workload.accuracy(), rules.implicitLimit()));
  }

  /** Validators get the widest of the implicit limits, and each output's own is applied here. */
  private boolean judgeBuild(String id, BuildOutcome outcome, @Nullable Verdict verdict) {
    Trial baseline = trials.baseline();
    if (verdict == null || baseline == null || !ImplicitLimit.appliesTo(spec)) {
      return trials.judge(id, outcome, verdict);
    }
    if (baseline.id().equals(id)) {
      outputLimits.widenFor(verdict);
    } else if (outcome instanceof Built && outputLimits.narrowFor(verdict)) {
      trials.overturn(outputLimits::judge);
    }
    passOnWidestLimit();
    return trials.judge(id, outcome, outputLimits.judge(verdict));
  }

  private void passOnWidestLimit() {
    workload =
        workload.withAccuracy(ImplicitLimit.limit(workload.accuracy(), outputLimits.widest()));
  }

  private BuildOutcome capped(Trial trial, BuildOutcome outcome) {
    Long cap = spec.search().maxDeviceMemoryBytes();
    if (cap == null || !(outcome instanceof Built built)) {
      return outcome;
    }
    Serving serving = spec.serving();
    long needed =
        built.engine().servedBytes(workloadOf(trial), serving == null ? 1 : serving.leastStreams());
    return needed <= cap
        ? outcome
        : new Failure(
            FailureKind.REFUSED,
            "the engine takes " + needed + " bytes, and --maxDeviceMemory allows " + cap);
  }
}
