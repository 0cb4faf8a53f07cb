package dev.routetuner.core.pool;

import dev.routetuner.core.data.Artifact;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Builders with the same back end, device model and versions, whose timings compare. */
public record Pool(String id, String backend, String device, Map<String, String> versions) {
  private static final Pattern CORES = Pattern.compile(", (\\d{1,6}) cores?$");

  /** How a CPU is named as a device. */
  public static String cpu(String model, int cores) {
    return model + ", " + cores + (cores == 1 ? " core" : " cores");
  }

  /** The pool of builders with this hardware and software, under an id that derives from them. */
  public static Pool of(String backend, String device, Map<String, String> versions) {
    Map<String, String> sorted = new TreeMap<>(versions);
    return new Pool(
        backend + "-" + Artifact.digestOf(device + sorted).substring(0, 10),
        backend,
        device,
        sorted);
  }

  /** The cores that a builder may use, if the device is a {@link #cpu}. */
  public Optional<Integer> cores() {
    return CORES
        .matcher(device)
        .results()
        .findFirst()
        .map(found -> Integer.valueOf(found.group(1)));
  }

  /** The pool in words. */
  public String describe() {
    return new TreeMap<>(versions)
        .entrySet().stream()
            .map(version -> version.getKey() + " " + version.getValue())
            .collect(Collectors.joining(", ", device + " (", ")"));
  }
}
