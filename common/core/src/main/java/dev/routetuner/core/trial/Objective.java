package dev.routetuner.core.trial;

import dev.routetuner.core.data.Median;
import java.util.Arrays;
import java.util.List;

/** Turns an engine's timing into the one figure by which it is compared. Lower is better. */
@FunctionalInterface
public interface Objective {
  /** What the request ranks by, over its whole mix. */
  Objective LATENCY = Latency::ms;

  double score(Latency load);

  /** The same figure at one shape of the mix. */
  static Objective atShape(int index) {
    return load -> load.byShape().get(index).ms();
  }

  default double[] scoreEach(List<Latency> loads) {
    return loads.stream().mapToDouble(this::score).toArray();
  }

  /** The median score of several loads, of which there is at least one. */
  default double median(List<Latency> loads) {
    return Median.of(Arrays.stream(scoreEach(loads)));
  }
}
