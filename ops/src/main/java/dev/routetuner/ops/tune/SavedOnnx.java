package dev.routetuner.ops.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.common.artifact.Artifact;
import dev.routetuner.common.artifact.ArtifactStore;
import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.job.JobState;
import dev.routetuner.common.request.Model;
import dev.routetuner.common.work.Built;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Writes the ONNX model from which the winning engine was built. */
final class SavedOnnx {
  private SavedOnnx() {}

  static void export(JobState state, String winnerId, ArtifactStore store, Path file)
      throws IOException {
    Built built = requireNonNull(requireNonNull(state.entries().get(winnerId)).built());
    Model rewritten = built.rewritten();
    if (rewritten == null) {
      export(state.workload().model(), store, file);
    } else {
      export(rewritten, store.scope(state.jobId(), winnerId), file);
    }
  }

  /**
   * The model names its weights files, not the user, so one that is in the way is not replaced. A
   * rewritten model's is named by its content, so checking the original is enough before a job.
   */
  static void requireRoom(Model model, @Nullable Path file) throws IOException {
    if (file == null) {
      return;
    }
    for (Model.WeightFile weights : model.weights()) {
      Path target = place(weights, file);
      if (Files.exists(target)
          && (!Files.isRegularFile(target) || !Artifact.of(target).equals(weights.file()))) {
        throw new BadRequestException(
            "--saveOnnx=%s needs its weights in %s, which holds something else. Move that away, or choose another folder."
                .formatted(file, target));
      }
    }
  }

  static void export(Model model, ArtifactStore store, Path file) throws IOException {
    requireRoom(model, file);
    for (Model.WeightFile weights : model.weights()) {
      Path target = place(weights, file);
      if (!Files.exists(target)) {
        Files.createDirectories(target.getParent());
        store.export(weights.file(), target);
      }
    }
    store.export(model.file(), file);
  }

  private static Path place(Model.WeightFile weights, Path model) {
    return model.toAbsolutePath().resolveSibling(weights.location());
  }
}
