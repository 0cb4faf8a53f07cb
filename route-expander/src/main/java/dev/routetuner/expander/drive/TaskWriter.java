package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.UnderLoad;
import dev.routetuner.core.work.EvaluationId;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Spells out a job's open work for the builders. */
final class TaskWriter {
  /** The timing of engines that are still untimed at the deadline. */
  private static final double HURRIED_SECONDS = 0.2;

  /** An engine this much slower than another, as at a higher precision, drifts differently. */
  private static final double UNLIKE = 1.2;

  /** The bounds on one timing in the search of loads, which has many and needs a steady loop. */
  private static final double LEAST_LOAD_SECONDS = 0.25;

  private static final double MOST_LOAD_SECONDS = 1;
  private static final int ITERATIONS_OF_A_STREAM = 10;

  private final JobState state;

  TaskWriter(JobState state) {
    this.state = state;
  }

  Task of(String workId, long now) {
    if (WorkItem.isReferences(workId)) {
      return new Task.ComputeReferences(WorkItem.referencedPart(workId));
    }
    EvaluationId evaluation = EvaluationId.parse(workId);
    if (evaluation != null) {
      return new Task.Evaluate(
          engine(requireNonNull(state.trials().get(evaluation.candidateId())), null),
          evaluation.part(),
          evaluation.part() == Part.HELD_OUT ? requireNonNull(state.finalists()).size() : 1);
    }
    if (workId.equals(WorkItem.FINAL)) {
      List<Trial> finalists = state.survivors();
      boolean compared = finalists.stream().limit(1).anyMatch(Trial::baseline);
      double minGain = requireNonNull(state.spec()).search().minGain();
      return new Task.RunFinal(
          finalists.stream().map(each -> engine(each, state.loadOf(each))).toList(),
          timing(),
          compared ? minGain : null,
          Schedule.secondsForFinal(state, now));
    }
    Trial trial = state.trials().get(workId);
    if (trial != null) {
      return new Task.Build(trial.candidate().changes());
    }
    List<UnderLoad> loads = state.trials().loadsOf(workId);
    if (!loads.isEmpty()) {
      return new Task.Measure(
          loads.stream().map(each -> engine(each.trial(), each.load())).toList(),
          timing(loads),
          null,
          null,
          List.of());
    }
    Trial best = state.trials().contenders().stream().findFirst().orElse(null);
    List<Trial> batch = requireNonNull(state.trials().openBatches().get(workId));
    return new Task.Measure(
        batch.stream().map(this::inSearch).toList(),
        timing(),
        // One inference says nothing of a mix's time, or of the throughput.
        best == null || state.workload().serving() != null ? null : best.ms(),
        best == null ? null : referenceEngine(best),
        batch.stream().filter(this::guidesKnobs).map(Trial::id).toList());
  }

  /** Whether the search may go on to choose knobs by this engine's profile. */
  private boolean guidesKnobs(Trial trial) {
    return state.streams()
        && !state.deadlineReached()
        && onTensorRt()
        && trial.valid()
        && !trial.reprofiled()
        && trial.latency() == null
        && trial.changes().isLastOfItsForm();
  }

  private boolean onTensorRt() {
    return requireNonNull(state.accepted()).pool().backend().equals(PoolChoice.TENSORRT);
  }

  /**
   * The default, whose timing luck did not choose, unless it is too unlike the engines now built. A
   * CPU gets none: its noise is new at each load, and a reference engine would only add its own.
   */
  private Task.@Nullable ReferenceEngine referenceEngine(Trial best) {
    if (!onTensorRt()) {
      return null;
    }
    Trial engine =
        state.trials().contenders().stream()
            .filter(each -> each.baseline() && each.ms() < UNLIKE * best.ms())
            .findFirst()
            .orElse(best);
    return new Task.ReferenceEngine(inSearch(engine), engine.ms());
  }

  /** If the first engine could not be captured into a CUDA graph, none is timed with one. */
  private Timing timing() {
    JobSpec spec = requireNonNull(state.spec());
    Timing asked = spec.timing();
    ServingPlan plan = state.workload().serving();
    boolean anyGraph = plan == null || plan.mix().stream().anyMatch(TimedShape::cudaGraph);
    Latency first = requireNonNull(state.trials().first()).latency();
    return new Timing(
        asked.warmUpMs(),
        state.buildsOver()
            ? Math.min(HURRIED_SECONDS, asked.durationSeconds())
            : asked.durationSeconds(),
        asked.iterations(),
        asked.cudaGraph() && anyGraph && (first == null || first.cudaGraph()),
        asked.includeTransfers() || spec.byThroughput(),
        asked.rankBy());
  }

  private Timing timing(List<UnderLoad> loads) {
    Timing usual = timing();
    int streams = loads.stream().mapToInt(each -> each.load().streams()).max().orElseThrow();
    return new Timing(
        usual.warmUpMs(),
        Math.max(LEAST_LOAD_SECONDS, Math.min(MOST_LOAD_SECONDS, usual.durationSeconds())),
        Math.max(
            usual.iterations(),
            loads.get(0).confirms()
                ? Serving.CONFIRMING_INFERENCES
                : ITERATIONS_OF_A_STREAM * streams),
        usual.cudaGraph(),
        usual.includeTransfers(),
        usual.rankBy());
  }

  private Task.EngineRef inSearch(Trial trial) {
    Serving serving = requireNonNull(state.spec()).serving();
    return engine(trial, serving == null ? null : serving.searchLoad());
  }

  private static Task.EngineRef engine(Trial trial, @Nullable Load load) {
    return new Task.EngineRef(trial.id(), trial.engine(), load);
  }
}
