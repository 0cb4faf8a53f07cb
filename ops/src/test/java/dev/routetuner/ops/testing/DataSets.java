package dev.routetuner.ops.testing;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.files.tensor.Npy;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes what a job with a data set is given. */
public final class DataSets {
  /** The shell script of a metric that gives every sample 1. */
  public static final String PERFECT_SCORE =
      "for sample; do echo 1 > \"$sample/result.json\"; done\n";

  private DataSets() {}

  /** An .npz file with a row of each array for each sample. */
  public static Path stack(Path file, Map<String, float[]> arrays, long samples)
      throws IOException {
    Path raw = file.resolveSibling("raw");
    Path npy = file.resolveSibling("npy");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (Map.Entry<String, float[]> array : arrays.entrySet()) {
        TestModels.writeFloats(raw, array.getValue());
        List<Long> shape = List.of(samples, array.getValue().length / samples);
        Npy.write(new TensorFile(array.getKey(), ElementType.FP32, shape, raw), npy);
        zip.putNextEntry(new ZipEntry(array.getKey() + ".npy"));
        Files.copy(npy, zip);
        Files.delete(raw);
        Files.delete(npy);
      }
    }
    return file;
  }
}
