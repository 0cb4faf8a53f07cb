package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Median;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.space.Change;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Latency;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** What knobs do to the speed, from the pairs of timed routes that differ in nothing else. */
public final class KnobEffects {
  /**
   * One value of one knob. The figures are speeds over that of the same route without it.
   *
   * @param valid whether any of those routes with it is valid
   */
  public record Effect(
      String setting, double median, double least, double most, int pairs, boolean valid) {}

  private record Timed(double ms, boolean valid) {}

  private final Map<Route, Timed> byRoute = new LinkedHashMap<>();

  public KnobEffects(List<JobResult.Row> rows) {
    for (JobResult.Row row : rows) {
      Latency latency = row.latency();
      if (latency != null && latency.ms() > 0 && Double.isFinite(latency.ms())) {
        byRoute.putIfAbsent(row.changedKnobs(), new Timed(latency.ms(), row.reason() == null));
      }
    }
  }

  /** The effect of each value of each knob, the largest in either direction first. */
  public List<Effect> all() {
    Map<String, List<Double>> gains = new TreeMap<>();
    Set<String> valid = new HashSet<>();
    byRoute.forEach(
        (route, timed) -> {
          // A repair tries dozens of exceptions, which would crowd out the knobs.
          for (Change change : route.without(PrecisionKnobs.EXCEPT).settings()) {
            gain(route, route.only(change.knob()::equals))
                .ifPresent(
                    gain -> {
                      gains
                          .computeIfAbsent(change.toString(), unused -> new ArrayList<>())
                          .add(gain);
                      if (timed.valid()) {
                        valid.add(change.toString());
                      }
                    });
          }
        });
    return gains.entrySet().stream()
        .map(each -> effect(each.getKey(), each.getValue(), valid.contains(each.getKey())))
        .sorted(Comparator.comparingDouble(effect -> -Math.abs(Math.log(effect.median()))))
        .toList();
  }

  /**
   * What each of a winner's changes gives: by the final if that had the winner without it, and else
   * by the pair that is nearest to the winner. A change is left out if no pair lies within the
   * winner's route.
   *
   * @param leadInFinal the winner's over a route
   */
  List<JobResult.Contribution> contributions(
      Route winner, Function<Route, Optional<Speedup>> leadInFinal) {
    List<Route> within =
        byRoute.keySet().stream()
            .filter(winner::contains)
            .sorted(Comparator.comparingInt(Route::size).reversed())
            .toList();
    List<JobResult.Contribution> contributions = new ArrayList<>();
    for (Route change : winner.steps()) {
      leadInFinal
          .apply(winner.without(change))
          .map(lead -> new JobResult.Contribution(change.toString(), lead.value(), true))
          .or(
              () ->
                  within.stream()
                      .filter(route -> route.contains(change))
                      .flatMapToDouble(route -> gain(route, change).stream())
                      .mapToObj(gain -> new JobResult.Contribution(change.toString(), gain, false))
                      .findFirst())
          .ifPresent(contributions::add);
    }
    return contributions;
  }

  /**
   * The factor by which two timings of one engine may differ: two standard deviations of their log
   * ratio, pooled over the final's loads. It is empty without those.
   */
  public static OptionalDouble noise(List<JobResult.Finalist> finalists) {
    double squares = 0;
    int freedom = 0;
    for (JobResult.Finalist finalist : finalists) {
      double[] logs =
          finalist.loadsMs().stream().mapToDouble(Math::log).filter(Double::isFinite).toArray();
      double mean = Arrays.stream(logs).average().orElse(0);
      squares += Arrays.stream(logs).map(log -> (log - mean) * (log - mean)).sum();
      freedom += Math.max(0, logs.length - 1);
    }
    return freedom < 2
        ? OptionalDouble.empty()
        : OptionalDouble.of(Math.exp(2 * Math.sqrt(2 * squares / freedom)));
  }

  private OptionalDouble gain(Route route, Route change) {
    Timed without = byRoute.get(route.without(change));
    return without == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(without.ms() / requireNonNull(byRoute.get(route)).ms());
  }

  private static Effect effect(String setting, List<Double> gains, boolean valid) {
    Collections.sort(gains);
    int pairs = gains.size();
    double median = Median.of(gains.stream().mapToDouble(Double::doubleValue));
    return new Effect(setting, median, gains.get(0), gains.get(pairs - 1), pairs, valid);
  }
}
