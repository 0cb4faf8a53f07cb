package dev.routetuner.ops.cli.options;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Statistic;
import dev.routetuner.core.request.Timing;
import dev.routetuner.ops.command.FlagNames;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How an engine is timed. */
final class TimingFlags {
  @Option(
      names = "--warmUp",
      paramLabel = "MS",
      description =
          "Run an engine this long before timing it. Default: 200, or 50 in auto and deep.")
  @Nullable Double warmUpMs;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description =
          "Time it for at least this long, which may be 0. Default: 3, or 0.15 in auto and deep.")
  @Nullable Double durationSeconds;

  @Option(
      names = FlagNames.ITERATIONS,
      paramLabel = "N",
      description = "Time at least this many runs. Default: 10.")
  int iterations = 10;

  @Option(names = "--noCudaGraph", description = "Launch the kernels without a CUDA graph.")
  boolean noCudaGraph;

  @Option(
      names = "--includeDataTransfers",
      description = "Count the copies to and from the GPU in the time.")
  boolean includeTransfers;

  @Option(
      names = "--rankBy",
      paramLabel = "FIGURE",
      description =
          "Rank engines by their median (default), their p99, or their throughput: samples a second, with transfers, for which streams and a dynamic batch are searched.")
  String rankBy = Statistic.MEDIAN.label();

  boolean byThroughput() {
    return Serving.THROUGHPUT.equalsIgnoreCase(rankBy);
  }

  private Statistic statistic() {
    if (byThroughput()) {
      return Statistic.MEDIAN;
    }
    return Stream.of(Statistic.values())
        .filter(each -> each.label().equalsIgnoreCase(rankBy))
        .findFirst()
        .orElseThrow(
            () ->
                new BadRequestException(
                    "--rankBy must be median, p99 or throughput, not '" + rankBy + "'."));
  }

  void check() {
    Values.atLeast(FlagNames.ITERATIONS, iterations, 0);
  }

  /**
   * An automatic search times briefly: its noise comes from loading an engine, not from running.
   */
  Timing timing(boolean automatic) {
    return new Timing(
        requireNonNullElse(warmUpMs, automatic ? 50.0 : 200.0),
        requireNonNullElse(durationSeconds, automatic ? 0.15 : 3.0),
        Math.max(1, iterations),
        !noCudaGraph,
        includeTransfers,
        statistic());
  }
}
