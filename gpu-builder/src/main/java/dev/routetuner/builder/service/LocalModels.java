package dev.routetuner.builder.service;

import dev.routetuner.core.request.Model;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.Digests;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.precision.PrecisionRewrite;
import dev.routetuner.onnx.precision.Target;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The models of running jobs as local files, which a job's builds share. */
public final class LocalModels {
  private static final int KEPT_ORIGINALS = 2;

  /** A precision is built quickly, in full and with each knob, with a few others in between. */
  private static final int KEPT_REWRITES = 4;

  private final ArtifactStore store;
  private final JobFolders<Path> originals;
  private final JobFolders<Rewritten> rewrites;

  public LocalModels(ArtifactStore store, Devices devices) {
    this.store = store;
    originals = new JobFolders<>(devices.scratch(), "model", KEPT_ORIGINALS);
    rewrites = new JobFolders<>(devices.scratch(), "rewritten", KEPT_REWRITES);
  }

  /** {@code digest} is that of the result's file, if it has one. */
  record Rewritten(PrecisionRewrite.Result result, Optional<String> digest) {
    static final Rewritten NONE =
        new Rewritten(PrecisionRewrite.Result.UNCHANGED, Optional.empty());
  }

  /** The model's file, checked anew each time. External weights have to be copied beside it. */
  JobFolders.Lease<Path> original(WorkItem work) throws IOException, InterruptedException {
    Model model = work.workload().model();
    JobFolders.Lease<Path> copy = originals.lease(work.jobId(), model, folder -> folder);
    try {
      return new JobFolders.Lease<>(
          ModelFiles.materialize(model, store, copy.content()), copy::close);
    } catch (IOException | RuntimeException e) {
      copy.close();
      throw e;
    }
  }

  /** The model in the precisions of a route. Writing it takes about as long as a warm build. */
  JobFolders.Lease<Rewritten> rewritten(
      WorkItem work,
      Route precisions,
      Target target,
      JobFolders.Maker<PrecisionRewrite.Result> rewrite)
      throws IOException, InterruptedException {
    Workload workload = work.workload();
    return rewrites.lease(
        work.jobId(),
        List.of(
            workload.model(),
            workload.calibrationSamples(),
            workload.builder().keptNodePatterns(),
            precisions.values(),
            target),
        folder -> {
          PrecisionRewrite.Result result = rewrite.make(folder);
          Path file = result.file().orElse(null);
          return new Rewritten(
              result, file == null ? Optional.empty() : Optional.of(Digests.of(file).digest()));
        });
  }

  public void jobEnded(String jobId) {
    originals.jobEnded(jobId);
    rewrites.jobEnded(jobId);
  }
}
