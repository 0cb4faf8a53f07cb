package dev.routetuner.core.request;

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
}
