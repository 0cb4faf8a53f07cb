package dev.routetuner.ops.check;

import static dev.routetuner.ops.check.Finding.Kind.NOTE;
import static dev.routetuner.ops.check.Finding.Kind.OK;
import static dev.routetuner.ops.check.Finding.Kind.RETUNE;
import static dev.routetuner.ops.check.Finding.Kind.UNCHECKED;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.trial.Latency;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Compares an engine's present time with its receipt's. */
final class Retiming {
  /** Times taken on different days differ by about this share without any cause in the engine. */
  private static final double DRIFT = 0.1;

  private Retiming() {}

  /** {@code maxSlowdown} is the share by which the engine may be slower; null for no limit. */
  static Finding compare(
      @Nullable Double recordedMs, List<Latency> loads, @Nullable Double maxSlowdown) {
    double[] ms = loads.stream().mapToDouble(Latency::ms).sorted().toArray();
    double median = Latency.medianOf(loads);
    String now =
        String.format(
            Locale.ROOT,
            "It takes %.4g ms%s (%.4g to %.4g over %d fresh loads)",
            median,
            manner(loads.get(0), median),
            ms[0],
            ms[ms.length - 1],
            ms.length);
    if (recordedMs == null || recordedMs <= 0) {
      return UNCHECKED.because(now + ", and the receipt has no time to compare that with.");
    }
    double ratio = median / recordedMs;
    String text =
        String.format(Locale.ROOT, "%s, %.2f times the recorded %.4g ms.", now, ratio, recordedMs);
    if (maxSlowdown != null && ratio > 1 + maxSlowdown) {
      return RETUNE.because(text + " That is beyond --maxSlowdown.");
    }
    return ratio > 1 + DRIFT
        ? NOTE.because(text + " If nothing else uses the device, tuning again may pay.")
        : OK.because(text);
  }

  /** What the time is of, unless that is one inference at one shape with nothing beside it. */
  private static String manner(Latency timed, double ms) {
    StringBuilder words = new StringBuilder();
    Latency.Throughput loaded = timed.throughput();
    if (loaded != null && loaded.load().byThroughput()) {
      words.append(String.format(Locale.ROOT, " for each sample, or %.1f samples/s,", 1000 / ms));
    }
    if (timed.byShape().size() > 1) {
      words.append(" over the mix of ").append(timed.byShape().size()).append(" shapes");
    }
    if (loaded != null) {
      Load load = loaded.load();
      words.append(load.batch() == null ? "" : " at a batch of " + load.batch());
      words.append(" with ").append(load.streams()).append(" at once");
    }
    return words.toString();
  }
}
