package dev.routetuner.expander.search;

import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Tries an earlier job's routes, and tells whether they spare this job a whole search. */
final class Retune {
  /** An earlier winner that is this much slower than the default no longer stands. */
  private static final double OUTDATED = 0.05;

  private final Agenda agenda;
  private final PrecisionSpace precisions;
  private final Route start;
  private final List<Route> earlier;

  /** {@code earlier} begins with the winner. */
  Retune(Agenda agenda, PrecisionSpace precisions, Route start, List<Route> earlier) {
    this.agenda = agenda;
    this.precisions = precisions;
    this.start = start;
    this.earlier = earlier;
  }

  /**
   * The favourites so far; empty once the whole search is to follow, as it does in {@code deep}.
   */
  Optional<List<Route>> run(boolean deep) {
    if (!(agenda.built(earlier) && agenda.judged(start) && agenda.judged(earlier.get(0)))) {
      return Optional.of(earlier);
    }
    if (deep) {
      return Optional.empty();
    }
    Trial winner = agenda.get(earlier.get(0));
    if (winner.validAndTimed()) {
      boolean stands = winner.cost() < agenda.costIfValid(start) + OUTDATED;
      return stands ? Optional.of(earlier) : Optional.empty();
    }
    return repaired(winner);
  }

  /**
   * An 8-bit winner keeps as few nodes as its limit allows, so other weights easily tip it over.
   * Its form and its knobs are still the best known.
   */
  private Optional<List<Route>> repaired(Trial winner) {
    Route route = winner.changes();
    double toBeat = costWithoutEightBits();
    if (winner.state() != Trial.State.INACCURATE
        || !route.lossiest().isQuantised()
        || precisions.lossiestNodes(route).isEmpty()
        || Double.isInfinite(toBeat)
        || winner.cost() >= toBeat - PrecisionRace.WORTH_REPAIR) {
      return Optional.empty();
    }
    Optional<List<Route>> tried =
        new AccuracyRepair(agenda, precisions, toBeat, Double.POSITIVE_INFINITY).run(route);
    if (tried.isEmpty()) {
      return Optional.of(earlier);
    }
    return tried.get().stream()
        .filter(repair -> agenda.costIfValid(repair) < toBeat)
        .min(Comparator.comparingDouble(agenda::costIfValid))
        .map(best -> Stream.concat(Stream.of(best), earlier.stream()).toList());
  }

  /** Infinite if no such route passes. */
  private double costWithoutEightBits() {
    return Stream.concat(Stream.of(start), earlier.stream())
        .filter(route -> !route.lossiest().isQuantised())
        .mapToDouble(agenda::costIfValid)
        .min()
        .orElse(Double.POSITIVE_INFINITY);
  }
}
