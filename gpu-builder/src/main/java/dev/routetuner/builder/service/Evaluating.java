package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.Worker;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.work.SampleRun;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

/** Runs an engine that was built earlier, and stores its outputs. */
final class Evaluating {
  private final DeviceGroup group;
  private final ArtifactStore store;
  private final Scratch scratch;

  Evaluating(DeviceGroup group, ArtifactStore store, Scratch scratch) {
    this.group = group;
    this.store = store;
    this.scratch = scratch;
  }

  /** What a build of this very engine would report for the pairs. */
  BuildOutcome onPairs(WorkItem work, Task.EngineRef engine, Supplier<ArtifactStore> scope)
      throws InterruptedException {
    try {
      List<List<Tensor>> outputs =
          run(
              work,
              engine,
              scope,
              inference ->
                  inference.onPairs(
                      work.workload().pairs(), () -> Inference.deadline(work.workload())));
      return new Built(engine.engine(), outputs, 0, null, List.of(), List.of());
    } catch (BackendException | IOException | BadRequestException | MachineException e) {
      return scratch.blameFullDisk(Failures.of(e));
    }
  }

  /** Runs the engine on a part of the data set. The report's outcome holds the engine alone. */
  WorkResult.Report onPart(WorkItem work, Task.Evaluate task, Supplier<ArtifactStore> scope)
      throws InterruptedException {
    try {
      return run(
          work,
          task.entrant(),
          scope,
          inference -> {
            long start = System.nanoTime();
            SampleRun run = inference.onPart(work.workload(), task.part(), task.comparisons());
            double seconds = (System.nanoTime() - start) / 1e9;
            return WorkResult.of(
                work,
                new Built(task.entrant().engine(), List.of(), seconds, null, List.of(), List.of()),
                run);
          });
    } catch (BackendException | IOException | BadRequestException | MachineException e) {
      return WorkResult.of(work, scratch.blameFullDisk(Failures.of(e)), null);
    }
  }

  private <T> T run(
      WorkItem work, Task.EngineRef engine, Supplier<ArtifactStore> scope, Inference.Use<T> use)
      throws BackendException, IOException, InterruptedException {
    Path file = store.scope(work.jobId(), engine.candidateId()).fetch(engine.engine().file());
    try (DeviceLease lease = group.shared()) {
      return lease
          .workers()
          .use(
              worker -> {
                try (Worker.Loaded loaded =
                    worker.load(
                        file, engine.engine().settings(), Inference.deadline(work.workload()))) {
                  return use.with(new Inference(loaded, store, scope, scratch));
                }
              });
    }
  }
}
