package dev.routetuner.expander.search;

import dev.routetuner.common.route.Route;
import dev.routetuner.expander.search.Trial.Outcome;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Lets a search of many phases read as one procedure while it stays a pure function. The procedure
 * runs from its start each time, and each request for new routes is answered by the next finished
 * phase. The first request beyond them is the next phase. Its routes, and any that a phase left out
 * for lack of time, read as untried.
 */
final class Lab {
  private final Iterator<List<Trial>> finished;
  private final Map<Route, Trial> trials = new LinkedHashMap<>();
  private List<Route> wanted = List.of();

  Lab(List<List<Trial>> finishedPhases) {
    finished = finishedPhases.iterator();
  }

  /** Tries those of {@code routes} that are new, as one phase, and says whether that told more. */
  boolean run(Collection<Route> routes) {
    List<Route> fresh = routes.stream().distinct().filter(route -> !get(route).tried()).toList();
    if (fresh.isEmpty() || !wanted.isEmpty()) {
      return false;
    }
    if (!finished.hasNext()) {
      wanted = fresh;
      return false;
    }
    finished.next().stream()
        .filter(Trial::tried)
        .forEach(trial -> trials.putIfAbsent(trial.route(), trial));
    return true;
  }

  Trial get(Route route) {
    Trial trial = trials.get(route);
    return trial != null ? trial : new Trial(route, Outcome.UNTRIED, null, null, null, 0);
  }

  /** Every trial so far, in the order of planning. */
  List<Trial> trials() {
    return List.copyOf(trials.values());
  }

  /** The routes of the next phase; none if the procedure has all of its answers. */
  List<Route> wanted() {
    return wanted;
  }

  /** {@code items} in up to {@code count} consecutive blocks of about equal size. */
  static <T> List<List<T>> blocks(List<T> items, int count) {
    int blocks = Math.min(count, items.size());
    return IntStream.range(0, blocks)
        .mapToObj(i -> items.subList(i * items.size() / blocks, (i + 1) * items.size() / blocks))
        .toList();
  }
}
