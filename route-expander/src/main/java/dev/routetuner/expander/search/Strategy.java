package dev.routetuner.expander.search;

import dev.routetuner.common.route.Axis;
import dev.routetuner.common.route.Expansion;
import dev.routetuner.common.route.Route;
import dev.routetuner.common.route.SearchMode;
import java.util.List;

/** A search, as a pure function from the results so far to the next routes. */
@FunctionalInterface
public interface Strategy {
  /**
   * The routes of the next phase, perhaps as a lazy list; none when the search is over. A later
   * phase may repeat a route of an earlier one, as trtexec's does.
   *
   * @param finishedPhases for each earlier answer, a trial of each of its routes, in its order
   */
  List<Route> nextPhase(List<List<Trial>> finishedPhases);

  static Strategy of(SearchMode mode, List<Axis> axes) {
    Expansion first = Expansion.of(mode, axes);
    return finished ->
        switch (finished.size()) {
          case 0 -> first.routes();
          case 1 -> secondPhase(mode, axes, finished.get(0));
          default -> List.of();
        };
  }

  private static List<Route> secondPhase(SearchMode mode, List<Axis> axes, List<Trial> scan) {
    return switch (mode) {
      case FAST, FULL, SINGLE -> List.of();
      case MIXED -> Combinations.ofAllValues(axes, scan);
      case MIXED_FAST -> Combinations.ofBestValues(axes, scan);
    };
  }
}
