package dev.routetuner.validator.builtin;

import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.DataSetValidator;
import dev.routetuner.validator.spi.PairView;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gives each output its own limit: {@code OUTPUT=LOSS:THRESHOLD[:ATOL:RTOL]}. */
final class PerOutputValidator implements DataSetValidator {
  /** The key of the limit for all outputs that are not named. */
  static final String OTHERS = "*";

  @Override
  public String name() {
    return "per-output";
  }

  @Override
  public void checkParameters(Map<String, String> parameters) {
    if (parameters.isEmpty()) {
      throw new IllegalArgumentException(
          "Give a limit for an output, as in per-output:logits=cos:1e-3.");
    }
    parameters.values().forEach(PerOutputValidator::limit);
  }

  @Override
  public Answer judge(List<PairView> pairs, Map<String, String> parameters) {
    Map<String, Limit> limits = new HashMap<>();
    parameters.forEach(
        (key, value) -> {
          if (!key.equals(OTHERS)
              && limits.put(Parameters.output(key, pairs), limit(value)) != null) {
            throw new IllegalArgumentException("Give '" + key + "' one limit, not two.");
          }
        });
    String others = parameters.get(OTHERS);
    if (others != null) {
      Parameters.referenced(pairs).forEach(output -> limits.putIfAbsent(output, limit(others)));
    }
    for (PairView pair : pairs) {
      for (String output : pair.references().keySet()) {
        Limit limit = limits.get(output);
        Answer answer = limit == null ? Answer.pass() : limit.judge(pair, output);
        if (!answer.passed()) {
          return Answer.fail(answer.reason());
        }
      }
    }
    return Answer.pass();
  }

  private static Limit limit(String text) {
    String[] parts = text.split(":", -1);
    if (parts.length != 2 && parts.length != 4) {
      throw new IllegalArgumentException(
          "'%s' is no limit: write LOSS:THRESHOLD or l0:THRESHOLD:ATOL:RTOL.".formatted(text));
    }
    boolean tolerances = parts.length == 4;
    return new Limit(
        new Loss(
            parts[0],
            tolerances ? Parameters.number("atol", parts[2]) : Loss.DEFAULT_TOLERANCE,
            tolerances ? Parameters.number("rtol", parts[3]) : Loss.DEFAULT_TOLERANCE),
        Parameters.number("threshold", parts[1]));
  }
}
