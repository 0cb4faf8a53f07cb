package dev.routetuner.core.request;

import dev.routetuner.core.data.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An accepted request with nothing left open: every pair has every input.
 *
 * @param profiles empty for a model without dynamic inputs
 * @param calibration the samples for int8; empty if they are those that {@link #samplesOf} takes
 * @param data null without a data set; with one, {@code pairs} holds only those that were given
 *     beside it and may be empty
 * @param serving null if engines are timed on {@code timedInputs} and one stream
 */
public record Workload(
    Model model,
    List<Profile> profiles,
    List<Pair> pairs,
    List<Tensor> timedInputs,
    Accuracy accuracy,
    BuilderOptions builder,
    int buildTimeOutSeconds,
    List<List<Tensor>> calibration,
    boolean keepOnnx,
    @Nullable DataParts data,
    @Nullable ServingPlan serving) {
  public Workload(
      Model model,
      List<Profile> profiles,
      List<Pair> pairs,
      List<Tensor> timedInputs,
      Accuracy accuracy,
      BuilderOptions builder,
      int buildTimeOutSeconds,
      List<List<Tensor>> calibration,
      boolean keepOnnx,
      @Nullable DataParts data) {
    this(
        model,
        profiles,
        pairs,
        timedInputs,
        accuracy,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        data,
        null);
  }

  public Workload(
      Model model,
      List<Profile> profiles,
      List<Pair> pairs,
      List<Tensor> timedInputs,
      Accuracy accuracy,
      BuilderOptions builder,
      int buildTimeOutSeconds,
      List<List<Tensor>> calibration,
      boolean keepOnnx) {
    this(
        model,
        profiles,
        pairs,
        timedInputs,
        accuracy,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        null);
  }

  public Workload withData(DataParts other) {
    return new Workload(
        model,
        profiles,
        pairs,
        timedInputs,
        accuracy,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        other,
        serving);
  }

  public Workload withAccuracy(Accuracy other) {
    return new Workload(
        model,
        profiles,
        pairs,
        timedInputs,
        other,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        data,
        serving);
  }

  public Workload withPairs(List<Pair> others) {
    return new Workload(
        model,
        profiles,
        others,
        timedInputs,
        accuracy,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        data,
        serving);
  }

  public Workload withProfiles(List<Profile> others) {
    return new Workload(
        model,
        others,
        pairs,
        timedInputs,
        accuracy,
        builder,
        buildTimeOutSeconds,
        calibration,
        keepOnnx,
        data,
        serving);
  }

  /** Whether some pair is to be judged and has no references yet. */
  public boolean pairsLackReferences() {
    return accuracy.checked() && pairs.stream().anyMatch(pair -> pair.references().isEmpty());
  }

  /** What int8 is calibrated on: the listed samples, or else those of the pairs. */
  public List<List<Tensor>> calibrationSamples() {
    return calibration.isEmpty() ? samplesOf(pairs) : calibration;
  }

  /** The inputs of pairs 0, 2, 4 and so on, so that the others judge what they did not shape. */
  public static List<List<Tensor>> samplesOf(List<Pair> pairs) {
    return IntStream.range(0, pairs.size())
        .filter(i -> i % 2 == 0)
        .mapToObj(i -> pairs.get(i).inputs())
        .toList();
  }
}
