package dev.routetuner.builder.service;

import dev.routetuner.common.job.Fact;
import dev.routetuner.common.work.BuildOutcome;
import dev.routetuner.common.work.BuildReport;
import dev.routetuner.common.work.Failure;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.WorkItem;
import dev.routetuner.common.work.Workload;
import java.util.List;

/** The one record that closes a piece of work. */
sealed interface Answer {
  /** For the builds topic. */
  record Report(BuildReport report) implements Answer {}

  /** For the job log. */
  record Logged(Fact fact) implements Answer {}

  static Answer of(WorkItem work, BuildOutcome outcome) {
    Workload workload = work.workload();
    return new Report(
        new BuildReport(
            work.jobId(), work.workId(), workload.accuracy(), workload.pairs(), outcome));
  }

  /** The answer that fails all of a piece of work. */
  static Answer failed(WorkItem work, Failure failure) {
    if (work.task() instanceof Task.Measure measure) {
      return new Logged(
          new Fact.Measured(
              work.workId(),
              measure.entrants().stream()
                  .map(entrant -> new Fact.Measurement(entrant.candidateId(), failure, 1))
                  .toList()));
    }
    if (work.task() instanceof Task.RunFinal runFinal) {
      return new Logged(
          new Fact.FinalTimed(
              runFinal.entrants().stream()
                  .map(entrant -> new Fact.FinalistTimes(entrant.candidateId(), List.of(), failure))
                  .toList(),
              List.of(),
              List.of()));
    }
    return work.task() instanceof Task.Build
        ? of(work, failure)
        : new Logged(new Fact.Referenced(List.of(), failure));
  }
}
