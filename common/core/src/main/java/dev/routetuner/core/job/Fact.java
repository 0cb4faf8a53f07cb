package dev.routetuner.core.job;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.LayerKind;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.trial.Verdict;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Everything that can happen to a job. */
public sealed interface Fact {
  /** A client asked for this job. */
  record Requested(JobSpec spec) implements Fact {}

  /**
   * The request is sound and pinned to a pool.
   *
   * @param oracle where the references come from; null when accuracy is not checked
   * @param timedInput which input is timed, in words
   * @param precisionNodes by precision class, the positions of its nodes as ranges; empty unless
   *     the search chooses precisions
   * @param rules the version of the rules by which the job is judged
   * @param startRoutes those of {@code Search.startFrom}, less what this pool or job does not allow
   */
  record Accepted(
      Workload workload,
      Pool pool,
      String tunerVersion,
      String defaultRoute,
      List<Axis> axes,
      @Nullable String oracle,
      String timedInput,
      List<String> warnings,
      Map<String, String> precisionNodes,
      int rules,
      List<String> startRoutes)
      implements Fact {
    /** The key in {@code precisionNodes} of the nodes that round the inputs of the model. */
    public static final String STEM = "stem";

    public Accepted(
        Workload workload,
        Pool pool,
        String tunerVersion,
        String defaultRoute,
        List<Axis> axes,
        @Nullable String oracle,
        String timedInput,
        List<String> warnings,
        Map<String, String> precisionNodes,
        int rules) {
      this(
          workload,
          pool,
          tunerVersion,
          defaultRoute,
          axes,
          oracle,
          timedInput,
          warnings,
          precisionNodes,
          rules,
          List.of());
    }

    public List<Route> earlierRoutes() {
      return startRoutes.stream().map(Route::parse).toList();
    }

    /** Every knob of the pool at its default. */
    public Route defaults() {
      return Route.parse(defaultRoute);
    }
  }

  /** The request is wrong. */
  record Rejected(String reason) implements Fact {}

  /** The job lacks a live service, or with a null reason no longer does. */
  record Waiting(@Nullable String reason) implements Fact {}

  /**
   * The references that the pairs or a part of the data set lacked, or why there are none.
   *
   * @param part null for the pairs
   * @param references for a part, what becomes {@code Samples.references}
   */
  record Referenced(
      List<Pair> pairs,
      @Nullable Failure failure,
      @Nullable Part part,
      @Nullable Artifact references)
      implements Fact {
    public Referenced(List<Pair> pairs, @Nullable Failure failure) {
      this(pairs, failure, null, null);
    }
  }

  /**
   * A chunk of a phase's candidates; {@code last} completes the phase's plan.
   *
   * @param cut in the last chunk, whether the time limit left out some of the phase's routes
   * @param madeUp in the last chunk, how many phases that were cut now have all of their routes
   *     planned
   * @param ahead in the last chunk, about how many more routes the search expects to plan
   */
  record Planned(
      int phase, List<Candidate> candidates, boolean last, boolean cut, int madeUp, int ahead)
      implements Fact {
    public Planned(int phase, List<Candidate> candidates, boolean last, boolean cut, int madeUp) {
      this(phase, candidates, last, cut, madeUp, 0);
    }

    public Planned(int phase, List<Candidate> candidates, boolean last) {
      this(phase, candidates, last, false, 0, 0);
    }
  }

  /** A build's outcome and, if it gave an engine, the verdict on that very engine. */
  record Judged(String candidateId, BuildOutcome outcome, @Nullable Verdict verdict)
      implements Fact {}

  /**
   * A batch of valid engines is to be timed.
   *
   * @param loads if the batch searches streams and batch sizes, one for each of the ids
   * @param confirms whether it confirms the bound on the p99 under those loads
   */
  record MeasurePlanned(
      String workId, List<String> candidateIds, List<Load> loads, boolean confirms)
      implements Fact {
    public MeasurePlanned(String workId, List<String> candidateIds) {
      this(workId, candidateIds, List.of(), false);
    }
  }

  /** A batch was timed. */
  record Measured(String workId, List<Measurement> measurements) implements Fact {}

  /**
   * The search is over, and these candidates are timed again, each under its load if it has one.
   */
  record FinalPlanned(List<String> candidateIds, List<Load> loads) implements Fact {
    public FinalPlanned(List<String> candidateIds) {
      this(candidateIds, List.of());
    }
  }

  /** The final was run. */
  record FinalTimed(
      List<FinalistTimes> finalists,
      List<String> warnings,
      List<SideCheck> sideChecks,
      List<EngineProfile> profiles)
      implements Fact {
    public FinalTimed(
        List<FinalistTimes> finalists, List<String> warnings, List<SideCheck> sideChecks) {
      this(finalists, warnings, sideChecks, List.of());
    }

    public FinalTimed(List<FinalistTimes> finalists, List<String> warnings) {
      this(finalists, warnings, List.of(), List.of());
    }
  }

  /** Work went unanswered too often, or is a build that the search has {@code stopped}. */
  record Abandoned(String workId, String reason, boolean stopped) implements Fact {
    public Abandoned(String workId, String reason) {
      this(workId, reason, false);
    }
  }

  /** The time for searching is up. */
  record DeadlineReached() implements Fact {}

  /** A client stopped the job. */
  record Cancelled(String reason) implements Fact {}

  /** The job goes on with empty queues, and its time starts afresh. */
  record Resumed() implements Fact {}

  /** Nothing more will be done; {@code failure} says why if the machine or cluster is at fault. */
  record Finished(@Nullable String failure) implements Fact {}

  /**
   * The default and the finalists that beat it, timed in another {@code way} than they are ranked.
   */
  record SideCheck(String way, List<FinalistTimes> engines) {}

  /**
   * One engine's part of {@link Measured}.
   *
   * @param drift how many times its recorded time the yardstick took beside it; 1 without one
   * @param timeShares by {@link LayerKind#label}, the share of its time; empty unless it was
   *     profiled
   */
  record Measurement(
      String candidateId,
      TimingOutcome outcome,
      double drift,
      Map<String, Double> timeShares,
      @Nullable Load load) {
    public Measurement(
        String candidateId, TimingOutcome outcome, double drift, Map<String, Double> timeShares) {
      this(candidateId, outcome, drift, timeShares, null);
    }

    public Measurement(String candidateId, TimingOutcome outcome, double drift) {
      this(candidateId, outcome, drift, Map.of());
    }

    public Measurement(String candidateId, TimingOutcome outcome) {
      this(candidateId, outcome, 1, Map.of());
    }

    /**
     * The outcome at the pace of the yardstick's own timing, at which all of a search's compare.
     */
    public TimingOutcome driftCorrected() {
      return outcome instanceof Latency latency && drift > 0 && Double.isFinite(drift)
          ? latency.dividedBy(drift)
          : outcome;
    }
  }

  /**
   * What a separate run showed of an engine's layers. The files are in the job's {@link #SCOPE}.
   *
   * @param profile each layer's time, as trtexec's {@code --exportProfile} writes it
   * @param layerInfo as trtexec's {@code --exportLayerInfo} writes it
   * @param groups JSON: the fused groups under the model's own node names
   */
  record EngineProfile(String candidateId, Artifact profile, Artifact layerInfo, Artifact groups) {
    public static final String SCOPE = "profiles";
  }

  /** One engine's part of {@link FinalTimed}: a fresh load for each round, unless it failed. */
  record FinalistTimes(String candidateId, List<Latency> loads, @Nullable Failure failure) {
    boolean finished() {
      return failure == null && !loads.isEmpty();
    }
  }
}
