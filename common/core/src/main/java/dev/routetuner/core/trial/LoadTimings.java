package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Median;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Serving;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the search of streams and batch sizes found of one engine. Only the fold changes it. */
public final class LoadTimings {
  private final Map<Load, List<TimingOutcome>> outcomes = new LinkedHashMap<>();
  private final Map<Load, TimingOutcome> confirmations = new LinkedHashMap<>();

  /** The loads that were tried, in that order. */
  public Set<Load> tried() {
    return Collections.unmodifiableSet(outcomes.keySet());
  }

  /** How often it was to be timed under {@code load}, whether or not that worked. */
  public int attempts(Load load) {
    return outcomes.getOrDefault(load, List.of()).size();
  }

  /** Its timings under {@code load}; none if any failed, since such a load is not to be served. */
  public List<Latency> under(Load load) {
    List<TimingOutcome> all = outcomes.getOrDefault(load, List.of());
    return all.stream().allMatch(Latency.class::isInstance)
        ? all.stream().map(Latency.class::cast).toList()
        : List.of();
  }

  /** The median throughput under a load that has timings. */
  public double samplesPerSecond(Load load) {
    return Median.of(
        under(load).stream()
            .mapToDouble(each -> requireNonNull(each.throughput()).samplesPerSecond()));
  }

  /**
   * The p99 that the search goes by: the lower of the first two, since one stall sets that of a
   * short timing. It is infinite without a timing.
   */
  public double p99Ms(Load load) {
    return under(load).stream()
        .limit(2)
        .mapToDouble(Latency::worstP99Ms)
        .min()
        .orElse(Double.POSITIVE_INFINITY);
  }

  /** That of the fresh inferences, if the bound was tested under {@code load}. */
  public double bestKnownP99Ms(Load load) {
    Latency fresh = confirmation(load);
    return fresh == null ? p99Ms(load) : fresh.worstP99Ms();
  }

  /** The loads under which the bound was put to the test. */
  public Set<Load> tested() {
    return Collections.unmodifiableSet(confirmations.keySet());
  }

  /** The fresh inferences that tested the bound under {@code load}; null if there were too few. */
  public @Nullable Latency confirmation(Load load) {
    return confirmations.get(load) instanceof Latency fresh
            && fresh.iterations() >= Serving.CONFIRMING_INFERENCES
        ? fresh
        : null;
  }

  /** The load under which fresh inferences kept their p99 within the bound; null if none has. */
  public @Nullable Load confirmed(double boundMs) {
    for (Load load : tested()) {
      Latency fresh = confirmation(load);
      if (fresh != null && fresh.worstP99Ms() <= boundMs) {
        return load;
      }
    }
    return null;
  }

  void add(Load load, TimingOutcome outcome, boolean confirms) {
    if (confirms) {
      confirmations.putIfAbsent(load, outcome);
    } else {
      outcomes.computeIfAbsent(load, unused -> new ArrayList<>()).add(outcome);
    }
  }
}
