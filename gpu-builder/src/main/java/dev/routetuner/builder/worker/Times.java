package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.request.Statistic;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** The times of any number of iterations, in bounded memory. */
final class Times {
  /** Beyond this many iterations, the percentiles come from a uniform sample of them. */
  private static final int KEPT = 1 << 17;

  private final SplittableRandom random = new SplittableRandom(0);
  private double[] kept = new double[64];
  private double sum;
  private double fastest = Double.POSITIVE_INFINITY;
  private int count;

  /** What a stopwatch gave for so many iterations, if that is a time for each. */
  static double[] checked(double[] measured, int iterations) throws BackendException {
    boolean sound = measured.length == iterations;
    for (double ms : measured) {
      sound &= Double.isFinite(ms) && ms >= 0;
    }
    if (!sound) {
      throw new BackendException(
          FailureKind.CRASHED, "The back end did not give a valid time for each iteration.");
    }
    return measured;
  }

  void add(double ms) {
    if (count == kept.length && count < KEPT) {
      kept = Arrays.copyOf(kept, 2 * count);
    }
    int index = count < KEPT ? count : random.nextInt(count + 1);
    if (index < KEPT) {
      kept[index] = ms;
    }
    sum += ms;
    fastest = Math.min(fastest, ms);
    count++;
  }

  int count() {
    return count;
  }

  double fastest() {
    return fastest;
  }

  Latency summary(int warmUps, boolean cudaGraph, Statistic rankBy) {
    double[] sorted = Arrays.copyOf(kept, Math.min(count, KEPT));
    Arrays.sort(sorted);
    int n = sorted.length;
    return new Latency(
        sum / count,
        (sorted[(n - 1) / 2] + sorted[n / 2]) / 2,
        sorted[(99 * n + 99) / 100 - 1],
        warmUps,
        count,
        cudaGraph,
        rankBy,
        List.of(),
        null);
  }
}
