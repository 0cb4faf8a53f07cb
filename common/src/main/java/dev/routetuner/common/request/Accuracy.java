package dev.routetuner.common.request;

import java.util.List;
import java.util.Map;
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
    List<ValidatorChoice> validators) {
  /** The losses: trtexec's five, and the relative error. */
  public static final List<String> ALGORITHMS = List.of("l0", "l1", "l2", "lInf", "cos", "rel");

  /** An installed validator, picked by name. */
  public record ValidatorChoice(String name, Map<String, String> parameters) {}

  /** Whether outputs are judged at all, and so need references. */
  public boolean checked() {
    return threshold != null || !validators.isEmpty();
  }
}
