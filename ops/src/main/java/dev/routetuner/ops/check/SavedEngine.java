package dev.routetuner.ops.check;

import static dev.routetuner.ops.check.Finding.Kind.NEEDED;
import static dev.routetuner.ops.check.Finding.Kind.NOTE;
import static dev.routetuner.ops.check.Finding.Kind.RETUNE;

import dev.routetuner.builder.EngineRunner;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.core.work.BuildReport;
import dev.routetuner.platform.device.DeviceLock;
import dev.routetuner.validator.Validators;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A receipt's engine, with what runs and judges it. It reports what keeps either from an answer.
 */
record SavedEngine(
    EngineRunner runner,
    Validators validators,
    Duration validatorTimeOut,
    RecordedData data,
    CheckReport report) {

  /** The outcome of a run, unless the engine does not run. */
  Optional<Built> ran(BuildReport run) {
    if (run.outcome() instanceof Built built) {
      return Optional.of(built);
    }
    doesNotRun((Failure) run.outcome());
    return Optional.empty();
  }

  /** The engine's timing in each of so many fresh loads, or none if it does not run. */
  List<Latency> time(Workload workload, Timing timing, boolean brief, boolean cudaGraph, int loads)
      throws InterruptedException {
    Fact.FinalTimed timed = runner.time(workload, timing, brief, cudaGraph, loads);
    Fact.FinalistTimes times = timed.finalists().get(0);
    if (times.failure() != null) {
      doesNotRun(times.failure());
      return List.of();
    }
    timed.warnings().forEach(text -> report.add(NOTE.because(text)));
    return times.loads();
  }

  private void doesNotRun(Failure failure) {
    if (failure.kind() == FailureKind.MACHINE) {
      throw new MachineException(failure.message());
    }
    report.add(RETUNE.because("The engine does not run here: " + failure.message()));
  }

  /** Judges a run, and reports any verdict but a pass. */
  Verdict judge(BuildReport run, Built built) throws IOException, InterruptedException {
    Verdict verdict;
    try (DeviceLock.Held held = DeviceLock.of(DeviceLock.CPU).shared()) {
      verdict = validators.judge(run, built, data.store(), validatorTimeOut);
    }
    if (verdict.judgement() == Verdict.Judgement.INACCURATE) {
      report.add(RETUNE.because("The engine is inaccurate here: " + verdict.reason()));
    } else if (verdict.judgement() != Verdict.Judgement.PASSED) {
      report.add(NEEDED.because("The engine could not be judged: " + verdict.reason()));
    }
    return verdict;
  }
}
