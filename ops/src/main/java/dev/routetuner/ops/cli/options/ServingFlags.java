package dev.routetuner.ops.cli.options;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Shapes;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How the engine will be served. */
final class ServingFlags {
  @Option(
      names = FlagNames.TRAFFIC,
      paramLabel = "FILE",
      description =
          "Rank engines by their mean time over the requests in this CSV file, and search the profiles. A column is a dynamic input (8x128), a named dimension (128), or the optional weight.")
  @Nullable Path traffic;

  @Option(
      names = "--maxProfiles",
      paramLabel = "N",
      description = "The most profiles into which --traffic is divided. Default: 4.")
  @Nullable Integer maxProfiles;

  @Option(
      names = {FlagNames.INF_STREAMS, "--streams"},
      paramLabel = "N",
      description =
          "Time engines with N inferences in flight: streams on a GPU, concurrent calls on a CPU. Default: 1, or searched under --rankBy=throughput.")
  @Nullable Integer infStreams;

  @Option(
      names = "--maxComputeLatency",
      paramLabel = "MS",
      description =
          "Bound the p99 of one inference under the load, on 2,000 fresh ones. Time in a server's queue is not counted.")
  @Nullable Double maxComputeLatencyMs;

  /** Refuses what is wrong whatever the model, and returns notes. */
  List<String> check(Shapes shapes) {
    Optional.ofNullable(serving(List.of(), false)).ifPresent(Serving::check);
    if (traffic != null && !shapes.timed().isEmpty()) {
      throw new BadRequestException(
          "--traffic and --shapes both say where engines are ranked. Leave out one of them.");
    }
    if (maxProfiles == null) {
      return List.of();
    }
    if (traffic == null) {
      throw new BadRequestException(
          "--maxProfiles divides a mix of shapes. Add --traffic=FILE, or leave it out.");
    }
    int given = shapes.profiles().size();
    if (given > maxProfiles) {
      throw new BadRequestException(
          "The line gives %d profiles, and --maxProfiles allows %d. Leave out one or the other."
              .formatted(given, maxProfiles));
    }
    return given > 1 || (given == 1 && !shapes.profiles().get(0).opt().isEmpty())
        ? List.of("--maxProfiles is ignored: --optShapes and --profile fix the profiles.")
        : List.of();
  }

  /** Null for a job that is timed at one shape on one stream, with no bound. */
  @Nullable Serving serving(List<Serving.TrafficShape> shapes, boolean byThroughput) {
    boolean oneStream = infStreams == null || infStreams == 1;
    return traffic == null && oneStream && !byThroughput && maxComputeLatencyMs == null
        ? null
        : new Serving(
            shapes,
            requireNonNullElse(maxProfiles, Serving.DEFAULT_MAX_PROFILES),
            infStreams,
            byThroughput ? Serving.THROUGHPUT : Serving.LATENCY,
            maxComputeLatencyMs);
  }
}
