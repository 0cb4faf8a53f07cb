package dev.routetuner.core.request;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How outputs are judged.
 *
 * @param threshold the limit of {@code algorithm}'s loss; null to leave that loss unchecked
 */
public record Accuracy(
    String algorithm,
    @Nullable Double threshold,
    double atol,
    double rtol,
    boolean allowMatchingNan,
    List<ValidatorChoice> validators,
    List<MetricChoice> metrics) {
  /** A receipt or a cache file of release 0.1.0 has no {@code metrics}. */
  public Accuracy {
    metrics = Objects.requireNonNullElse(metrics, List.of());
  }

  public Accuracy(
      String algorithm,
      @Nullable Double threshold,
      double atol,
      double rtol,
      boolean allowMatchingNan,
      List<ValidatorChoice> validators) {
    this(algorithm, threshold, atol, rtol, allowMatchingNan, validators, List.of());
  }

  /** The losses: trtexec's five, and the relative error. */
  public static final List<String> ALGORITHMS = List.of("l0", "l1", "l2", "lInf", "cos", "rel");

  /** An installed validator, picked by name. */
  public record ValidatorChoice(String name, Map<String, String> parameters) {
    /** Whether it looks at an output, as far as its parameters tell. */
    public boolean judges(String output) {
      if (name.equals("per-output")) {
        return parameters.keySet().stream()
            .anyMatch(key -> key.equals("*") || readings(key).contains(output));
      }
      String named = parameters.get("output");
      return named == null || readings(named).contains(output);
    }

    /** The names that a user may mean, who may quote one and must escape the flag's separators. */
    public static List<String> readings(String spelling) {
      String bare = spelling.replaceFirst("^'(.*)'$", "$1");
      return List.of(spelling, bare, bare.replace("%2C", ",").replace("%3D", "="));
    }
  }

  /** Whether outputs are judged at all, and so need references. */
  public boolean checked() {
    return threshold != null || !validators.isEmpty() || !metrics.isEmpty();
  }

  /** Whether metrics are the only limit, so that no pair is held to any. */
  public boolean metricsAlone() {
    return !metrics.isEmpty() && threshold == null && validators.isEmpty();
  }
}
