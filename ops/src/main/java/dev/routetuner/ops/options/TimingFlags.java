package dev.routetuner.ops.options;

import dev.routetuner.common.request.Timing;
import picocli.CommandLine.Option;

/** How an engine is timed. */
final class TimingFlags {
  @Option(
      names = "--warmUp",
      paramLabel = "MS",
      description = "Run an engine this long before timing it. Default: 200.")
  double warmUpMs = 200;

  @Option(
      names = "--duration",
      paramLabel = "SECONDS",
      description = "Time it for at least this long, which may be 0. Default: 3.")
  double durationSeconds = 3;

  @Option(
      names = "--iterations",
      paramLabel = "N",
      description = "Time at least this many runs. Default: 10.")
  int iterations = 10;

  @Option(names = "--noCudaGraph", description = "Launch the kernels without a CUDA graph.")
  boolean noCudaGraph;

  @Option(
      names = "--includeDataTransfers",
      description = "Count the copies to and from the GPU in the time.")
  boolean includeTransfers;

  void check() {
    Values.atLeast("--iterations", iterations, 0);
  }

  Timing timing() {
    return new Timing(
        warmUpMs, durationSeconds, Math.max(1, iterations), !noCudaGraph, includeTransfers);
  }
}
