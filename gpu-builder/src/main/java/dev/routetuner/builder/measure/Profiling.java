package dev.routetuner.builder.measure;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.LayerTimes;
import dev.routetuner.builder.profile.Grouping;
import dev.routetuner.builder.profile.ProfileFiles;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.trial.LayerGroups;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.rewrite.Graphs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Profiles a job's engines in runs of their own. A failure costs the profile and nothing else. */
final class Profiling {
  private static final Logger log = LoggerFactory.getLogger(Profiling.class);

  private final WorkItem work;
  private final WorkerPool workers;
  private final ArtifactStore store;
  private final Path scratch;
  private final Duration patience;
  private @Nullable Graph model;

  @FunctionalInterface
  private interface Use<T> {
    T of(LayerTimes times, LayerGroups groups) throws IOException;
  }

  Profiling(
      WorkItem work, WorkerPool workers, ArtifactStore store, Path scratch, Duration patience) {
    this.work = work;
    this.workers = workers;
    this.store = store;
    this.scratch = scratch;
    this.patience = patience;
  }

  /** Empty if the engine cannot be profiled. */
  Map<String, Double> timeShares(Task.EngineRef engine) throws InterruptedException {
    return profile(engine, log::info, (times, groups) -> groups.timeShares()).orElse(Map.of());
  }

  /** Stores the engine's profile, or gives a warning. */
  Optional<Fact.EngineProfile> store(Task.EngineRef engine, Consumer<String> warnings)
      throws InterruptedException {
    return profile(
        engine,
        warnings,
        (times, groups) ->
            ProfileFiles.store(
                engine.candidateId(),
                times,
                groups,
                store.scope(work.jobId(), Fact.EngineProfile.SCOPE)));
  }

  private <T> Optional<T> profile(Task.EngineRef engine, Consumer<String> warnings, Use<T> use)
      throws InterruptedException {
    try {
      Path folder = Files.createTempDirectory(scratch, "profile-");
      try {
        Path file = store.scope(work.jobId(), engine.candidateId()).fetch(engine.engine().file());
        ServingPlan serving = work.workload().serving();
        List<TensorFile> inputs =
            TensorFile.fetchAll(
                serving == null ? work.workload().timedInputs() : serving.costliest().inputs(),
                store);
        LayerTimes times =
            workers.use(
                worker ->
                    worker.profile(file, engine.engine().settings(), inputs, folder, patience));
        if (model == null) {
          model = Graphs.load(store.fetch(work.workload().model().file()));
        }
        return Optional.of(use.of(times, Grouping.of(times, model)));
      } finally {
        SafeFiles.deleteTree(folder);
      }
    } catch (BackendException | IOException | RuntimeException e) {
      warnings.accept(
          "The layers of the engine %s could not be profiled: %s"
              .formatted(engine.candidateId(), Failures.of(e).message()));
      return Optional.empty();
    }
  }
}
