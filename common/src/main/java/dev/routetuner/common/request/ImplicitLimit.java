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
  /** The cosine loss of outputs that are off by 0.45%, about ten times TF32's rounding. */
  public static final double COSINE_LOSS = 1e-5;

  /** How many times the default route's own loss another route may have. */
  private static final int SLACK = 2;

  private ImplicitLimit() {}

  public static boolean appliesTo(JobSpec spec) {
    return spec.search().automatic() && !spec.accuracy().checked() && !spec.search().unchecked();
  }

  /** {@code spec} with the limit, if it applies. The limit buys no lower precision. */
  public static JobSpec impose(JobSpec spec) {
    return appliesTo(spec)
        ? spec.with(spec.pool(), limit(spec.accuracy(), COSINE_LOSS))
            .with(spec.search().keepingPrecision())
        : spec;
  }

  /** The limit once the default route's loss is known, which in an fp16 model is larger. */
  public static Accuracy beside(double defaultLoss, Accuracy accuracy) {
    double rounded =
        BigDecimal.valueOf(SLACK * defaultLoss)
            .round(new MathContext(2, RoundingMode.UP))
            .doubleValue();
    return limit(accuracy, Math.max(COSINE_LOSS, rounded));
  }

  private static Accuracy limit(Accuracy given, double loss) {
    return new Accuracy("cos", loss, given.atol(), given.rtol(), true, List.of());
  }
}
