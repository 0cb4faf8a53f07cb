package dev.routetuner.builder.onnxruntime;

import dev.routetuner.core.pool.Pool;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Names the processor. */
final class Cpu {
  private Cpu() {}

  /** The model and the number of cores that this process may use. */
  static String describe() {
    return Pool.cpu(model(), Runtime.getRuntime().availableProcessors());
  }

  private static String model() {
    Map<String, String> first = new HashMap<>();
    try (BufferedReader reader = Files.newBufferedReader(Path.of("/proc/cpuinfo"))) {
      for (String line = reader.readLine();
          line != null && !line.isBlank();
          line = reader.readLine()) {
        String[] field = line.split(":", 2);
        if (field.length == 2) {
          first.put(field[0].strip(), field[1].strip().replaceAll(" +", " "));
        }
      }
    } catch (IOException notLinux) {
      // The architecture is all that is known.
    }
    String architecture = System.getProperty("os.arch") + " CPU";
    String part = first.get("CPU part");
    return first.getOrDefault(
        "model name", part == null ? architecture : architecture + " " + part);
  }
}
