package dev.routetuner.validator.builtin;

import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.DataSetValidator;
import dev.routetuner.validator.spi.PairView;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Holds every output, or one, to a loss and a threshold. Its score is the worst loss. */
final class LossValidator implements DataSetValidator {
  private final String name;

  LossValidator(String name) {
    this.name = name;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public void checkParameters(Map<String, String> parameters) {
    Parameters.allowOnly(parameters, "threshold", "atol", "rtol", "output");
    limit(parameters);
  }

  @Override
  public Answer judge(List<PairView> pairs, Map<String, String> parameters) {
    Limit limit = limit(parameters);
    return Parameters.outputs(parameters, pairs).stream()
        .flatMap(
            output ->
                pairs.stream()
                    .filter(pair -> pair.references().containsKey(output))
                    .map(pair -> limit.judge(pair, output)))
        .max(Comparator.comparing(Answer::score, Comparator.nullsLast(Comparator.naturalOrder())))
        .orElseThrow();
  }

  private Limit limit(Map<String, String> parameters) {
    String threshold = parameters.get("threshold");
    if (threshold == null) {
      throw new IllegalArgumentException("Add a threshold, as in " + name + ":threshold=1e-3.");
    }
    return new Limit(
        new Loss(
            name,
            Parameters.number(parameters, "atol", Loss.DEFAULT_TOLERANCE),
            Parameters.number(parameters, "rtol", Loss.DEFAULT_TOLERANCE)),
        Parameters.number("threshold", threshold));
  }
}
