package dev.routetuner.core.request;

import dev.routetuner.core.data.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tuning job as it was asked for.
 *
 * @param seed seeds the inputs that are not given
 * @param calibration samples to calibrate int8 on; empty to use some of the pairs
 * @param keepOnnx whether each build stores the ONNX file that it rewrote
 * @param warnings what the client assumed in making the request, which the result repeats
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
    boolean keepAllEngines,
    List<List<Tensor>> calibration,
    boolean keepOnnx,
    List<String> warnings,
    @Nullable DataSet dataSet,
    @Nullable Serving serving)
    implements RequestAction {
  public JobSpec(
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
      boolean keepAllEngines,
      List<List<Tensor>> calibration,
      boolean keepOnnx,
      List<String> warnings,
      @Nullable DataSet dataSet) {
    this(
        model,
        pool,
        search,
        shapes,
        pairs,
        accuracy,
        timing,
        builder,
        seed,
        buildTimeOutSeconds,
        keepAllEngines,
        calibration,
        keepOnnx,
        warnings,
        dataSet,
        null);
  }

  public JobSpec(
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
      boolean keepAllEngines,
      List<List<Tensor>> calibration,
      boolean keepOnnx,
      List<String> warnings) {
    this(
        model,
        pool,
        search,
        shapes,
        pairs,
        accuracy,
        timing,
        builder,
        seed,
        buildTimeOutSeconds,
        keepAllEngines,
        calibration,
        keepOnnx,
        warnings,
        null);
  }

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
        keepAllEngines,
        calibration,
        keepOnnx,
        warnings,
        dataSet,
        serving);
  }

  public JobSpec with(Search otherSearch) {
    return new JobSpec(
        model,
        pool,
        otherSearch,
        shapes,
        pairs,
        accuracy,
        timing,
        builder,
        seed,
        buildTimeOutSeconds,
        keepAllEngines,
        calibration,
        keepOnnx,
        warnings,
        dataSet,
        serving);
  }

  public JobSpec with(@Nullable Serving otherServing) {
    return new JobSpec(
        model,
        pool,
        search,
        shapes,
        pairs,
        accuracy,
        timing,
        builder,
        seed,
        buildTimeOutSeconds,
        keepAllEngines,
        calibration,
        keepOnnx,
        warnings,
        dataSet,
        otherServing);
  }

  /** Whether engines are ranked by their throughput. */
  public boolean byThroughput() {
    return serving != null && serving.byThroughput();
  }

  /** Whether the search itself chooses precisions, which takes a limit that the user gave. */
  public boolean searchesPrecision() {
    return search.coversEveryKnob()
        && !search.keepPrecision()
        && accuracy.checked()
        && builder.precisions().isEmpty();
  }
}
