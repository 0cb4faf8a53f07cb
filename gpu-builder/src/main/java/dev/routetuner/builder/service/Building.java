package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.Failures;
import dev.routetuner.builder.worker.Worker;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Expression;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.work.SampleRun;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.precision.Calibration;
import dev.routetuner.onnx.precision.NamedPrecisions;
import dev.routetuner.onnx.precision.PrecisionChoice;
import dev.routetuner.onnx.precision.PrecisionRewrite;
import dev.routetuner.onnx.precision.Target;
import dev.routetuner.platform.device.DeviceLock;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Builds a route's engine, runs it on every pair and the screen, and stores both. */
final class Building {
  private final DeviceGroup group;
  private final CpuWorkers cpu;
  private final ArtifactStore store;
  private final LocalModels models;
  private final Calibrating calibrating;
  private final Referencing referencing;
  private final Scratch scratch;
  private final MeterRegistry meters;

  Building(
      DeviceGroup group,
      CpuWorkers cpu,
      ArtifactStore store,
      LocalModels models,
      Calibrating calibrating,
      Referencing referencing,
      Scratch scratch,
      MeterRegistry meters) {
    this.group = group;
    this.cpu = cpu;
    this.store = store;
    this.models = models;
    this.calibrating = calibrating;
    this.referencing = referencing;
    this.scratch = scratch;
    this.meters = meters;
  }

  /** An engine in the scratch folder, with its stored outputs. */
  private record Made(
      Backend.BuiltEngine engine,
      List<List<Tensor>> outputs,
      @Nullable SampleRun screen,
      double seconds) {}

  /** Does the work, and asks for {@code scope} only when it has something to store. */
  WorkResult.Report build(WorkItem work, Task.Build task, Supplier<ArtifactStore> scope)
      throws InterruptedException {
    AtomicLong workerNanos = new AtomicLong();
    BuildOutcome outcome;
    SampleRun screen = null;
    Workload judgedOn = work.workload();
    try {
      Workload workload = work.workload();
      Route route = checked(task, workload);
      Map<String, String> knobs = route.without(route.precision()).values();
      try (JobFolders.Lease<Path> model = models.original(work);
          JobFolders.Lease<LocalModels.Rewritten> rewritten =
              rewritten(work, model.content(), route.precision());
          Scratch.Folder folder = scratch.newFolder("build")) {
        Artifact calibration = workload.builder().calibrationCache();
        Backend.BuildOrder order =
            new Backend.BuildOrder(
                rewritten.content().result().file().orElse(model.content()),
                knobs,
                workload.profiles(),
                workload.builder(),
                calibration == null ? null : store.fetch(calibration),
                folder.path().resolve("engine"));
        // Timing tactics afresh is one long measurement, which other builds would disturb.
        try (DeviceLease lease =
            KnobCatalog.timesTacticsAfresh(knobs) ? group.exclusive() : group.forBuild()) {
          lease.workers().startSpares();
          Made made =
              lease
                  .workers()
                  .use(worker -> make(lease, worker, workload, order, scope, workerNanos));
          outcome =
              keep(made, order.engineFile(), rewritten.content(), workload.keepOnnx(), scope.get());
          screen = made.screen();
        } catch (BackendException e) {
          outcome = scratch.blameFullDisk(Failures.of(e));
        }
      }
      if (outcome instanceof Built) {
        judgedOn = referencing.forVerdict(work);
      }
    } catch (BackendException | IOException | BadRequestException | MachineException e) {
      outcome = Failures.of(e);
    }
    String label = outcome instanceof Failure failure ? failure.kind().label() : "built";
    meters
        .timer("routetuner.build.duration", "outcome", label)
        .record(workerNanos.get(), TimeUnit.NANOSECONDS);
    return WorkResult.of(
        new WorkItem(work.jobId(), work.workId(), judgedOn, task),
        outcome,
        outcome instanceof Built && screen != null
            ? screen.on(Inference.dataOf(judgedOn).screen())
            : null);
  }

