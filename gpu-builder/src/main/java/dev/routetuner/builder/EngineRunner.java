package dev.routetuner.builder;

import dev.routetuner.builder.service.Devices;
import dev.routetuner.builder.service.LocalModels;
import dev.routetuner.builder.service.Tasks;
import dev.routetuner.builder.service.WorkResult;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.work.BuildReport;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.platform.kafka.WorkQueue;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Does for one stored engine what a job's builder does, by a call instead of a topic. */
public final class EngineRunner {
  private final Tasks tasks;
  private final String jobId;
  private final Task.EngineRef engine;
  private final ArtifactStore store;

  EngineRunner(Devices devices, String jobId, Task.EngineRef engine, ArtifactStore store) {
    this.jobId = jobId;
    this.engine = engine;
    this.store = store;
    tasks =
        new Tasks(
            devices,
            devices.groups().get(0),
            store,
            new LocalModels(store, devices),
            () -> WorkQueue.StandIn.NONE,
            new CompositeMeterRegistry());
  }

  /** Computes the references that a part of the data set lacks, or with null the pairs. */
  public Fact.Referenced references(Workload workload, @Nullable Part part)
      throws InterruptedException {
    String workId = part == null ? WorkItem.REFERENCES : part.referencesId();
    WorkResult result = perform(workId, workload, new Task.ComputeReferences(part));
    return (Fact.Referenced) ((WorkResult.Logged) result).fact();
  }

  /** Runs the engine on the pairs. */
  public BuildReport run(Workload workload) throws InterruptedException {
    WorkItem work = workOnEngine(workload);
    return WorkResult.of(work, tasks.rerun(work, engine), null).report();
  }

  /** Runs the engine on a part of the data set, as the only one that is judged on it. */
  public BuildReport evaluate(Workload workload, Part part) throws InterruptedException {
    WorkResult result =
        perform(part.workId(engine.candidateId()), workload, new Task.Evaluate(engine, part, 1));
    return ((WorkResult.Report) result).report();
  }

  /**
   * Times the engine over fresh loads.
   *
   * @param brief whether each load is as short as a final's
   * @param cudaGraph false to do without the graph that {@code timing} asks for
   */
  public Fact.FinalTimed time(
      Workload workload, Timing timing, boolean brief, boolean cudaGraph, int loads)
      throws InterruptedException {
    TimingPlan plan = brief ? TimingPlan.brief(timing, List.of(engine)) : TimingPlan.of(timing);
    return tasks.retime(
        workOnEngine(workload), engine, cudaGraph ? plan : plan.withoutCudaGraph(), loads);
  }

  private WorkItem workOnEngine(Workload workload) {
    return new WorkItem(jobId, engine.candidateId(), workload, new Task.Build(""));
  }

  private WorkResult perform(String workId, Workload workload, Task task)
      throws InterruptedException {
    return tasks.perform(
        new WorkItem(jobId, workId, workload, task), () -> store.scope(jobId, workId));
  }
}
