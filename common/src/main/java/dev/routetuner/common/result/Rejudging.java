package dev.routetuner.common.result;

import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.job.Entry;
import dev.routetuner.common.job.Fact;
import dev.routetuner.common.job.JobEvent;
import dev.routetuner.common.job.JobState;
import dev.routetuner.common.request.Accuracy;
import dev.routetuner.common.request.ImplicitLimit;
import dev.routetuner.common.work.Verdict;
import dev.routetuner.common.work.Verdict.Judgement;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A job's log as it would read under another accuracy threshold, from the recorded losses. */
public final class Rejudging {
  private Rejudging() {}

  /**
   * The state under {@code threshold}. The final is kept only if the fastest engine that now passes
   * took part in it; otherwise that engine wins unconfirmed.
   */
  public static JobState under(double threshold, String jobId, List<JobEvent> log) {
    Fact.Accepted accepted = JobState.fold(jobId, log).accepted();
    if (accepted == null || !accepted.workload().accuracy().checked()) {
      throw new BadRequestException(
          "Job " + jobId + " recorded no losses, so no other threshold can be applied to it.");
    }
    List<JobEvent> rejudged =
        log.stream()
            .map(event -> new JobEvent(event.jobId(), event.at(), rejudge(event.fact(), threshold)))
            .toList();
    JobState state = JobState.fold(jobId, rejudged);
    List<Entry> finalists = state.finalists();
    Entry best = state.entries().best();
    if (finalists != null
        && best != null
        && finalists.contains(best)
        && coversBaseline(state, finalists)) {
      return state;
    }
    return JobState.fold(
        jobId,
        rejudged.stream().filter(event -> !(event.fact() instanceof Fact.FinalTimed)).toList());
  }

  /** A default that only now passes was in no final, and must not be taken for one that failed. */
  private static boolean coversBaseline(JobState state, List<Entry> finalists) {
    Entry baseline = state.entries().baseline();
    return baseline == null || !baseline.valid() || finalists.contains(baseline);
  }

  private static Fact rejudge(Fact fact, double threshold) {
    if (fact instanceof Fact.Judged judged && judged.verdict() != null) {
      return new Fact.Judged(
          judged.candidateId(), judged.outcome(), rejudge(judged.verdict(), threshold));
    }
    if (fact instanceof Fact.Requested requested) {
      return new Fact.Requested(ImplicitLimit.impose(requested.spec()));
    }
    if (fact instanceof Fact.Accepted old) {
      Accuracy was = old.workload().accuracy();
      Accuracy accuracy =
          new Accuracy(
              was.algorithm(),
              threshold,
              was.atol(),
              was.rtol(),
              was.allowMatchingNan(),
              was.validators());
      return new Fact.Accepted(
          old.workload().withAccuracy(accuracy),
          old.pool(),
          old.tunerVersion(),
          old.defaultRoute(),
          old.axes(),
          old.oracle(),
          old.timedInput(),
          old.warnings(),
          old.precisionNodes());
    }
    return fact;
  }

  private static Verdict rejudge(Verdict verdict, double threshold) {
    if (!verdict.restsOnLosses()) {
      return verdict;
    }
    Map.Entry<String, Double> worst =
        Collections.max(verdict.losses().entrySet(), Map.Entry.comparingByValue());
    if (worst.getValue() == 0 || worst.getValue() < threshold) {
      return new Verdict(Judgement.PASSED, "", verdict.losses(), verdict.checks());
    }
    String reason =
        String.format(
            Locale.ROOT,
            "the loss %.3g on '%s' is not below %.3g",
            worst.getValue(),
            worst.getKey(),
            threshold);
    return new Verdict(Judgement.INACCURATE, reason, verdict.losses(), verdict.checks());
  }
}
