package dev.routetuner.common.work;

import dev.routetuner.common.artifact.ArtifactStore;
import dev.routetuner.common.request.Accuracy;
import dev.routetuner.common.request.Pair;
import dev.routetuner.common.tensor.Tensor;
import dev.routetuner.common.tensor.TensorFile;
import java.io.IOException;
import java.util.List;

/** A record on the builds topic: an outcome with all that is needed to judge it. */
public record BuildReport(
    String jobId, String candidateId, Accuracy accuracy, List<Pair> pairs, BuildOutcome outcome) {
  /**
   * A reference as a verified local file. One that the client gave is at the top of the store, and
   * one that was computed is in the job's own scope.
   */
  public TensorFile fetchReference(Tensor reference, ArtifactStore store) throws IOException {
    ArtifactStore computed = store.scope(jobId, WorkItem.REFERENCES);
    return reference.fetch(computed.contains(reference.data()) ? computed : store);
  }
}
