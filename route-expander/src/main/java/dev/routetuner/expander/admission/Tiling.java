package dev.routetuner.expander.admission;

import dev.routetuner.core.data.Tensor;
import dev.routetuner.files.store.ArtifactStore;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Cuts or repeats a tensor along each axis, so that its values stay real and its rows stay rows.
 */
public final class Tiling {
  /** A source is held in memory. */
  private static final long MAX_SOURCE_BYTES = 1L << 28;

  private final Tensor source;
  private final byte[] bytes;
  private final List<Long> shape;

  private Tiling(Tensor source, byte[] bytes, List<Long> shape) {
    this.source = source;
    this.bytes = bytes;
    this.shape = shape;
  }

  static boolean canTile(Tensor source) {
    return source.data().size() > 0 && source.data().size() <= MAX_SOURCE_BYTES;
  }

  /** Stores {@code source} at another shape of its rank. */
  public static Tensor to(List<Long> shape, Tensor source, ArtifactStore store) throws IOException {
    if (shape.equals(source.shape())) {
      return source;
    }
    Path file = Files.createTempFile("routetuner-input-", "");
    try {
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
        byte[] bytes = Files.readAllBytes(store.fetch(source.data()));
        new Tiling(source, bytes, shape).write(0, 0, bytes.length, out);
      }
      return new Tensor(source.name(), source.type(), shape, store.put(file));
    } finally {
      Files.deleteIfExists(file);
    }
  }

  /** Writes what the source's block of {@code length} bytes at {@code from} becomes. */
  private void write(int axis, int from, int length, OutputStream out) throws IOException {
    if (shape.subList(axis, shape.size()).equals(source.shape().subList(axis, shape.size()))) {
      out.write(bytes, from, length);
      return;
    }
    int size = Math.toIntExact(source.shape().get(axis));
    for (long index = 0; index < shape.get(axis); index++) {
      write(axis + 1, from + (int) (index % size) * (length / size), length / size, out);
    }
  }
}
