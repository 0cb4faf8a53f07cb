package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Statistic;
import dev.routetuner.core.request.TimedShape;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The times of one loaded engine's iterations.
 *
 * @param byShape for a mix, whose other times are weighted means; otherwise empty
 * @param throughput null unless it ran under a {@link Load}
 */
public record Latency(
    double meanMs,
    double medianMs,
    double p99Ms,
    int warmUpIterations,
    int iterations,
    boolean cudaGraph,
    Statistic rankedBy,
    List<ShapeTime> byShape,
    @Nullable Throughput throughput)
    implements TimingOutcome {
  /** A result of release 0.1.0 has no {@code byShape}. */
  public Latency {
    byShape = requireNonNullElse(byShape, List.of());
  }

  public Latency(
      double meanMs,
      double medianMs,
      double p99Ms,
      int warmUpIterations,
      int iterations,
      boolean cudaGraph,
      Statistic rankedBy) {
    this(
        meanMs,
        medianMs,
        p99Ms,
        warmUpIterations,
        iterations,
        cudaGraph,
        rankedBy,
        List.of(),
        null);
  }

  public Latency(
      double meanMs,
      double medianMs,
      double p99Ms,
      int warmUpIterations,
      int iterations,
      boolean cudaGraph) {
    this(meanMs, medianMs, p99Ms, warmUpIterations, iterations, cudaGraph, Statistic.MEDIAN);
  }

  /** An engine's {@link #ms} and p99 at one shape of a mix. */
  public record ShapeTime(double ms, double p99Ms, boolean cudaGraph) {}

  /** The samples that all streams together finished in each second of wall time. */
  public record Throughput(Load load, double samplesPerSecond) {}

  /**
   * The timing of a mix, from one for each of its shapes. It has the iterations of the shape with
   * the fewest, and a CUDA graph if some shapes may have one and all of those had.
   */
  public static Latency ofMix(List<TimedShape> mix, List<Latency> timings) {
    return new Latency(
        mean(mix, timings, Latency::meanMs),
        mean(mix, timings, Latency::medianMs),
        mean(mix, timings, Latency::p99Ms),
        timings.stream().mapToInt(Latency::warmUpIterations).min().orElseThrow(),
        timings.stream().mapToInt(Latency::iterations).min().orElseThrow(),
        timings.stream().anyMatch(Latency::cudaGraph)
            && IntStream.range(0, mix.size())
                .allMatch(i -> timings.get(i).cudaGraph || !mix.get(i).cudaGraph()),
        timings.get(0).rankedBy,
        timings.stream().map(each -> new ShapeTime(each.ms(), each.p99Ms, each.cudaGraph)).toList(),
        throughputOf(mix, timings));
  }

  /** This timing, whose iterations had {@code rows} samples each and took {@code wallMs} in all. */
  public Latency under(Load load, long rows, double wallMs) {
    return new Latency(
        meanMs,
        medianMs,
        p99Ms,
        warmUpIterations,
        iterations,
        cudaGraph,
        rankedBy,
        byShape,
        new Throughput(load, 1000.0 * iterations * rows / wallMs));
  }

  /** The figure by which the job ranks engines. For throughput, the wall time for each sample. */
  public double ms() {
    if (throughput != null && throughput.load().byThroughput()) {
      return 1000 / throughput.samplesPerSecond();
    }
    return rankedBy == Statistic.P99 ? p99Ms : medianMs;
  }

  /** The p99 at the shape where it is highest. */
  public double worstP99Ms() {
    return byShape.stream().mapToDouble(ShapeTime::p99Ms).max().orElse(p99Ms);
  }

  public Latency dividedBy(double factor) {
    return new Latency(
        meanMs / factor,
        medianMs / factor,
        p99Ms / factor,
        warmUpIterations,
        iterations,
        cudaGraph,
        rankedBy,
        byShape.stream()
            .map(each -> new ShapeTime(each.ms / factor, each.p99Ms / factor, each.cudaGraph))
            .toList(),
        throughput == null
            ? null
            : new Throughput(throughput.load(), throughput.samplesPerSecond() * factor));
  }

  /** The median of the times of several loads, of which there is at least one. */
  public static double medianOf(List<Latency> loads) {
    return Objective.LATENCY.median(loads);
  }

  private static double mean(
      List<TimedShape> mix, List<Latency> timings, ToDoubleFunction<Latency> figure) {
    return IntStream.range(0, mix.size())
        .mapToDouble(i -> mix.get(i).weight() * figure.applyAsDouble(timings.get(i)))
        .sum();
  }

  /** The samples of the mean request over its time. */
  private static @Nullable Throughput throughputOf(List<TimedShape> mix, List<Latency> timings) {
    Throughput first = timings.get(0).throughput;
    if (first == null) {
      return null;
    }
    double samples = 0;
    double seconds = 0;
    for (int i = 0; i < mix.size(); i++) {
      double rows = mix.get(i).weight() * mix.get(i).rows();
      samples += rows;
      seconds += rows / requireNonNull(timings.get(i).throughput).samplesPerSecond();
    }
    return new Throughput(first.load(), samples / seconds);
  }
}
