package dev.routetuner.common.request;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;

/**
 * The accuracy limit of an automatic search that was given none. Knobs can change numerics, and
 * such a search sets knobs that the user never named.
 */
public final class ImplicitLimit {
  /** About ten times TF32's rounding. Unlike a cosine loss, it sees a change of scale. */
  public static final double RELATIVE_ERROR = 5e-3;

  /** How many times the default route's own loss another route may have. */
  private static final int SLACK = 2;

  /** Rounding differs between routes, but not by this many times. */
  private static final int FAR_BETTER = 10;

  private ImplicitLimit() {}

  public static boolean appliesTo(JobSpec spec) {
    return spec.search().automatic() && !spec.accuracy().checked() && !spec.search().unchecked();
  }

  /** {@code spec} with the limit, if it applies. The limit buys no lower precision. */
  public static JobSpec impose(JobSpec spec) {
    return appliesTo(spec)
        ? spec.with(spec.pool(), limit(spec.accuracy(), RELATIVE_ERROR))
            .with(spec.search().keepingPrecision())
        : spec;
  }

  /** An output's limit, given the default route's loss on it, which in an fp16 model is larger. */
  public static double beside(double defaultLoss) {
    double rounded =
        BigDecimal.valueOf(SLACK * defaultLoss)
            .round(new MathContext(2, RoundingMode.UP))
            .doubleValue();
    return Math.max(RELATIVE_ERROR, rounded);
  }

  /** Whether a route with this loss shows that an output does not need its widened limit. */
  public static boolean isNeedless(double limit, double loss) {
    return limit > RELATIVE_ERROR && SLACK * loss <= Math.min(RELATIVE_ERROR, limit / FAR_BETTER);
  }

  /** {@code given} with a limit on the relative error. */
  public static Accuracy limit(Accuracy given, double loss) {
    return new Accuracy("rel", loss, given.atol(), given.rtol(), true, List.of());
  }
}
