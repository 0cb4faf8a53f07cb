package dev.routetuner.builder.measure;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.worker.ShapeTiming;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.tensor.Batches;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Times one fresh load of an engine at each shape of a job's mix, as its server would run it. */
record MixTiming(ServingPlan serving, ArtifactStore store, Path scratch) {
  /** Loads the engine once, and gives a timing for each shape. */
  @FunctionalInterface
  interface Timer {
    List<Latency> time(List<ShapeTiming> shapes) throws BackendException, InterruptedException;
  }

  /** {@code load} is null for one stream. */
  Latency time(TimingPlan plan, @Nullable Load load, Timer timer)
      throws BackendException, IOException, InterruptedException {
    List<TimedShape> mix = serving.mix();
    TimingPlan share =
        (load != null && load.byThroughput() ? plan.withTransfers() : plan).sharedAmong(mix.size());
    Integer batch = load == null ? null : load.batch();
    Path folder = Files.createTempDirectory(scratch, "batch-");
    try {
      List<ShapeTiming> shapes = new ArrayList<>();
      for (TimedShape shape : mix) {
        List<TensorFile> inputs = TensorFile.fetchAll(shape.inputs(), store);
        shapes.add(
            new ShapeTiming(
                batch == null ? inputs : atBatch(inputs, batch, folder),
                shape.cudaGraph() ? share : share.withoutCudaGraph(),
                load,
                batch == null ? shape.rows() : batch));
      }
      return Latency.ofMix(mix, timer.time(shapes));
    } finally {
      SafeFiles.deleteTree(folder);
    }
  }

  private List<TensorFile> atBatch(List<TensorFile> inputs, int batch, Path folder)
      throws IOException {
    Path own = Files.createTempDirectory(folder, "shape-");
    List<TensorFile> resized = new ArrayList<>();
    for (TensorFile input : inputs) {
      resized.add(
          serving.batchedInputs().contains(input.name())
              ? SideChecks.reshape(
                  input,
                  Batches.withRows(input.shape(), batch),
                  own.resolve("input" + resized.size()))
              : input);
    }
    return resized;
  }
}
