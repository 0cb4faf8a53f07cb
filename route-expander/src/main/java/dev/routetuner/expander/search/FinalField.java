package dev.routetuner.expander.search;

import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Who meets in the final of an automatic search. A challenger brings the simpler routes that it
 * must beat: those of safer precisions, and those with fewer changes that the search could not tell
 * from it.
 */
final class FinalField {
  /** The final's size with the default. The first challenger's safer routes may go beyond it. */
  private static final int SEATS = 8;

  /** How many routes with fewer changes a challenger brings. */
  private static final int SHORTER = 3;

  /** A lead of one single timing over another that noise seldom gives. */
  private static final double LEAD = 1 + 2 * Effects.NOISE;

  /** A challenger was picked for its timing, so a route within this ratio of it may be as fast. */
  private static final double DOUBT = 1 + 4 * Effects.NOISE;

  private final List<Trial> contenders;
  private final Map<Route, Trial> tried = new HashMap<>();
  private final SaferRoutes safer;

  /** Leaves out a torn plan's trials, so that asking again gives the same. */
  FinalField(Trials all) {
    contenders =
        all.contenders().stream().filter(trial -> trial.phase() < all.phasesPlanned()).toList();
    all.all().stream()
        .filter(trial -> trial.phase() < all.phasesPlanned())
        .forEach(trial -> tried.putIfAbsent(trial.changes(), trial));
    safer = new SaferRoutes(contenders);
  }

  /** The finalists, given those that the search picked. */
  List<Trial> around(List<Trial> picked) {
    Set<Trial> field = new LinkedHashSet<>(picked.stream().filter(Trial::baseline).toList());
    List<Trial> challengers = challengers(picked);
    for (Trial challenger : challengers) {
      List<Trial> needed = withSafer(challenger);
      List<Trial> shorter =
          likelyWinners(challenger).flatMap(each -> shorterThan(each).stream()).toList();
      if (challenger.equals(challengers.get(0))) {
        field.addAll(needed);
        field.addAll(standIns(challenger));
        shorter.stream().takeWhile(unused -> field.size() < SEATS).forEachOrdered(field::add);
      } else if (Stream.of(field, needed, shorter).flatMap(Collection::stream).distinct().count()
          <= SEATS) {
        field.addAll(needed);
        field.addAll(shorter);
      }
    }
    return List.copyOf(field);
  }

  /** The routes that the final needs and the search has not tried. */
  List<Route> lacking(List<Trial> picked) {
    List<Trial> challengers = challengers(picked);
    Stream<Route> twins =
        challengers.stream()
            .flatMap(this::withFastestSafer)
            .flatMap(trial -> safer.twinsOf(trial).stream());
    // The search shortened the leader in its own precision at most, and may have kept a change by
    // luck.
    Stream<Route> shorter =
        challengers.stream()
            .limit(1)
            .flatMap(this::likelyWinners)
            .filter(FinalField::isShort)
            .flatMap(trial -> Stream.concat(parts(trial.changes()), essence(trial).stream()));
    return untried(Stream.concat(twins, shorter));
  }

  /** The untried twins of the fastest engine, if its other changes clearly add to its precision. */
  List<Route> lackingSoFar() {
    return untried(
        contenders.stream()
            .limit(1)
            .filter(
                leader -> {
                  Trial form = tried.get(leader.changes().form());
                  return form != null && form.ms() > LEAD * leader.ms();
                })
            .flatMap(leader -> safer.twinsOf(leader).stream()));
  }

  /**
   * A long route that was never shortened is mostly idle changes, and needs a clear lead. A quick
   * build counts only if it is the first choice.
   */
  private List<Trial> challengers(List<Trial> picked) {
    List<Trial> sound =
        picked.stream()
            .filter(trial -> !trial.baseline())
            .filter(
                trial ->
                    isShort(trial)
                        || omissions(trial.changes()).allMatch(tried::containsKey)
                        || contenders.stream()
                            .filter(FinalField::isShort)
                            .allMatch(other -> other.ms() > LEAD * trial.ms()))
            .toList();
    return sound.stream()
        .filter(trial -> trial.equals(sound.get(0)) || !trial.changes().isQuick())
        .toList();
  }

  /**
   * If the search part left a lossy leader's limit in doubt, the engines to win should the held-out
   * samples reject it: more careful forms, and a safer precision.
   */
  private List<Trial> standIns(Trial leader) {
    if (!leader.limitInDoubt()) {
      return List.of();
    }
    return Stream.concat(
            StandIns.among(contenders, leader).stream(), safer.fastestSaferThan(leader).stream())
        .toList();
  }

  private List<Trial> withSafer(Trial challenger) {
    return withFastestSafer(challenger)
        .flatMap(trial -> Stream.concat(Stream.of(trial), twins(trial)))
        .filter(trial -> trial.ms() <= Challengers.HOPELESS * challenger.ms())
        .toList();
  }

  private Stream<Trial> withFastestSafer(Trial challenger) {
    return Stream.concat(Stream.of(challenger), safer.fastestBeside(challenger).stream());
  }

  /** A twin that is as fast wins, being safer. */
  private Stream<Trial> likelyWinners(Trial challenger) {
    return Stream.concat(closeTwins(challenger), Stream.of(challenger));
  }

  private Stream<Trial> closeTwins(Trial trial) {
    return twins(trial).filter(twin -> twin.ms() <= DOUBT * trial.ms()).limit(1);
  }

  private Stream<Trial> twins(Trial trial) {
    return safer.twinsOf(trial).stream()
        .map(tried::get)
        .filter(Objects::nonNull)
        .map(Trial::leader)
        .filter(contenders::contains);
  }

  /** For each smaller number of its changes, the fastest such route, if that may be as fast. */
  private List<Trial> shorterThan(Trial trial) {
    Route route = trial.changes();
    Map<Integer, Trial> bySize = new TreeMap<>();
    for (Trial other : contenders) {
      Route part = other.changes();
      if (part.size() < route.size()
          && !other.baseline()
          && other.ms() <= DOUBT * trial.ms()
          && route.contains(part)
          && part.precision().equals(route.precision())) {
        bySize.putIfAbsent(part.size(), other);
      }
    }
    return bySize.values().stream().limit(SHORTER).toList();
  }

  /**
   * The route with only the changes that it is clearly slower without; empty until that is known of
   * each.
   */
  private Optional<Route> essence(Trial trial) {
    Route route = trial.changes();
    Route essence = route.form();
    for (Route change : route.without(essence).steps()) {
      Trial without = tried.get(route.without(change));
      if (without == null || !without.settled()) {
        return Optional.empty();
      }
      if (!without.valid() || without.cost() > trial.cost() + Effects.NOISE) {
        essence = essence.with(change);
      }
    }
    return Optional.of(essence);
  }

  private List<Route> untried(Stream<Route> routes) {
    return routes.distinct().filter(route -> !tried.containsKey(route)).toList();
  }

  private static boolean isShort(Trial trial) {
    return trial.changes().steps().size() <= Screen.GROUP;
  }

  /** The route less each of its changes, and with each alone, in its own precision. */
  private static Stream<Route> parts(Route route) {
    return Stream.concat(
        omissions(route), route.without(route.form()).steps().stream().map(route.form()::with));
  }

  /** The route less each of its changes but the precision. */
  private static Stream<Route> omissions(Route route) {
    return route.without(route.form()).steps().stream().map(route::without);
  }
}
