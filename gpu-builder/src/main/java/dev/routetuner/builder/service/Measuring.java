package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.Nvml;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.common.artifact.ArtifactStore;
import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.error.MachineException;
import dev.routetuner.common.job.Fact;
import dev.routetuner.common.tensor.TensorFile;
import dev.routetuner.common.work.Engine;
import dev.routetuner.common.work.Latency;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.TimingOutcome;
import dev.routetuner.common.work.WorkItem;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Times engines with a device to themselves: a batch once each, or a final over many rounds. */
final class Measuring {
  /** Added to the build's deadline, within which the engine has been loaded and run before. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private final Crew crew;
  private final ArtifactStore store;
  private final MeterRegistry meters;

  Measuring(Crew crew, ArtifactStore store, MeterRegistry meters) {
    this.crew = crew;
    this.store = store;
    this.meters = meters;
  }

  Fact.Measured measure(WorkItem work, Task.Measure task) throws InterruptedException {
    try (Crew.Place place = crew.exclusive()) {
      Timer.Sample sample = Timer.start(meters);
      List<Fact.Measurement> batch = batch(task, timekeeper(work, place.workers()));
      sample.stop(meters.timer("routetuner.timing.duration", "kind", "measure"));
      return new Fact.Measured(work.workId(), batch);
    }
  }

  Fact.FinalTimed runFinal(WorkItem work, Task.RunFinal task) throws InterruptedException {
    try (Crew.Place place = crew.exclusive()) {
      Timer.Sample sample = Timer.start(meters);
      Set<String> warnings = new LinkedHashSet<>(disturbances(place.workers()));
      Fact.FinalTimed timed =
          new FinalRounds(
                  task,
                  timekeeper(work, place.workers()),
                  work.jobId().hashCode(),
                  System::nanoTime)
              .run();
      warnings.addAll(disturbances(place.workers()));
      warnings.addAll(timed.warnings());
      sample.stop(meters.timer("routetuner.timing.duration", "kind", "final"));
      return new Fact.FinalTimed(timed.finalists(), List.copyOf(warnings));
    }
  }

  /** Times each entrant once; all without a CUDA graph, if one cannot have it. */
  static List<Fact.Measurement> batch(Task.Measure task, Timekeeper timekeeper)
      throws InterruptedException {
    TimingPlan plan = TimingPlan.of(task.timing());
    List<TimingOutcome> outcomes = new ArrayList<>();
    for (Task.Entrant entrant : task.entrants()) {
      TimingOutcome outcome = timekeeper.time(entrant, plan);
      outcomes.add(outcome);
      if (outcome instanceof Latency latency && !latency.cudaGraph()) {
        plan = plan.withoutCudaGraph();
      }
    }
    List<Fact.Measurement> measurements = new ArrayList<>();
    for (int i = 0; i < outcomes.size(); i++) {
      Task.Entrant entrant = task.entrants().get(i);
      TimingOutcome outcome = outcomes.get(i);
      if (outcome instanceof Latency latency && latency.cudaGraph() && !plan.cudaGraph()) {
        outcome = timekeeper.time(entrant, plan);
      }
      measurements.add(new Fact.Measurement(entrant.candidateId(), outcome));
    }
    return measurements;
  }

  private Timekeeper timekeeper(WorkItem work, WorkerPool workers) {
    Duration patience = GRACE.plusSeconds(work.workload().buildTimeOutSeconds());
    return (entrant, plan) -> {
      try {
        Engine engine = entrant.engine();
        Path file = store.scope(work.jobId(), entrant.candidateId()).fetch(engine.file());
        List<TensorFile> inputs = StoredTensors.fetch(work.workload().timedInputs(), store);
        return workers.use(worker -> worker.time(file, engine.settings(), inputs, plan, patience));
      } catch (BackendException | IOException | BadRequestException | MachineException e) {
        return Failures.of(e);
      }
    };
  }

  /** What else uses or slows the device. */
  private static List<String> disturbances(WorkerPool workers) {
    String device = workers.launch().device();
    return device.startsWith("gpu-") ? Nvml.disturbances(device, workers.pids()) : List.of();
  }
}
