package dev.routetuner.expander.search;

import dev.routetuner.common.route.Axis;
import dev.routetuner.common.route.PrecisionKnobs;
import dev.routetuner.common.route.Route;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The {@code auto} and {@code deep} searches, which differ only in their axes: choose a precision,
 * screen the changes, blend the promising ones, shorten the best route, and try the slow changes on
 * top of it.
 */
final class AutoSearch implements Strategy {
  private final Route start;
  private final List<Change> changes = new ArrayList<>();
  private final PrecisionFacts precision;
  private final List<String> oftenActive;

  /** {@code oftenActive} spells the changes to build alone, in the order to try them. */
  AutoSearch(List<Axis> axes, PrecisionFacts precision, List<String> oftenActive) {
    this.precision = precision;
    this.start = Route.start(axes).changes(axes);
    this.oftenActive = oftenActive;
    for (Axis axis : axes) {
      axis.values().stream()
          .filter(value -> axis.varies() && !value.equals(axis.defaultValue()))
          .forEach(value -> changes.add(new Change(axis.knob(), value)));
    }
  }

  @Override
  public List<Route> nextPhase(List<List<Trial>> finishedPhases) {
    Lab lab = new Lab(finishedPhases);
    search(lab);
    return lab.wanted();
  }

  @Override
  public List<Route> favourites(List<List<Trial>> finishedPhases) {
    return search(new Lab(finishedPhases));
  }

  private List<Route> search(Lab lab) {
    lab.run(List.of(start));
    Route plain = rescue(lab, start);
    Route base = new PrecisionStage(lab, plain, changes, precision).run();
    List<Change> quick =
        changes.stream()
            .filter(change -> !SlowStage.takes(change) && !base.values().containsKey(change.knob()))
            .filter(change -> !isClass(change))
            .filter(change -> changes.size() <= Screen.FEW || !isRescue(change))
            .toList();
    List<String> alone = Stream.concat(oftenActive.stream(), Priors.LONG_SHOTS.stream()).toList();
    Screen screen = new Screen(lab, base, quick, alone);
    screen.run();
    List<Change> active = screen.active();
    if (lab.trials().stream().noneMatch(Trial::valid)) {
      return List.of();
    }

    List<Change> idle = lab.get(base).valid() ? screen.idle() : List.of();
    Effects effects = new Blending(lab, base, active, idle).run();
    Route best =
        effects.promises()
            ? new Shortening(lab, base, active).run(effects.ranking().get(0).route())
            : base;

    List<Change> slow = changes.stream().filter(SlowStage::takes).toList();
    List<Route> favourites =
        new ArrayList<>(SlowStage.run(lab, best, slow).stream().limit(2).toList());
    favourites.add(best);
    favourites.addAll(withoutPrecision(lab, plain, base, best));
    Effects last = new Effects(lab, base, active);
    if (best.equals(base)) {
      last.longShot().ifPresent(favourites::add);
    }
    // Otherwise a route of many changes that were thrown together must be shortened first.
    last.ranking().stream()
        .map(Trial::route)
        .filter(route -> last.covers(route) || Change.between(base, route).size() <= Screen.GROUP)
        .forEach(favourites::add);
    return favourites;
  }

  /** If luck may have chosen the precision, the final also gets the best route without it. */
  private static List<Route> withoutPrecision(Lab lab, Route plain, Route base, Route best) {
    if (base.equals(plain)
        || lab.get(base).cost() < lab.get(plain).cost() - PrecisionStage.CLEAR_GAIN) {
      return List.of();
    }
    List<Route> bare = List.of(Change.apply(plain, Change.between(base, best)));
    lab.run(bare);
    return bare;
  }

  /** {@code route}, or if that is inaccurate, the fastest cure that costs speed. */
  private Route rescue(Lab lab, Route route) {
    if (lab.get(route).outcome() != Trial.Outcome.INACCURATE) {
      return route;
    }
    List<Route> cures =
        changes.stream()
            .filter(AutoSearch::isRescue)
            .map(change -> route.with(change.knob(), change.value()))
            .toList();
    lab.run(cures);
    return cures.stream()
        .filter(cure -> lab.get(cure).valid())
        .min(Comparator.comparingDouble(cure -> lab.get(cure).cost()))
        .orElse(route);
  }

  private static boolean isClass(Change change) {
    return PrecisionKnobs.isPrecision(change.knob())
        && !change.knob().equals(PrecisionKnobs.EXCEPT);
  }

  private static boolean isRescue(Change change) {
    return Priors.RESCUES.contains(change.toString());
  }
}
