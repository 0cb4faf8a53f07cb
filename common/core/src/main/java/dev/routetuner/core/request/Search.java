package dev.routetuner.core.request;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.space.Route;
import dev.routetuner.core.space.SearchMode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which routes to try.
 *
 * @param expression empty for all of the pool's knobs in an automatic search, and otherwise for the
 *     default route alone
 * @param minGain the smallest gain that counts as an improvement: 0.01 is 1%
 * @param fingerprints whether engines with equal fingerprints share one timing
 * @param keepPrecision whether an automatic search leaves precision alone despite an accuracy limit
 * @param unchecked whether an automatic search does without its {@link ImplicitLimit}
 * @param maxDeviceMemoryBytes the most that an engine's file and scratch memory may take together
 * @param startFrom the changes of an earlier winner and then of its finalists, which an automatic
 *     search tries first
 */
public record Search(
    String mode,
    String expression,
    @Nullable Integer timeOutSeconds,
    double minGain,
    boolean fingerprints,
    boolean keepPrecision,
    boolean unchecked,
    @Nullable Long maxDeviceMemoryBytes,
    List<String> startFrom) {
  /** A file of release 0.1.0 has no {@code startFrom}. */
  public Search {
    startFrom = requireNonNullElse(startFrom, List.of());
  }

  public Search(
      String mode,
      String expression,
      @Nullable Integer timeOutSeconds,
      double minGain,
      boolean fingerprints,
      boolean keepPrecision,
      boolean unchecked,
      @Nullable Long maxDeviceMemoryBytes) {
    this(
        mode,
        expression,
        timeOutSeconds,
        minGain,
        fingerprints,
        keepPrecision,
        unchecked,
        maxDeviceMemoryBytes,
        List.of());
  }

  public Search(
      String mode,
      String expression,
      @Nullable Integer timeOutSeconds,
      double minGain,
      boolean fingerprints) {
    this(mode, expression, timeOutSeconds, minGain, fingerprints, false, false, null, List.of());
  }

  /** The routes of {@code startFrom}. */
  public List<Route> earlierRoutes() {
    return startFrom.stream().map(Route::parse).toList();
  }

  /** Whether the mode is {@code auto} or {@code deep}; false for one that does not exist. */
  public boolean automatic() {
    return "auto".equalsIgnoreCase(mode) || deep();
  }

  public boolean deep() {
    return SearchMode.DEEP.label().equalsIgnoreCase(mode);
  }

  /** Whether the search takes its knobs from the pool, having no expression. */
  public boolean coversEveryKnob() {
    return automatic() && expression.isBlank();
  }

  /** Whether the job builds just one route, and so has nothing to compare. */
  public boolean buildsOneRoute() {
    return SearchMode.SINGLE.label().equalsIgnoreCase(mode)
        || (!automatic() && expression.isBlank());
  }

  /** The same search under another time limit, or under none if that is not positive. */
  public Search limitedTo(int seconds) {
    return new Search(
        mode,
        expression,
        seconds > 0 ? seconds : null,
        minGain,
        fingerprints,
        keepPrecision,
        unchecked,
        maxDeviceMemoryBytes,
        startFrom);
  }

  Search keepingPrecision() {
    return new Search(
        mode,
        expression,
        timeOutSeconds,
        minGain,
        fingerprints,
        true,
        unchecked,
        maxDeviceMemoryBytes,
        startFrom);
  }
}
