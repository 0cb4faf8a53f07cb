package dev.routetuner.builder.measure;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.work.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A final: rounds in which each engine is loaded afresh and timed briefly, in shuffled order. The
 * n-th loads of all engines come from the same round, and so from the same worker. One engine's
 * time differs between processes by more than many a gain, so the rounds move through the workers.
 */
final class FinalRounds {
  private static final int MOST_ROUNDS = 24;
  private static final int LEAST_ROUNDS = 8;
  private static final int LONE_ROUNDS = 3;
  private static final int HOPELESS_ROUNDS = 12;
  private static final int ROUNDS_IN_ONE_WORKER = 6;
  private static final Duration BUDGET = Duration.ofSeconds(15);

  /** Under a time limit, the rest is for the last round, the side checks and the profiles. */
  private static final double SHARE_OF_TIME_LEFT = 0.6;

  /** An engine that costs this many workers is at fault, even if each second try succeeds. */
  private static final int MOST_DEATHS = 3;

  private final EngineTimer timer;
  private final BooleanSupplier changeWorker;
  private final LongSupplier workersLost;
  private final Map<Task.EngineRef, Integer> deaths = new HashMap<>();
  private final Random random;
  private final LongSupplier nanoClock;

  private final RoundTimings timings;
  private final @Nullable Double minGain;
  private final long budgetNanos;
  private final List<String> warnings = new ArrayList<>();
  private TimingPlan plan;

  /**
   * {@code changeWorker} moves the timer to another process, and says whether it could. {@code
   * workersLost} counts those that have died under it.
   */
  FinalRounds(
      Task.RunFinal task,
      EngineTimer timer,
      BooleanSupplier changeWorker,
      LongSupplier workersLost,
      long seed,
      LongSupplier nanoClock) {
    this.changeWorker = changeWorker;

    this.workersLost = workersLost;
    this.timer = timer;
    this.random = new Random(seed);
    this.nanoClock = nanoClock;
    timings = new RoundTimings(task.entrants());
    minGain = task.minGain();
    Double left = task.seconds();
    budgetNanos =
        Math.min(
            BUDGET.toNanos(),
            left == null ? Long.MAX_VALUE : (long) (SHARE_OF_TIME_LEFT * left * 1e9));
    plan = TimingPlan.brief(task.timing(), task.entrants());
  }

  Fact.FinalTimed run() throws InterruptedException {
    long start = nanoClock.getAsLong();
    boolean warm = false;
    while (timings.running() > 0 && !enough(nanoClock.getAsLong() - start)) {
      int before = timings.running();
      long lost = workersLost.getAsLong();
      timings.reorder(order -> Collections.shuffle(order, random));
      Map<String, Latency> round = timings.round(this::time, plan);
      boolean disturbed = timings.running() < before || workersLost.getAsLong() > lost;
      if (plan.cudaGraph() && !round.values().stream().allMatch(Latency::cudaGraph)) {
        dropCudaGraphs(round);
        warm = !disturbed;
      } else if (disturbed) {
        // A failure may have cost the worker, and a new one's first loads are unlike the rest.
        warm = false;
      } else if (warm) {
        timings.keep(round);
        warm = timings.rounds() % ROUNDS_IN_ONE_WORKER != 0 || !changeWorker.getAsBoolean();
      } else {
        warm = true;
      }
    }
    return new Fact.FinalTimed(timings.times(), warnings, List.of(), List.of());
  }

  private TimingOutcome time(Task.EngineRef engine, TimingPlan plan) throws InterruptedException {
    long lost = workersLost.getAsLong();
    TimingOutcome outcome = timer.time(engine, plan);
    boolean retried = outcome instanceof Latency && workersLost.getAsLong() > lost;
    return retried && deaths.merge(engine, 1, Integer::sum) == MOST_DEATHS
        ? new Failure(
            FailureKind.CRASHED,
            "A worker died in %d of its loads in the final.".formatted(MOST_DEATHS))
        : outcome;
  }

  private boolean enough(long nanos) {
    return timings.running() == 1
        ? timings.rounds() >= LONE_ROUNDS
        : timings.rounds() >= (nanos < budgetNanos && !isDecided() ? MOST_ROUNDS : LEAST_ROUNDS)
            || (timings.rounds() == HOPELESS_ROUNDS && isHopeless());
  }

  private boolean isDecided() {
    return minGain != null && ClearLeader.among(timings.times(), minGain).isPresent();
  }

  /** Whether every rival's interval lies below the least gain. Stopping then adds no false gain. */
  private boolean isHopeless() {
    List<Fact.FinalistTimes> times = timings.times();
    return minGain != null
        && times.stream()
            .skip(1)
            .filter(rival -> rival.failure() == null)
            .map(rival -> Speedup.of(times.get(0).loads(), rival.loads(), times.size() - 1))
            .allMatch(speedup -> speedup != null && speedup.high() < 1 + minGain);
  }

  /** Times with and without a graph do not compare, so the rounds so far are void. */
  private void dropCudaGraphs(Map<String, Latency> round) {
    if (timings.rounds() > 0 || round.values().stream().anyMatch(Latency::cudaGraph)) {
      warnings.add("Not every finalist can run in a CUDA graph, so all were timed without one.");
    }
    plan = plan.withoutCudaGraph();
    timings.forgetRounds();
  }
}
