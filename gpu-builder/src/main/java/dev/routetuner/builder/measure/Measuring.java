package dev.routetuner.builder.measure;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.Disturbances;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Times a job's engines with workers whose device the caller has to itself. */
public final class Measuring {
  /** Added to the build's deadline, within which the engine has been loaded and run before. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private final WorkItem work;
  private final WorkerPool workers;
  private final ArtifactStore store;
  private final Path scratch;
  private final Duration patience;
  private final Profiling profiling;

  @FunctionalInterface
  private interface Inputs {
    List<TensorFile> get() throws IOException;
  }

  @FunctionalInterface
  private interface FileTimer {
    Latency time(Task.EngineRef engine, Path file, TimingPlan plan)
        throws BackendException, IOException, InterruptedException;
  }

  /** What it makes in {@code scratch} it also removes. */
  public Measuring(WorkItem work, WorkerPool workers, ArtifactStore store, Path scratch) {
    this.work = work;
    this.workers = workers;
    this.store = store;
    this.scratch = scratch;
    patience = GRACE.plusSeconds(work.workload().buildTimeOutSeconds());
    profiling = new Profiling(work, workers, store, scratch, patience);
  }

  /** Times a batch of engines, once each, and then profiles those that the task names. */
  public Fact.Measured measure(Task.Measure task) throws InterruptedException {
    List<Fact.Measurement> measurements = new ArrayList<>();
    for (Fact.Measurement timed : new BatchTiming(task, timer()).run()) {
      String id = timed.candidateId();
      Map<String, Double> shares =
          task.profiled().contains(id) && timed.outcome() instanceof Latency
              ? profiling.timeShares(find(task.entrants(), id))
              : Map.of();
      measurements.add(
          new Fact.Measurement(id, timed.outcome(), timed.drift(), shares, timed.load()));
    }
    return new Fact.Measured(work.workId(), measurements);
  }

  /** Runs a final, its side checks if there is time, and the profiles of those who may win. */
  public Fact.FinalTimed runFinal(Task.RunFinal task) throws InterruptedException {
    long start = System.nanoTime();
    Disturbances before = workers.disturbances();
    Fact.FinalTimed timed =
        new FinalRounds(
                task,
                timer(),
                workers::rotate,
                workers::lost,
                work.jobId().hashCode(),
                System::nanoTime)
            .run();
    List<String> warnings = noise(before, timed.finalists());
    warnings.addAll(timed.warnings());
    // A mix has already been timed in every way that its server will run it.
    List<Fact.SideCheck> sideChecks =
        work.workload().serving() == null ? sideChecks(task, timed, start, warnings) : List.of();
    List<Fact.EngineProfile> profiles = new ArrayList<>();
    for (Task.EngineRef engine : mayWin(task, timed)) {
      profiling.store(engine, warnings::add).ifPresent(profiles::add);
    }
    return new Fact.FinalTimed(timed.finalists(), List.copyOf(warnings), sideChecks, profiles);
  }

  /** The default and those that beat it; without a default that ran, all that did. */
  private static List<Task.EngineRef> mayWin(Task.RunFinal task, Fact.FinalTimed timed) {
    List<Task.EngineRef> ran =
        timed.finalists().stream()
            .filter(finalist -> finalist.failure() == null)
            .map(finalist -> find(task.entrants(), finalist.candidateId()))
            .toList();
    if (task.minGain() == null || ran.isEmpty() || timed.finalists().get(0).failure() != null) {
      return ran;
    }
    List<Task.EngineRef> faster = SideChecks.engines(task, timed);
    return faster.isEmpty() ? ran.subList(0, 1) : faster;
  }

  private static Task.EngineRef find(List<Task.EngineRef> engines, String id) {
    return engines.stream()
        .filter(engine -> engine.candidateId().equals(id))
        .findFirst()
        .orElseThrow();
  }

