package dev.routetuner.builder.service;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.common.job.Fact;
import dev.routetuner.common.work.Failure;
import dev.routetuner.common.work.Latency;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.TimingOutcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongSupplier;

/**
 * A final: rounds in which each entrant is loaded afresh and timed briefly, in shuffled order. The
 * n-th loads of all entrants come from the same round.
 */
final class FinalRounds {
  private static final int MOST_ROUNDS = 24;
  private static final int LEAST_ROUNDS = 8;
  private static final int LONE_ROUNDS = 3;
  private static final Duration BUDGET = Duration.ofSeconds(15);

  private final Task.RunFinal task;
  private final Timekeeper timekeeper;
  private final Random random;
  private final LongSupplier nanoClock;

  private final List<Task.Entrant> running;
  private final Map<String, Failure> failures = new HashMap<>();
  private final List<Map<String, Latency>> rounds = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private TimingPlan plan;

  FinalRounds(Task.RunFinal task, Timekeeper timekeeper, long seed, LongSupplier nanoClock) {
    this.task = task;
    this.timekeeper = timekeeper;
    this.random = new Random(seed);
    this.nanoClock = nanoClock;
    running = new ArrayList<>(task.entrants());
    plan = TimingPlan.brief(task.timing());
  }

  Fact.FinalTimed run() throws InterruptedException {
    long start = nanoClock.getAsLong();
    boolean warm = false;
    while (!running.isEmpty() && !enough(nanoClock.getAsLong() - start)) {
      int before = running.size();
      Map<String, Latency> round = round();
      if (plan.cudaGraph() && !round.values().stream().allMatch(Latency::cudaGraph)) {
        dropCudaGraphs(round);
        warm = running.size() == before;
      } else if (running.size() < before) {
        // The failure may have cost the worker, and a new one's first loads are unlike the rest.
        warm = false;
      } else if (warm) {
        rounds.add(round);
      } else {
        warm = true;
      }
    }
    return new Fact.FinalTimed(task.entrants().stream().map(this::timesOf).toList(), warnings);
  }

  private boolean enough(long nanos) {
    return running.size() == 1
        ? rounds.size() >= LONE_ROUNDS
        : rounds.size() >= (nanos < BUDGET.toNanos() ? MOST_ROUNDS : LEAST_ROUNDS);
  }

  private Map<String, Latency> round() throws InterruptedException {
    Collections.shuffle(running, random);
    Map<String, Latency> round = new HashMap<>();
    for (Task.Entrant entrant : List.copyOf(running)) {
      TimingOutcome outcome = timekeeper.time(entrant, plan);
      if (outcome instanceof Latency latency) {
        round.put(entrant.candidateId(), latency);
      } else {
        failures.put(entrant.candidateId(), (Failure) outcome);
        running.remove(entrant);
      }
    }
    return round;
  }

  /** Times with and without a graph do not compare, so the rounds so far are void. */
  private void dropCudaGraphs(Map<String, Latency> round) {
    if (!rounds.isEmpty() || round.values().stream().anyMatch(Latency::cudaGraph)) {
      warnings.add("Not every finalist can run in a CUDA graph, so all were timed without one.");
    }
    plan = plan.withoutCudaGraph();
    rounds.clear();
  }

  private Fact.FinalistTimes timesOf(Task.Entrant entrant) {
    String id = entrant.candidateId();
    Failure failure = failures.get(id);
    return new Fact.FinalistTimes(
        id,
        failure == null
            ? rounds.stream().map(round -> requireNonNull(round.get(id))).toList()
            : List.of(),
        failure);
  }
}
