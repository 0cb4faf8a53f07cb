package dev.routetuner.expander.search;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.request.Part;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a {@link StreamingSearch} asks for while it reads the trials. The search runs from its start
 * at each call, and a question that the trials cannot answer yet becomes work.
 */
final class Agenda {
  /** The bounds of the noise that the search reckons with. Two builds differ by about the least. */
  static final double LEAST_NOISE = 0.01;

  private static final double MOST_NOISE = 0.06;

  /** How many of the job's own repeated timings the usual noise is worth. */
  private static final double WEIGHT_OF_USUAL = 0.25;

  private final Map<Route, Trial> byRoute = new HashMap<>();
  private final Set<Trial> contenders;
  private final boolean dataSet;
  private final Set<Route> asked = new LinkedHashSet<>();
  private final Set<Action> chores = new LinkedHashSet<>();

  Agenda(Trials all, boolean dataSet) {
    this.dataSet = dataSet;
    contenders = Set.copyOf(all.contenders());
    for (Trial trial : all.all()) {
      if (!wasStopped(trial)) {
        byRoute.put(trial.changes(), trial);
      }
    }
  }

  /** The route's trial, settled or running; an untried one if it has none, or was stopped. */
  Trial get(Route route) {
    return requireNonNullElse(byRoute.get(route), Trial.untried(route));
  }

  /** Infinite for a route that has not passed. */
  double costIfValid(Route route) {
    Trial trial = get(route);
    return trial.valid() ? trial.cost() : Double.POSITIVE_INFINITY;
  }

  boolean isPlanned(Route route) {
    return byRoute.containsKey(route);
  }

  /** Asks for routes to be built, and says whether all have settled. */
  boolean built(Collection<Route> routes) {
    asked.addAll(routes);
    return routes.stream().allMatch(route -> get(route).settled());
  }

  /** Asks for a route's last word in the search: with a data set, that of the search part. */
  boolean judged(Route route) {
    if (!built(List.of(route))) {
      return false;
    }
    Trial engine = get(route).leader();
    return !dataSet
        || engine.evaluation(Part.SEARCH) != null
        || isOutElse(engine, new Action.Evaluate(engine));
  }

  /** Asks for a settled route's engine to be timed {@code count} times in all. */
  boolean timed(Route route, int count) {
    Trial engine = get(route).leader();
    return engine.timings() >= count || isOutElse(engine, new Action.Retime(engine));
  }

  /** Stops a route's build, if that is under way. */
  void stop(Route route) {
    if (isPlanned(route) && get(route).built() == null && !get(route).settled()) {
      chores.add(new Action.Stop(get(route)));
    }
  }

  /**
   * Whether the held-out samples may well reject a route, since the search part did not show its
   * limit.
   */
  boolean isDoubtful(Route route) {
    return get(route).leader().limitInDoubt();
  }

  /** The routes that were asked for, in that order. */
  Set<Route> asked() {
    return Collections.unmodifiableSet(asked);
  }

  /** What was asked for beside builds. */
  Set<Action> chores() {
    return Collections.unmodifiableSet(chores);
  }

  /**
   * The noise of one timing, pooled over the engines that were asked for so far and timed again.
   */
  double noise() {
    double squares = WEIGHT_OF_USUAL * Effects.NOISE * Effects.NOISE;
    double freedom = WEIGHT_OF_USUAL;
    for (Trial engine : asked.stream().map(route -> get(route).leader()).distinct().toList()) {
      double[] logs =
          engine.scores().stream().mapToDouble(Math::log).filter(Double::isFinite).toArray();
      double mean = Arrays.stream(logs).average().orElse(0);
      squares += Arrays.stream(logs).map(log -> (log - mean) * (log - mean)).sum();
      freedom += Math.max(0, logs.length - 1);
    }
    return Math.max(LEAST_NOISE, Math.min(MOST_NOISE, Math.sqrt(squares / freedom)));
  }

  static boolean wasStopped(Trial trial) {
    return trial.failedAs(FailureKind.STOPPED);
  }

  /**
   * Whether an engine is out of the running, and so has no file; if it has one, asks for {@code
   * chore}.
   */
  private boolean isOutElse(Trial engine, Action chore) {
    if (contenders.contains(engine)) {
      chores.add(chore);
    }
    return !contenders.contains(engine);
  }
}
