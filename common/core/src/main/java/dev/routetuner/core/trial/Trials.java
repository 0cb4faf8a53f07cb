package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A job's trials as far as its log goes, the running ones included. The view follows the log. */
public interface Trials {
  /** Every trial, in the order of planning. */
  Collection<Trial> all();

  @Nullable Trial get(String id);

  /** The trial that is built and timed before any other. */
  @Nullable Trial first();

  /** The default route's trial, if the search has one. */
  default @Nullable Trial baseline() {
    Trial first = first();
    return first != null && first.baseline() ? first : null;
  }

  /** The number of phases whose plan is complete. */
  int phasesPlanned();

  /** Whether the log has some chunks of a phase's plan and not the last. */
  boolean planIsTorn();

  /** For each phase whose plan is complete, the trials that the search listed, in its order. */
  default List<List<Trial>> phases() {
    List<List<Trial>> phases = new ArrayList<>();
    while (phases.size() < phasesPlanned()) {
      phases.add(new ArrayList<>());
    }
    all().stream()
        .filter(trial -> trial.phase() < phases.size() && trial.candidate().iter() != null)
        .sorted(Comparator.comparingInt(trial -> requireNonNull(trial.candidate().iter())))
        .forEach(trial -> phases.get(trial.phase()).add(trial));
    return phases;
  }

  /** Whether any trial awaits its build or a timing. */
  default boolean anyRunning() {
    return settled().size() < all().size() || !openBatches().isEmpty();
  }

  /** The trials whose build has no outcome. */
  Set<Trial> unbuilt();

  /** The distinct engines that are to be timed and are in no batch yet. */
  Set<Trial> untimed();

  /** The batches that are planned and not timed, by work id. */
  Map<String, List<Trial>> openBatches();

  /** What an open batch times if it searches streams and batch sizes; otherwise nothing. */
  List<UnderLoad> loadsOf(String workId);

  int batchesPlanned();

  /** The settled trials, in the order in which they settled. It only grows. */
  List<Trial> settled();

  /** The trials whose engine can no longer win or be needed. It only grows. */
  List<Trial> outOfTheRunning();

  /** The default, if it is valid, and the fastest distinct engines beside it, fastest first. */
  Collection<Trial> contenders();

  /** The fastest valid engine so far, or failing that one that is not timed yet. */
  @Nullable Trial best();

  /** How many trials passed, and then failed a stricter limit or more samples. */
  int overturned();
}
