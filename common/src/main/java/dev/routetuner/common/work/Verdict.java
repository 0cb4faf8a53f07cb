package dev.routetuner.common.work;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The judgement of one built engine.
 *
 * @param reason why it did not pass; empty if it did
 * @param losses each output's worst loss over the pairs, by the job's algorithm; all finite
 * @param checks every ground for failing but the job's threshold: the structural rules if one is
 *     broken, and what each of the request's named validators said
 */
public record Verdict(
    Judgement judgement, String reason, Map<String, Double> losses, List<Check> checks) {
  /** Whether an engine may win. */
  public enum Judgement {
    PASSED,
    /** The request asked for no check. */
    UNCHECKED,
    INACCURATE,
    /** A validator threw, hung or is missing. */
    ERROR;

    public boolean eligible() {
      return this == PASSED || this == UNCHECKED;
    }
  }

  /** Whether the losses and the threshold alone decided this, so that another threshold could. */
  public boolean restsOnLosses() {
    return !losses.isEmpty() && checks.stream().allMatch(check -> check.judgement().eligible());
  }

  /** One validator's answer. */
  public record Check(
      String validator, Judgement judgement, @Nullable Double score, String reason) {}
}
