package dev.routetuner.client.text;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A short name for the precision knobs that most of a job's routes share. Spelled out, they fill a
 * terminal's line before the knobs in which the routes differ.
 */
final class Shorthand {
  /** Empty if there is nothing to shorten. */
  private final Route shared;

  Shorthand(List<Route> routes) {
    shared =
        routes.stream().collect(groupingBy(Shorthand::classes, counting())).entrySet().stream()
            .filter(each -> each.getKey().size() > 1)
            .filter(each -> each.getValue() > Math.max(1, routes.size() / 2))
            .map(Map.Entry::getKey)
            .findAny()
            .orElse(Route.EMPTY);
  }

  /** The route as people read it, with the short name if it has just the shared precisions. */
  String route(Route changes) {
    return shared.isEmpty() || !classes(changes).equals(shared)
        ? Text.route(changes.toString())
        : (name() + " " + changes.without(shared)).strip();
  }

  /** The same for a candidate, with its profiles if it has its own. */
  String route(JobResult.Row row) {
    return route(row.changedKnobs()) + ServingText.label(row.profiles());
  }

  /** The sentence that explains the short name, if there is one. */
  Optional<String> legend() {
    return shared.isEmpty() ? Optional.empty() : Optional.of(name() + " stands for " + shared);
  }

  private String name() {
    return shared.lowered().stream().map(Precision::label).collect(joining("+", "<", ">"));
  }

  private static Route classes(Route changes) {
    return changes.only(PrecisionKnobs::isClass);
  }
}
