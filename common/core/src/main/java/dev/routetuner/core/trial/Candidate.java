package dev.routetuner.core.trial;

import dev.routetuner.core.request.Profile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A route that a phase of the search wants built.
 *
 * @param iter its row in the cache file; null for a baseline that the search does not list
 * @param route as its expansion spells it
 * @param changes the part of the route that differs from the defaults, which is what gets set
 * @param profiles empty for those of the workload
 */
public record Candidate(
    String id, @Nullable Integer iter, String route, String changes, List<Profile> profiles) {
  public Candidate(String id, @Nullable Integer iter, String route, String changes) {
    this(id, iter, route, changes, List.of());
  }
}
