package dev.routetuner.expander.search;

import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Picks the engines that meet the default in the final. */
final class Challengers {
  private static final int MOST = 3;

  /** An engine that the search found this much slower than the best is not worth a final. */
  static final double HOPELESS = 1.3;

  private Challengers() {}

  /**
   * The default, if it is valid, and then the best of the {@code favourites} and of the fastest.
   */
  static List<Trial> withDefault(Trials all, List<Route> favourites) {
    return withDefault(all, favourites, trial -> true);
  }

  /** The same, of which the fastest must be {@code worthASeat}. */
  static List<Trial> withDefault(Trials all, List<Route> favourites, Predicate<Trial> worthASeat) {
    List<Trial> contenders = List.copyOf(all.contenders());
    Map<Route, Trial> byRoute = new HashMap<>();
    if (!favourites.isEmpty()) {
      all.all().forEach(trial -> byRoute.put(trial.route(), trial.leader()));
    }
    return Stream.concat(
            contenders.stream().filter(Trial::baseline),
            Stream.concat(
                    favourites.stream().map(byRoute::get), contenders.stream().filter(worthASeat))
                .filter(trial -> trial != null && contenders.contains(trial))
                .distinct()
                .filter(
                    trial -> !trial.baseline() && trial.ms() <= HOPELESS * contenders.get(0).ms())
                .limit(MOST))
        .toList();
  }
}
