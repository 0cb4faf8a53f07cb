package dev.routetuner.builder.measure;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.work.Task;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A search's one timing of each engine in a batch. A GPU's pace drifts with its clocks and differs
 * between processes, so a reference engine is timed between them to show how far.
 */
final class BatchTiming {
  /** An engine this much slower than the best is past any noise, and gets a short timing. */
  private static final double CLEAR_LOSER = 1.2;

  /** How many engines stand between two timings of the reference engine. */
  private static final int STRETCH = 4;

  /**
   * Timings of the reference engine that are further apart than this have a change of pace between.
   */
  private static final double STEADY = 1.015;

  private final Task.Measure task;
  private final EngineTimer timer;
  private final Map<Task.EngineRef, Fact.Measurement> measured = new LinkedHashMap<>();
  private TimingPlan plan;

  BatchTiming(Task.Measure task, EngineTimer timer) {
    this.task = task;
    this.timer = timer;
    TimingPlan asked = TimingPlan.of(task.timing());
    plan = task.bestMs() == null ? asked : asked.givingUpAbove(CLEAR_LOSER * task.bestMs());
  }

  /** Times each engine; all without a CUDA graph, if one cannot have it. */
  List<Fact.Measurement> run() throws InterruptedException {
    List<Task.EngineRef> engines = task.entrants();
    Double drift = drift();
    for (int from = 0; from < engines.size(); from += STRETCH) {
      drift = stretch(engines.subList(from, Math.min(engines.size(), from + STRETCH)), drift);
    }
    for (Task.EngineRef engine : succeeded(engines)) {
      if (!plan.cudaGraph() && outcomeOf(engine) instanceof Latency first && first.cudaGraph()) {
        time(engine);
      }
    }
    return List.copyOf(measured.values());
  }

  /** Times a few engines, and again if the pace changed among them. Returns the drift after. */
  private @Nullable Double stretch(List<Task.EngineRef> engines, @Nullable Double opening)
      throws InterruptedException {
    Double before = opening;
    Double after = timeAll(engines, before);
    if (before != null && after != null && Math.max(before / after, after / before) > STEADY) {
      before = after;
      after = timeAll(succeeded(engines), before);
    }
    if (before != null && after != null) {
      for (Task.EngineRef engine : succeeded(engines)) {
        measured.put(
            engine,
            new Fact.Measurement(
                engine.candidateId(),
                outcomeOf(engine),
                Math.sqrt(before * after),
                Map.of(),
                engine.load()));
      }
    }
    return after;
  }

  /** Returns the drift afterwards. A reference engine that has failed once is not timed again. */
  private @Nullable Double timeAll(List<Task.EngineRef> engines, @Nullable Double before)
      throws InterruptedException {
    for (Task.EngineRef engine : engines) {
      time(engine);
    }
    return before == null ? null : drift();
  }

  private void time(Task.EngineRef engine) throws InterruptedException {
    TimingOutcome outcome = timer.time(engine, plan);
    measured.put(
        engine, new Fact.Measurement(engine.candidateId(), outcome, 1, Map.of(), engine.load()));
    if (outcome instanceof Latency latency && !latency.cudaGraph()) {
      plan = plan.withoutCudaGraph();
    }
  }

  /**
   * The reference engine's time now over its recorded one; null if it cannot be timed as it was
   * then.
   */
  private @Nullable Double drift() throws InterruptedException {
    Task.ReferenceEngine reference = task.yardstick();
    if (reference == null || plan.cudaGraph() != task.timing().cudaGraph()) {
      return null;
    }
    return timer.time(reference.entrant(), plan) instanceof Latency latency
            && latency.cudaGraph() == plan.cudaGraph()
            && latency.ms() > 0
            && reference.ms() > 0
        ? latency.ms() / reference.ms()
        : null;
  }

  private List<Task.EngineRef> succeeded(List<Task.EngineRef> engines) {
    return engines.stream().filter(engine -> outcomeOf(engine) instanceof Latency).toList();
  }

  private TimingOutcome outcomeOf(Task.EngineRef engine) {
    return requireNonNull(measured.get(engine)).outcome();
  }
}
