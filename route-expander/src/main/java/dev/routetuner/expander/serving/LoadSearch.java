package dev.routetuner.expander.serving;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.LoadTimings;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.UnderLoad;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The search of one engine's streams and batch size, which takes no build. For each number of
 * streams it climbs the batch sizes. It runs from its start each time, and asks for the first
 * timing that the log lacks.
 */
final class LoadSearch {
  /** More streams cost memory and latency, so they have to gain. */
  private static final double STREAMS_RISE = 1.01;

  /** Kernels suit some batch sizes better than others, so a dip does not end the climb. */
  private static final double BATCH_RISE = 0.95;

  /** The few best loads within this ratio of the best are timed again, since noise orders them. */
  private static final double CLOSE = 1.03;

  private static final int MOST_CLOSE = 3;
  private static final int TIMINGS = 3;

  /** Of loads within this ratio of the best, that with the lowest p99 is chosen. */
  private static final double TIE = 1.01;

  /** After a failed confirmation, the next load's p99 is at most this share of the last one's. */
  private static final double RETREAT = 0.97;

  /**
   * The loads that an engine may get.
   *
   * @param batches empty if the batch is not searched
   * @param start where the search begins
   */
  record Space(List<Integer> streams, List<Integer> batches, Load start) {}

  private final Trial trial;
  private final LoadTimings timings;
  private final Space space;
  private final double ceilingMs;
  private final Set<UnderLoad> wanted;

  /** The first throughput under each load that the climb found within the ceiling. */
  private final Map<Load, Double> within = new LinkedHashMap<>();

  private final boolean climbed;

  /** Climbs as far as the log goes, and adds to {@code wanted} whatever timing it needs. */
  LoadSearch(Trial trial, Space space, double ceilingMs, Set<UnderLoad> wanted) {
    this.trial = trial;
    this.space = space;
    this.ceilingMs = ceilingMs;
    this.wanted = wanted;
    timings = trial.loads();
    climbed =
        !Double.isNaN(
            new Climb(space.streams(), STREAMS_RISE).from(space.start().streams(), this::bestRate));
  }

  /** The best load by first timings, which later ones do not change; empty until that is known. */
  Optional<Load> peak() {
    return climbed ? best() : Optional.empty();
  }

  /** Whether the climb is over, and found no load. */
  boolean foundNone() {
    return climbed && within.isEmpty();
  }

  /** The greatest batch that kept within the ceiling. */
  Optional<Integer> greatestBatch() {
    return within.keySet().stream()
        .flatMap(load -> Optional.ofNullable(load.batch()).stream())
        .max(Integer::compare);
  }

  /** The load to serve with; empty while a timing is wanted, and if there is none. */
  Optional<Load> chosen() {
    if (peak().isEmpty()) {
      return Optional.empty();
    }
    double highest = Collections.max(within.values());
    List<Load> close =
        within.entrySet().stream()
            .filter(each -> each.getValue() * CLOSE >= highest)
            .sorted(Map.Entry.<Load, Double>comparingByValue().reversed())
            .limit(MOST_CLOSE)
            .map(Map.Entry::getKey)
            .toList();
    List<Load> due =
        close.stream()
            .filter(load -> close.size() > 1 && timings.attempts(load) < TIMINGS)
            .toList();
    due.forEach(this::want);
    double fastest = close.stream().mapToDouble(timings::samplesPerSecond).max().orElseThrow();
    return close.stream()
        .filter(load -> due.isEmpty() && timings.samplesPerSecond(load) * TIE >= fastest)
        .min(Comparator.comparingDouble(timings::p99Ms));
  }

  /**
   * The chosen load, once fresh inferences have kept their p99 within the ceiling. Each failure
   * doubles the margin of the next try, so that there are few tries for luck to pass.
   */
  Optional<Load> confirmed() {
    Load confirmed = timings.confirmed(ceilingMs);
    if (confirmed != null) {
      return Optional.of(confirmed);
    }
    double failedAt =
        timings.tested().stream()
            .mapToDouble(timings::p99Ms)
            .min()
            .orElse(Double.POSITIVE_INFINITY);
    double lowered = failedAt * Math.pow(RETREAT, Math.pow(2, timings.tested().size() - 1));
    LoadSearch retreat = lowered < ceilingMs ? new LoadSearch(trial, space, lowered, wanted) : this;
    Optional<Load> next =
        retreat.foundNone()
            ? timings.tried().stream()
                .min(Comparator.comparingDouble(timings::p99Ms))
                .filter(lightest -> timings.p99Ms(lightest) <= ceilingMs)
            : retreat.chosen();
    next.filter(load -> !timings.tested().contains(load))
        .ifPresent(load -> wanted.add(new UnderLoad(trial, load, true)));
    return Optional.empty();
  }

  private Optional<Load> best() {
    return within.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::getKey);
  }

  private double bestRate(int streams) {
    if (space.batches().isEmpty()) {
      return rate(load(streams, null));
    }
    Load last = best().orElse(space.start());
    int batch = requireNonNull(last.batch());
    // The latency follows the samples in flight.
    int start = Double.isFinite(ceilingMs) ? batch * last.streams() / streams : batch;
    return new Climb(space.batches(), BATCH_RISE).from(start, size -> rate(load(streams, size)));
  }

  /** 0 for a load that failed or is too slow, and NaN while that is not known. */
  private double rate(Load load) {
    List<Latency> timed = timings.under(load);
    boolean tooSlow = timings.p99Ms(load) > ceilingMs;
    boolean mayHaveStalled = timed.size() == 1 && tooSlow && timed.get(0).medianMs() <= ceilingMs;
    if (timings.attempts(load) == 0 || mayHaveStalled) {
      want(load);
      return Double.NaN;
    }
    if (timed.isEmpty() || tooSlow) {
      return 0;
    }
    double rate = requireNonNull(timed.get(0).throughput()).samplesPerSecond();
    within.put(load, rate);
    return rate;
  }

  private void want(Load load) {
    wanted.add(new UnderLoad(trial, load, false));
  }

  private Load load(int streams, @Nullable Integer batch) {
    return new Load(streams, batch, space.start().byThroughput());
  }
}
