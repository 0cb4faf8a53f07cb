package dev.routetuner.builder.service;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.work.BuildReport;
import dev.routetuner.core.work.SampleRun;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The one record that closes a piece of work. */
public sealed interface WorkResult {
  /** For the builds topic. */
  record Report(BuildReport report) implements WorkResult {}

  /** For the job log. */
  record Logged(Fact fact) implements WorkResult {}

  /** An evaluation has no pairs, since the engine's build was judged on them. */
  static Report of(WorkItem work, BuildOutcome outcome, @Nullable SampleRun run) {
    Workload workload = work.workload();
    List<Pair> pairs = work.task() instanceof Task.Evaluate ? List.of() : workload.pairs();
    return new Report(
        new BuildReport(work.jobId(), work.workId(), workload.accuracy(), pairs, outcome, run));
  }

  /** The answer that fails all of a piece of work. */
  static WorkResult failed(WorkItem work, Failure failure) {
    if (work.task() instanceof Task.Measure measure) {
      return new Logged(
          new Fact.Measured(
              work.workId(),
              measure.entrants().stream()
                  .map(
                      entrant ->
                          new Fact.Measurement(
                              entrant.candidateId(), failure, 1, Map.of(), entrant.load()))
                  .toList()));
    }
    if (work.task() instanceof Task.RunFinal runFinal) {
      return new Logged(
          new Fact.FinalTimed(
              runFinal.entrants().stream()
                  .map(entrant -> new Fact.FinalistTimes(entrant.candidateId(), List.of(), failure))
                  .toList(),
              List.of(),
              List.of(),
              List.of()));
    }
    return work.task() instanceof Task.ComputeReferences references
        ? new Logged(new Fact.Referenced(List.of(), failure, references.part(), null))
        : of(work, failure, null);
  }
}
