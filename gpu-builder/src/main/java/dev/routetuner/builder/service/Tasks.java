package dev.routetuner.builder.service;

import dev.routetuner.builder.measure.Measuring;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.platform.kafka.WorkQueue;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does each kind of work on one pool's devices. Several threads call it at once. */
public final class Tasks {
  private static final Logger log = LoggerFactory.getLogger(Tasks.class);

  private final DeviceGroup group;
  private final ArtifactStore store;
  private final Scratch scratch;
  private final MeterRegistry meters;
  private final Building building;
  private final Referencing referencing;
  private final Evaluating evaluating;

  public Tasks(
      Devices devices,
      DeviceGroup group,
      ArtifactStore store,
      LocalModels models,
      Supplier<WorkQueue.StandIn> standIns,
      MeterRegistry meters) {
    this.group = group;
    this.store = store;
    this.meters = meters;
    scratch = devices.scratch();
    CpuWorkers cpu = new CpuWorkers(devices, group, standIns);
    referencing = new Referencing(cpu, store, models, scratch);
    Calibrating calibrating = new Calibrating(cpu, store, models, scratch);
    building = new Building(group, cpu, store, models, calibrating, referencing, scratch, meters);
    evaluating = new Evaluating(group, store, scratch);
  }

  /** Does the work, and asks for {@code scope} only when it has something to store. */
  public WorkResult perform(WorkItem work, Supplier<ArtifactStore> scope)
      throws InterruptedException {
    try {
      if (work.task() instanceof Task.Build build) {
        log.info("Building {}", build.changes().isEmpty() ? "(default)" : build.changes());
        return building.build(work, build, scope);
      }
      if (work.task() instanceof Task.Evaluate evaluate) {
        log.info("Running the engine on the {} samples", evaluate.part().label());
        return evaluating.onPart(work, evaluate, scope);
      }
      if (work.task() instanceof Task.Measure measure) {
        fetchAhead(work, measure.entrants());
        return new WorkResult.Logged(timed(work, "measure", alone -> alone.measure(measure)));
      }
      if (work.task() instanceof Task.RunFinal runFinal) {
        return new WorkResult.Logged(timed(work, "final", alone -> alone.runFinal(runFinal)));
      }
      return referencing.compute(work, ((Task.ComputeReferences) work.task()).part(), scope);
    } catch (MachineException e) {
      return WorkResult.failed(work, Failures.of(e));
    }
  }

  List<DeviceLease> leases() {
    return group.leases();
  }

  /** Runs a stored engine on the pairs, as its build did. */
  public BuildOutcome rerun(WorkItem work, Task.EngineRef engine) throws InterruptedException {
    return evaluating.onPairs(work, engine, () -> store.scope(work.jobId(), work.workId()));
  }

  /** Times a stored engine over {@code loads} fresh loads. */
  public Fact.FinalTimed retime(WorkItem work, Task.EngineRef engine, TimingPlan plan, int loads)
      throws InterruptedException {
    return timed(work, "final", alone -> alone.repeat(engine, plan, loads));
  }

  /** Downloads and digests take long, and all builds stand still while a timing has the device. */
  private void fetchAhead(WorkItem work, List<Task.EngineRef> engines) {
    for (Task.EngineRef engine : engines) {
      try {
        store.scope(work.jobId(), engine.candidateId()).fetch(engine.engine().file());
      } catch (IOException | BadRequestException e) {
        log.debug("An engine cannot be fetched, which its timing will report", e);
      }
    }
  }

  @FunctionalInterface
  private interface TimedWork<T> {
    T run(Measuring alone) throws InterruptedException;
  }

  private <T> T timed(WorkItem work, String kind, TimedWork<T> timedWork)
      throws InterruptedException {
    try (DeviceLease lease = group.exclusive()) {
      Timer.Sample sample = Timer.start(meters);
      T result = timedWork.run(new Measuring(work, lease.workers(), store, scratch.root()));
      sample.stop(meters.timer("routetuner.timing.duration", "kind", kind));
      return result;
    }
  }
}
