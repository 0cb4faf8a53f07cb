package dev.routetuner.core.work;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Samples;

/**
 * An engine's run on one part of a data set.
 *
 * @param outputs a manifest of {@code SampleOutputs}, in the scope {@link Part#workId} with its
 *     tensors
 * @param comparisons how many engines are judged on this part, which widens each interval
 */
public record SampleRun(Part part, Samples samples, Artifact outputs, int comparisons, long seed) {
  /** The same run, for its samples with the references that have come since. */
  public SampleRun on(Samples referenced) {
    return new SampleRun(part, referenced, outputs, comparisons, seed);
  }
}
