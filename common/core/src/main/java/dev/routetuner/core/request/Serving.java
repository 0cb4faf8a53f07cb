package dev.routetuner.core.request;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.error.BadRequestException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How the engine will be served.
 *
 * @param traffic empty to rank engines at the timed shapes
 * @param infStreams null for one stream, or under {@link #THROUGHPUT} to search the number
 * @param maxComputeLatencyMs bounds the p99 of one inference under load, which leaves out queueing
 */
public record Serving(
    List<TrafficShape> traffic,
    int maxProfiles,
    @Nullable Integer infStreams,
    String objective,
    @Nullable Double maxComputeLatencyMs) {
  public static final String LATENCY = "latency";
  public static final String THROUGHPUT = "throughput";
  public static final int DEFAULT_MAX_PROFILES = 4;
  public static final int MAX_SHAPES = 16;
  public static final int MAX_STREAMS = 64;

  /** How many fresh inferences confirm {@code maxComputeLatencyMs}. */
  public static final int CONFIRMING_INFERENCES = 2_000;

  /** The fewest streams on which one inference's transfers overlap another's work. */
  private static final int OVERLAPPING_STREAMS = 2;

  /**
   * A shape that stands for some of a service's requests. Each map has every dynamic input.
   *
   * @param least with {@code greatest}, the bounds of those requests; empty if they all have this
   *     very shape
   */
  public record TrafficShape(
      Map<String, List<Long>> shapes,
      double weight,
      Map<String, List<Long>> least,
      Map<String, List<Long>> greatest) {}

  public boolean byThroughput() {
    return objective.equals(THROUGHPUT);
  }

  /** The load under which the search compares routes; null for one stream. */
  public @Nullable Load searchLoad() {
    int streams = requireNonNullElse(infStreams, byThroughput() ? OVERLAPPING_STREAMS : 1);
    return streams == 1 && !byThroughput() && maxComputeLatencyMs == null
        ? null
        : new Load(streams, null, byThroughput());
  }

  /** The fewest streams with which an engine may be served. */
  public int leastStreams() {
    return requireNonNullElse(infStreams, 1);
  }

  /** Refuses what is wrong with any model. */
  public void check() {
    if (!List.of(LATENCY, THROUGHPUT).contains(objective)) {
      throw new BadRequestException(
          "The objective must be latency or throughput, not '%s'.".formatted(objective));
    }
    inRange("--maxProfiles", maxProfiles, MAX_SHAPES);
    inRange("--infStreams", leastStreams(), MAX_STREAMS);
    if (maxComputeLatencyMs != null && !isPositive(maxComputeLatencyMs)) {
      throw new BadRequestException(
          "--maxComputeLatency cannot be %s. Give milliseconds above 0."
              .formatted(maxComputeLatencyMs));
    }
    if (traffic.size() > MAX_SHAPES) {
      throw new BadRequestException(
          "The traffic has %d shapes, and the limit is %d. Let one stand for those near it."
              .formatted(traffic.size(), MAX_SHAPES));
    }
    if (!traffic.stream().allMatch(shape -> isPositive(shape.weight()))) {
      throw new BadRequestException("Each shape of the traffic needs a finite weight above 0.");
    }
  }

  private static boolean isPositive(double value) {
    return value > 0 && Double.isFinite(value);
  }

  private static void inRange(String flag, int value, int most) {
    if (value < 1 || value > most) {
      throw new BadRequestException(
          "%s cannot be %d. Give a number from 1 to %d.".formatted(flag, value, most));
    }
  }
}
