package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.LoadTimings;
import dev.routetuner.core.trial.Objective;
import dev.routetuner.core.trial.Trial;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives a {@link ServingResult} from a job's state. */
final class ServingResults {
  private final JobState state;
  private final Decision decision;
  private final Trial winner;
  private final ServingPlan plan;
  private final Workload workload;
  private final @Nullable Load load;
  private final List<Latency> ours;
  private final List<Latency> defaults;

  private ServingResults(JobState state, Decision decision, Trial winner, ServingPlan plan) {
    this.state = state;
    this.decision = decision;
    this.winner = winner;
    this.plan = plan;
    workload = state.workloadOf(winner);
    load = state.loadOf(winner);
    ours = timings(winner);
    Trial baseline = state.trials().baseline();
    // A default that the final left out has no time beside the final's.
    defaults =
        baseline == null || inFinal(baseline).isEmpty() != inFinal(winner).isEmpty()
            ? List.of()
            : timings(baseline);
  }

  static @Nullable ServingResult of(JobState state, Decision decision) {
    Trial winner = decision.winner();
    ServingPlan plan = winner == null ? null : state.workload().serving();
    return winner == null || plan == null
        ? null
        : new ServingResults(state, decision, winner, plan).result();
  }

  private ServingResult result() {
    Serving serving = requireNonNull(requireNonNull(state.spec()).serving());
    int streams = load == null ? 1 : load.streams();
    Double bound = serving.maxComputeLatencyMs();
    Latency fresh =
        load != null && bound != null && load.equals(winner.loads().confirmed(bound))
            ? winner.loads().confirmation(load)
            : null;
    return new ServingResult(
        serving.objective(),
        workload.profiles(),
        IntStream.range(0, plan.mix().size()).mapToObj(this::shape).toList(),
        streams,
        load == null ? null : load.batch(),
        plan.batchedInputs(),
        samplesPerSecond(ours),
        samplesPerSecond(defaults),
        median(Latency::worstP99Ms, fresh == null ? ours : List.of(fresh)),
        bound,
        fresh == null ? null : fresh.iterations(),
        winner.engine().deviceMemoryBytes() == null
            ? null
            : winner.engine().servedBytes(workload, streams),
        state.trials().all().stream().flatMap(trial -> loads(trial).stream()).toList());
  }

  private ServingResult.ShapeResult shape(int index) {
    Map<String, List<Long>> shapes =
        plan.atBatch(plan.mix().get(index).shapes(), load == null ? null : load.batch());
    OptionalInt profile = Profile.serving(workload.profiles(), shapes);
    Objective time = Objective.atShape(index);
    int rivals = Math.max(1, state.survivors().size() - 1);
    return new ServingResult.ShapeResult(
        shapes,
        plan.mix().get(index).weight(),
        profile.isPresent() ? profile.getAsInt() : null,
        !ours.isEmpty() && ours.get(0).byShape().get(index).cudaGraph(),
        median(time, ours),
        median(time, defaults),
        winner.baseline() || inFinal(winner).isEmpty()
            ? null
            : Speedup.of(defaults, ours, rivals, state.rules(), time));
  }

  private List<ServingResult.LoadResult> loads(Trial trial) {
    LoadTimings timings = trial.loads();
    Double bound = state.latencyBoundMs();
    List<Trial> finalists = state.finalists();
    List<ServingResult.LoadResult> loads = new ArrayList<>();
    for (Load each : timings.tried()) {
      if (!timings.under(each).isEmpty()) {
        double p99 = timings.bestKnownP99Ms(each);
        loads.add(
            new ServingResult.LoadResult(
                trial.id(),
                each.streams(),
                each.batch(),
                timings.samplesPerSecond(each),
                p99,
                bound == null || p99 <= bound,
                finalists != null
                    && finalists.contains(trial)
                    && each.equals(state.loadOf(trial))));
      }
    }
    return loads;
  }

  private List<Latency> inFinal(Trial trial) {
    return decision.standingOf(trial).map(Decision.FinalistResult::loads).orElse(List.of());
  }

  /** Its timings of the whole mix under its own load: the final's, or else the search's. */
  private List<Latency> timings(Trial trial) {
    Load own = state.loadOf(trial);
    return Stream.of(
            inFinal(trial),
            own == null ? List.<Latency>of() : trial.loads().under(own),
            Stream.ofNullable(trial.latency()).toList())
        .filter(timings -> !timings.isEmpty())
        .findFirst()
        .filter(
            timings ->
                timings.stream().allMatch(each -> each.byShape().size() == plan.mix().size()))
        .orElse(List.of());
  }

  private static @Nullable Double samplesPerSecond(List<Latency> timings) {
    return median(
        each -> requireNonNull(each.throughput()).samplesPerSecond(),
        timings.stream().filter(each -> each.throughput() != null).toList());
  }

  private static @Nullable Double median(Objective figure, List<Latency> timings) {
    return timings.isEmpty() ? null : figure.median(timings);
  }
}
