package dev.routetuner.common.tensor;

import dev.routetuner.common.artifact.Artifact;
import dev.routetuner.common.artifact.ArtifactStore;
import java.io.IOException;
import java.util.List;

/** A tensor in the artifact store, whose elements are bare, little-endian and row-major. */
public record Tensor(String name, ElementType type, List<Long> shape, Artifact data) {
  /** This tensor as a verified local file. */
  public TensorFile fetch(ArtifactStore store) throws IOException {
    return new TensorFile(name, type, shape, store.fetch(data));
  }
}