  /** Anyone can write to the topic, and a knob may end up in a worker's environment. */
  private Route checked(Task.Build task, Workload workload) {
    PrecisionKnobs.requireStrongTyping(task.changes(), workload.builder().precisions());
    Route route = task.changedKnobs();
    if (!route.isEmpty()) {
      Expression.parse(route.toString(), group.offer().knobs());
    }
    return route;
  }

  private JobFolders.Lease<LocalModels.Rewritten> rewritten(
      WorkItem work, Path model, Route precisions)
      throws BackendException, IOException, InterruptedException {
    PrecisionChoice choice =
        new PrecisionChoice(
            precisions.values(), NamedPrecisions.of(work.workload().builder().keptNodePatterns()));
    if (choice.keepsAll()) {
      return new JobFolders.Lease<>(LocalModels.Rewritten.NONE, () -> {});
    }
    Target target = Target.of(group.offer().pool());
    Calibration ranges = calibrating.of(work, choice, target);
    return models.rewritten(
        work,
        precisions,
        target,
        folder -> {
          try (DeviceLock.Held held = cpu.share()) {
            return PrecisionRewrite.write(model, choice, target, ranges, folder);
          }
        });
  }

  private Made make(
      DeviceLease lease,
      Worker worker,
      Workload workload,
      Backend.BuildOrder order,
      Supplier<ArtifactStore> scope,
      AtomicLong workerNanos)
      throws BackendException, IOException {
    Deadline deadline =
        new Deadline("The build", Duration.ofSeconds(workload.buildTimeOutSeconds()));
    try {
      Backend.BuiltEngine engine = asServed(lease.build(worker, order, deadline), workload);
      double seconds = deadline.elapsed().toNanos() / 1e9;
      try (Worker.Loaded loaded = worker.load(order.engineFile(), engine.settings(), deadline)) {
        Inference inference = new Inference(loaded, store, scope, scratch);
        return new Made(
            engine,
            inference.onPairs(workload.pairs(), () -> deadline),
            workload.data() == null ? null : inference.onPart(workload, Part.SCREEN, 1),
            seconds);
      }
    } finally {
      workerNanos.set(deadline.elapsed().toNanos());
    }
  }

  /**
   * An engine that is tuned for a server takes its profiles as the server does, and is no copy of
   * one that divides its shapes elsewhere.
   */
  private Backend.BuiltEngine asServed(Backend.BuiltEngine engine, Workload workload) {
    if (workload.serving() == null
        || workload.profiles().size() < 2
        || group.offer().pool().backend().equals(PoolChoice.ONNXRUNTIME)) {
      return engine;
    }
    Map<String, String> settings = new TreeMap<>(engine.settings());
    settings.put(Backend.NEAREST_OPT.getKey(), Backend.NEAREST_OPT.getValue());
    return new Backend.BuiltEngine(
        settings, engine.kernels() + "\n" + workload.profiles(), engine.deviceMemoryBytes());
  }

  private static Built keep(
      Made made,
      Path engineFile,
      LocalModels.Rewritten model,
      boolean keepOnnx,
      ArtifactStore scope)
      throws IOException {
    PrecisionRewrite.Result rewrite = model.result();
    Path rewritten = rewrite.file().orElse(null);
    Artifact file = scope.put(engineFile);
    List<List<Tensor>> outputs = made.outputs();
    Map<String, String> settings = new TreeMap<>(made.engine().settings());
    StringJoiner identity =
        new StringJoiner("\n").add(made.engine().kernels()).add(settings.toString());
    // The names of kernels do not show types, scales or weights. The model's file does.
    model.digest().ifPresent(identity::add);
    outputs.stream()
        .flatMap(List::stream)
        .forEach(
            output ->
                identity.add(
                    output.name() + " " + output.type() + output.shape() + output.data().digest()));
    if (made.screen() != null) {
      // The manifest holds each output's name, type, shape and digest.
      identity.add(made.screen().outputs().digest());
    }
    String fingerprint = Artifact.digestOf(identity.toString());
    return new Built(
        new Engine(file, settings, fingerprint, made.engine().deviceMemoryBytes()),
        outputs,
        made.seconds(),
        rewritten != null && keepOnnx ? ModelFiles.store(rewritten, scope) : null,
        rewrite.warnings(),
        rewrite.keptNodes());
  }
}
