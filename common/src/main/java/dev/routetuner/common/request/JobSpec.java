package dev.routetuner.common.request;

import java.util.List;

/**
 * A tuning job as it was asked for.
 *
 * @param seed seeds the inputs that are not given
 */
public record JobSpec(
    Model model,
    PoolChoice pool,
    Search search,
    Shapes shapes,
    List<Pair> pairs,
    Accuracy accuracy,
    Timing timing,
    BuilderOptions builder,
    long seed,
    int buildTimeOutSeconds,
    boolean keepAllEngines)
    implements Action {
  /** The same job for another pool or accuracy. */
  public JobSpec with(PoolChoice otherPool, Accuracy otherAccuracy) {
    return new JobSpec(
        model,
        otherPool,
        search,
        shapes,
        pairs,
        otherAccuracy,
        timing,
        builder,
        seed,
        buildTimeOutSeconds,
        keepAllEngines);
  }
}
