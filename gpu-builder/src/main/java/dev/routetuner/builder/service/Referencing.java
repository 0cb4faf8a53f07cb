package dev.routetuner.builder.service;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.Worker;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Sample;
import dev.routetuner.core.request.SampleOutputs;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.Manifests;
import dev.routetuner.files.tensor.Batches;
import dev.routetuner.platform.kafka.WorkQueue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Computes the references that pairs or samples lack, with the unoptimised model on ONNX Runtime's
 * CPU.
 */
final class Referencing {
  private final CpuWorkers cpu;
  private final ArtifactStore store;
  private final LocalModels models;
  private final Scratch scratch;

  /** By the key of the work that asks for them. */
  private final SharedAnswers<String, Fact.Referenced> answers = new SharedAnswers<>();

  Referencing(CpuWorkers cpu, ArtifactStore store, LocalModels models, Scratch scratch) {
    this.cpu = cpu;
    this.store = store;
    this.models = models;
    this.scratch = scratch;
  }

  /**
   * Does the work, and asks for {@code scope} only when it has something to store.
   *
   * @param part null for the pairs
   */
  WorkResult compute(WorkItem work, @Nullable Part part, Supplier<ArtifactStore> scope)
      throws InterruptedException {
    try {
      // A job that is resumed may have lost the files of an earlier answer.
      answers.forget(key(work, part));
      return new WorkResult.Logged(of(work, part, scope));
    } catch (BackendException | IOException | BadRequestException | MachineException e) {
      return WorkResult.failed(work, Failures.of(e));
    }
  }

  /**
   * A build's workload with the references that it is judged on. A job's first builds start without
   * them, and wait here for the work that makes them, or make their own if another builder has that
   * work. The caller must hold no device.
   */
  Workload forVerdict(WorkItem build) throws BackendException, IOException, InterruptedException {
    Workload workload = build.workload();
    DataParts data = workload.data();
    if (data != null && data.screen().references() == null) {
      Artifact manifest = requireNonNull(borrowed(build, Part.SCREEN).references());
      workload = workload.withData(data.with(Part.SCREEN, data.screen().withReferences(manifest)));
    }
    return workload.pairsLackReferences()
        ? workload.withPairs(borrowed(build, null).pairs())
        : workload;
  }

  private Fact.Referenced borrowed(WorkItem build, @Nullable Part part)
      throws BackendException, IOException, InterruptedException {
    try {
      return of(build, part, () -> store.scope(build.jobId(), WorkItem.referencesOf(part)));
    } catch (BackendException e) {
      throw new BackendException(
          e.failure().kind(),
          "The reference outputs could not be computed. " + e.failure().message());
    }
  }

  private Fact.Referenced of(WorkItem work, @Nullable Part part, Supplier<ArtifactStore> scope)
      throws BackendException, IOException, InterruptedException {
    return answers.get(
        key(work, part), () -> part == null ? ofPairs(work, scope) : ofPart(work, part, scope));
  }

  private static String key(WorkItem work, @Nullable Part part) {
    return WorkItem.key(work.jobId(), WorkItem.referencesOf(part));
  }

  private Fact.Referenced ofPairs(WorkItem work, Supplier<ArtifactStore> scope)
      throws BackendException, IOException, InterruptedException {
    List<Pair> pairs = work.workload().pairs();
    List<Pair> lacking = pairs.stream().filter(pair -> pair.references().isEmpty()).toList();
    Iterator<List<Tensor>> computed =
        lacking.isEmpty()
            ? Collections.emptyIterator()
            : runModel(work, null, scope, (model, deadline) -> model.onPairs(lacking, deadline))
                .iterator();
    List<Pair> complete = new ArrayList<>();
    for (Pair pair : pairs) {
      complete.add(pair.references().isEmpty() ? new Pair(pair.inputs(), computed.next()) : pair);
    }
    return new Fact.Referenced(complete, null, null, null);
  }

  /** A model that ONNX Runtime cannot load is no obstacle if every sample has its references. */
  private Fact.Referenced ofPart(WorkItem work, Part part, Supplier<ArtifactStore> scope)
      throws BackendException, IOException, InterruptedException {
    Artifact manifest = Inference.dataOf(work.workload()).of(part).manifest();
    List<Sample> samples = Manifests.read(manifest, Sample.class, store);
    List<Sample> lacking = samples.stream().filter(each -> each.references().isEmpty()).toList();
    Batches batches = Batches.of(work.workload());
    Iterator<SampleOutputs> computed =
        lacking.isEmpty()
            ? Collections.emptyIterator()
            : runModel(
                    work,
                    part,
                    scope,
                    (model, deadline) -> {
                      model.requireIndependentRows(lacking, batches, deadline);
                      return model.onSamples(lacking, batches, deadline);
                    })
                .iterator();
    List<SampleOutputs> lines = new ArrayList<>();
    for (Sample sample : samples) {
      lines.add(sample.references().isEmpty() ? computed.next() : new SampleOutputs(List.of()));
    }
    return new Fact.Referenced(List.of(), null, part, Manifests.write(lines, scope.get()));
  }

  @FunctionalInterface
  private interface Calls<T> {
    T make(Inference model, Supplier<Deadline> deadline) throws BackendException, IOException;
  }

  /** Each call waits for more urgent work before its deadline begins. */
  private <T> T runModel(
      WorkItem work, @Nullable Part part, Supplier<ArtifactStore> scope, Calls<T> calls)
      throws BackendException, IOException, InterruptedException {
    try (WorkQueue.StandIn standIn = cpu.freeSlot();
        JobFolders.Lease<Path> model = models.original(work)) {
      return cpu.run(
          CpuTurns.Urgency.of(part),
          (workers, giveWay) -> {
            Supplier<Deadline> deadline =
                () -> {
                  giveWay.run();
                  return new Deadline("Computing the references", CpuWorkers.limit(work, 1));
                };
            return workers.use(
                worker -> {
                  try (Worker.Loaded loaded =
                      worker.load(model.content(), Map.of(), deadline.get())) {
                    return calls.make(new Inference(loaded, store, scope, scratch), deadline);
                  }
                });
          });
    }
  }
}
