package dev.routetuner.common.tensor;

import dev.routetuner.common.artifact.ArtifactStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A tensor in a local file, whose elements are bare, little-endian and row-major. */
public record TensorFile(String name, ElementType type, List<Long> shape, Path path) {
  public Tensor store(ArtifactStore store) throws IOException {
    return new Tensor(name, type, shape, store.put(path));
  }
}
