package dev.routetuner.ops.benchmark;

import dev.routetuner.ops.testing.Product;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A four-route CPU job on a tiny model, from an empty data folder: its time and peak memory. */
class ColdStartBenchmark {
  private static final int RUNS = 5;
  private static final Pattern PEAK = Pattern.compile("VmHWM:\\s+(\\d+) kB");

  @Test
  void measure(@TempDir Path folder) throws Exception {
    for (int run = 0; run < RUNS; run++) {
      Product product = Product.in(Files.createDirectory(folder.resolve("run" + run))).withMlp();
      Map<Long, Long> peaks = new HashMap<>();
      long start = System.nanoTime();
      Product.Running job =
          product.start(
              Product.line(
                  "--backend=onnxruntime --onnx=m.onnx --saveEngine=m.plan --duration=0 --tuningSearch=full --loadInputs=x:x.bin --loadRefOutputs=y:y.bin --accuracyThreshold=0.01",
                  "--tuneBuildRoutes=-opt_level=[off|all] -arena=[on|off]"));
      while (!job.process().waitFor(250, TimeUnit.MILLISECONDS)) {
        Stream.concat(Stream.of(job.process().toHandle()), job.process().children())
            .forEach(process -> peaks.merge(process.pid(), peakKib(process), Math::max));
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      job.end().assertExit(0);
      long services = peaks.remove(job.process().pid());
      long workers = peaks.values().stream().mapToLong(Long::longValue).sum();

      long dryStart = System.nanoTime();
      product
          .run("--dryRun", "--tuneBuildRoutes=-conv_lowering=[on|off] -kgen:tiling=[0|1|2]")
          .assertExit(0);
      System.out.printf(
          "job %.1f s, broker and services %d MB, worker %d MB; dry run %.2f s%n",
          seconds,
          services * 1024 / 1_000_000,
          workers * 1024 / 1_000_000,
          (System.nanoTime() - dryStart) / 1e9);
    }
  }

  private static long peakKib(ProcessHandle process) {
    try {
      Matcher peak = PEAK.matcher(Files.readString(Path.of("/proc/" + process.pid() + "/status")));
      return peak.find() ? Long.parseLong(peak.group(1)) : 0;
    } catch (IOException ended) {
      return 0;
    }
  }
}
