package dev.routetuner.client.text;

import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Latency;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How a job's times are shown. One that ranks by throughput holds the time for each sample. */
public enum Speed {
  TIME("time", "milliseconds"),
  THROUGHPUT("samples/s", "milliseconds for each sample");

  private final String heading;
  private final String axis;

  Speed(String heading, String axis) {
    this.heading = heading;
    this.axis = axis;
  }

  public static Speed of(JobResult result) {
    return result.candidates().stream().map(JobResult.Row::latency).anyMatch(Speed::byThroughput)
        ? THROUGHPUT
        : TIME;
  }

  public static Speed of(JobState state) {
    JobSpec spec = state.spec();
    return spec != null && spec.serving() != null && spec.serving().byThroughput()
        ? THROUGHPUT
        : TIME;
  }

  private static boolean byThroughput(@Nullable Latency latency) {
    return latency != null
        && latency.throughput() != null
        && latency.throughput().load().byThroughput();
  }

  /** The heading of a column of {@link #cell}s. */
  public String heading() {
    return heading;
  }

  /** The title of an axis on which the times stand as they are. */
  public String axis() {
    return axis;
  }

  public String cell(@Nullable Double ms) {
    return this == TIME || ms == null ? Text.ms(ms) : rate(1000 / ms);
  }

  /** With its unit, for a sentence. */
  public String text(@Nullable Double ms) {
    return cell(ms) + (this == TIME || ms == null ? "" : " " + heading);
  }

  /** Samples a second, without the unit. */
  public static String rate(double samplesPerSecond) {
    return String.format(Locale.ROOT, samplesPerSecond < 100 ? "%.2f" : "%,.0f", samplesPerSecond);
  }
}