  /** Times one engine over fresh loads. As in a final, one more load first warms the worker up. */
  public Fact.FinalTimed repeat(Task.EngineRef engine, TimingPlan plan, int loads)
      throws InterruptedException {
    Disturbances before = workers.disturbances();
    EngineTimer timer = timer();
    RoundTimings timings = new RoundTimings(List.of(engine));
    timings.round(timer, plan);
    while (timings.running() > 0 && timings.rounds() < loads) {
      timings.keep(timings.round(timer, plan));
    }
    return new Fact.FinalTimed(
        timings.times(), noise(before, timings.times()), List.of(), List.of());
  }

  /** Warnings of what else used the device since {@code before}, and of what the loads show. */
  private List<String> noise(Disturbances before, List<Fact.FinalistTimes> times) {
    List<String> warnings = new ArrayList<>(before.and(workers.disturbances()).warnings());
    HostNoise.warning(times).ifPresent(warnings::add);
    return warnings;
  }

  private List<Fact.SideCheck> sideChecks(
      Task.RunFinal task, Fact.FinalTimed timed, long start, List<String> warnings)
      throws InterruptedException {
    List<Fact.SideCheck> sideChecks = new ArrayList<>();
    try {
      Double seconds = task.seconds();
      if (seconds == null || System.nanoTime() - start < seconds * 1e9) {
        checkSides(task, timed, sideChecks);
      } else if (!SideChecks.engines(task, timed).isEmpty()) {
        warnings.add(
            "The time limit left no time to check the gain at other shapes or without a CUDA graph.");
      }
    } catch (IOException e) {
      warnings.add("The winner could not be timed at other shapes: " + Errors.describe(e));
    }
    return sideChecks;
  }

  private void checkSides(Task.RunFinal task, Fact.FinalTimed timed, List<Fact.SideCheck> into)
      throws IOException, InterruptedException {
    List<Task.EngineRef> engines = SideChecks.toCheck(task, timed);
    if (engines.isEmpty()) {
      return;
    }
    boolean cudaGraph = timed.finalists().get(0).loads().get(0).cudaGraph();
    if (cudaGraph) {
      into.add(
          SideChecks.run(
              new SideChecks.Way("without a CUDA graph", timer(), false), engines, task.timing()));
    }
    for (Map<String, List<Long>> shapes : SideChecks.otherShapes(work.workload())) {
      Path folder = Files.createTempDirectory(scratch, "shapes-");
      try {
        List<TensorFile> inputs = new ArrayList<>();
        for (TensorFile input : timedInputs()) {
          inputs.add(
              SideChecks.reshape(
                  input,
                  requireNonNull(shapes.get(input.name())),
                  folder.resolve("input" + inputs.size())));
        }
        String name =
            inputs.stream()
                .map(input -> input.name() + " " + Dims.format(input.shape()))
                .collect(Collectors.joining(", ", "at ", ""));
        into.add(
            SideChecks.run(
                new SideChecks.Way(name, timer(() -> inputs), cudaGraph), engines, task.timing()));
      } finally {
        SafeFiles.deleteTree(folder);
      }
    }
  }

  private List<TensorFile> timedInputs() throws IOException {
    return TensorFile.fetchAll(work.workload().timedInputs(), store);
  }

  /** Times engines as the job ranks them. */
  private EngineTimer timer() {
    ServingPlan serving = work.workload().serving();
    if (serving == null) {
      return timer(this::timedInputs);
    }
    MixTiming mix = new MixTiming(serving, store, scratch);
    return stored(
        (timed, file, plan) ->
            mix.time(
                plan,
                timed.load(),
                shapes ->
                    workers.use(
                        worker -> worker.time(file, timed.engine().settings(), shapes, patience))));
  }

  private EngineTimer timer(Inputs source) {
    return stored(
        (timed, file, plan) -> {
          List<TensorFile> inputs = source.get();
          return workers.use(
              worker -> worker.time(file, timed.engine().settings(), inputs, plan, patience));
        });
  }

  private EngineTimer stored(FileTimer timer) {
    return (timed, plan) -> {
      try {
        Path file = store.scope(work.jobId(), timed.candidateId()).fetch(timed.engine().file());
        return timer.time(timed, file, plan);
      } catch (BackendException | IOException | BadRequestException | MachineException e) {
        return Failures.of(e);
      }
    };
  }
}
