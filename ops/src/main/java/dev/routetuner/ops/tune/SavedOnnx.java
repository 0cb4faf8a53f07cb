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

  /** The model names its weights files, not the user, so one that is in the way is not replaced. */
  static void export(Model model, ArtifactStore store, Path file) throws IOException {
    for (Model.WeightFile weights : model.weights()) {
      Path target = file.toAbsolutePath().resolveSibling(weights.location());
      if (!Files.exists(target)) {
        Files.createDirectories(target.getParent());
        store.export(weights.file(), target);
      } else if (!Files.isRegularFile(target) || !Artifact.of(target).equals(weights.file())) {
        throw new BadRequestException(
            "--saveOnnx=%s needs its weights in %s, which holds something else. Move that away, or choose another folder."
                .formatted(file, target));
      }
    }
    store.export(model.file(), file);
  }
}
