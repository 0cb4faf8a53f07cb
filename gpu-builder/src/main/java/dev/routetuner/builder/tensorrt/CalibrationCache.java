package dev.routetuner.builder.tensorrt;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.routetuner.builder.backend.BackendException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the text that TensorRT's calibrators write: a header, then {@code tensor: hex float}. */
final class CalibrationCache {
  private static final Pattern LINE = Pattern.compile("(.+): ([0-9a-fA-F]{1,8})\\s*");

  private CalibrationCache() {}

  /** What one int8 step is worth, by tensor. */
  static Map<String, Float> scales(Path file) throws BackendException, IOException {
    List<String> lines = new String(Files.readAllBytes(file), UTF_8).lines().toList();
    if (lines.isEmpty() || !lines.get(0).startsWith("TRT-")) {
      throw Refusal.of("The file of --calib is no calibration cache: it does not start with TRT-.");
    }
    Map<String, Float> scales = new HashMap<>();
    for (int i = 1; i < lines.size(); i++) {
      Matcher line = LINE.matcher(lines.get(i));
      if (line.matches()) {
        float scale = Float.intBitsToFloat(Integer.parseUnsignedInt(line.group(2), 16));
        if (scale > 0 && Float.isFinite(scale)) {
          scales.put(line.group(1), scale);
        }
      } else if (!lines.get(i).isBlank()) {
        throw Refusal.of("Line %d of the calibration cache is not `tensor: scale`.", i + 1);
      }
    }
    return scales;
  }
}
