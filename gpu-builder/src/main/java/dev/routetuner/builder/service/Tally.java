package dev.routetuner.builder.service;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.common.job.Fact;
import dev.routetuner.common.work.Failure;
import dev.routetuner.common.work.Latency;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.TimingOutcome;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Engines that are timed in rounds, with their loads so far. One that fails drops out. */
final class Tally {
  private final List<Task.Entrant> entrants;
  private final List<Task.Entrant> running;
  private final Map<String, Failure> failures = new HashMap<>();
  private final List<Map<String, Latency>> rounds = new ArrayList<>();

  Tally(List<Task.Entrant> entrants) {
    this.entrants = entrants;
    running = new ArrayList<>(entrants);
  }

  int running() {
    return running.size();
  }

  /** How many rounds have been kept. */
  int rounds() {
    return rounds.size();
  }

  void reorder(Consumer<List<Task.Entrant>> change) {
    change.accept(running);
  }

  /** Times each running entrant once, and gives the loads by candidate. */
  Map<String, Latency> round(Timekeeper timekeeper, TimingPlan plan) throws InterruptedException {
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

  void keep(Map<String, Latency> round) {
    rounds.add(round);
  }

  void forgetRounds() {
    rounds.clear();
  }

  /** Each entrant's loads from the kept rounds, or its failure. */
  List<Fact.FinalistTimes> times() {
    return entrants.stream().map(Task.Entrant::candidateId).map(this::timesOf).toList();
  }

  private Fact.FinalistTimes timesOf(String id) {
    Failure failure = failures.get(id);
    return new Fact.FinalistTimes(
        id,
        failure == null
            ? rounds.stream().map(round -> requireNonNull(round.get(id))).toList()
            : List.of(),
        failure);
  }
}
