package dev.routetuner.core.result;

import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Profile;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to serve the winner, and what it gives then. Figures are the final's if there was one.
 *
 * @param objective {@code latency} or {@code throughput}
 * @param profiles the winner's, in the engine's order
 * @param shapes the mix; without traffic, the one shape that was timed, at the chosen batch
 * @param streams the streams on a GPU, or the concurrent calls on a CPU
 * @param batch null unless the batch size was searched
 * @param batchedInputs those whose first dimension is an open batch
 * @param samplesPerSecond null on one stream, unless throughput was ranked or latency bounded
 * @param p99Ms of one inference without queueing, at the shape where it is highest; from the
 *     inferences of {@code confirmedOn} if there are any
 * @param confirmedOn how many fresh inferences at each shape confirmed the bound; null if none did
 * @param deviceMemoryBytes the engine's file, and a context for each profile on each stream
 * @param loads every load under which the search timed an engine that might win
 */
public record ServingResult(
    String objective,
    List<Profile> profiles,
    List<ShapeResult> shapes,
    int streams,
    @Nullable Integer batch,
    List<String> batchedInputs,
    @Nullable Double samplesPerSecond,
    @Nullable Double defaultSamplesPerSecond,
    @Nullable Double p99Ms,
    @Nullable Double maxComputeLatencyMs,
    @Nullable Integer confirmedOn,
    @Nullable Long deviceMemoryBytes,
    List<LoadResult> loads) {
  /**
   * The winner at one shape of the mix.
   *
   * @param shapes of every input
   * @param weight its share of the requests
   * @param profile the index of the one that takes it; null for a model without dynamic inputs
   * @param cudaGraph whether it was timed with one, so that the server should have one for it
   */
  public record ShapeResult(
      Map<String, List<Long>> shapes,
      double weight,
      @Nullable Integer profile,
      boolean cudaGraph,
      @Nullable Double timeMs,
      @Nullable Double defaultMs,
      @Nullable Speedup speedup) {}

  /**
   * One engine under one load, in the search.
   *
   * @param chosen whether the engine went to the final with this load
   */
  public record LoadResult(
      String candidateId,
      int streams,
      @Nullable Integer batch,
      double samplesPerSecond,
      double p99Ms,
      boolean withinBound,
      boolean chosen) {}
}
