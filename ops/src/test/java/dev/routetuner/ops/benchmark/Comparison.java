package dev.routetuner.ops.benchmark;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.onnxruntime.OnnxRuntimeSurvey;
import dev.routetuner.builder.tensorrt.TensorRtSurvey;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.builder.worker.Worker;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.request.Timing;
import dev.routetuner.files.tensor.Npy;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.platform.device.DeviceLock;
import dev.routetuner.testing.BuilderChoices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Builds several engines for one task, runs them on the same inputs, and times them in shuffled
 * rounds of fresh loads, with the device to itself. The report has each one's {@code loadsMs}, or
 * its {@code failure}, which costs the others nothing.
 */
public final class Comparison {
  private static final int ROUNDS = 15;
  private static final TimingPlan LOAD = TimingPlan.brief(new Timing(0, 0, 1, true, false));
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * What to compare.
   *
   * @param dataFolder a job's, whose timing cache the builds use
   * @param outputFolder takes each engine's first output on each input, as NAME0.npy and so on
   * @param inputs .npz files of equal shapes, of which the first is timed
   */
  record Order(
      String backend,
      Path model,
      Path dataFolder,
      Path outputFolder,
      List<String> inputs,
      List<Entry> entries,
      int buildsAtOnce) {}

  /** A model to build, perhaps with TensorRT's {@code --fp16}, or an engine and its settings. */
  record Entry(
      String name,
      @Nullable Path model,
      boolean fp16,
      @Nullable Path engine,
      @Nullable Map<String, String> settings) {}

  private record Engine(String name, Path file, Map<String, String> settings) {}

  private final Order order;
  private final Subject subject;
  private final List<List<TensorFile>> inputs;
  private final ObjectNode report = JSON.createObjectNode();

  private Comparison(Order order) throws IOException {
    this.order = order;
    subject =
        Subject.of(
            order.model(),
            order.inputs().get(0),
            order.dataFolder(),
            order.backend().equals("tensorrt") ? TensorRtSurvey::take : OnnxRuntimeSurvey::take);
    inputs = Subject.inputs(order.model(), order.inputs(), order.outputFolder());
    // With every row in place, each build's thread changes only its own.
    order.entries().forEach(entry -> report.putObject(entry.name()));
  }

  /** Takes an {@link Order} as a JSON file, and writes the report to its folder as times.json. */
  public static void main(String[] args) throws Exception {
    Order order = JSON.readValue(Files.readString(Path.of(args[0])), Order.class);
    Files.writeString(order.outputFolder().resolve("times.json"), of(order).toString());
  }

  static ObjectNode of(Order order) throws IOException, InterruptedException, ExecutionException {
    Comparison comparison = new Comparison(order);
    comparison.compare();
    return comparison.report;
  }

  private void compare() throws InterruptedException, ExecutionException {
    DeviceLock device = DeviceLock.of(subject.launch().device());
    int builds = Math.min(order.buildsAtOnce(), subject.launch().workers());
    ExecutorService threads = Executors.newFixedThreadPool(builds);
    try (WorkerPool workers = new WorkerPool(subject.launch(), builds, subject.scratch())) {
      List<Callable<Optional<Engine>>> tasks = new ArrayList<>();
      order.entries().forEach(entry -> tasks.add(() -> buildAndRun(workers, entry)));
      List<Engine> engines = new ArrayList<>();
      for (Future<Optional<Engine>> task : threads.invokeAll(tasks)) {
        task.get().ifPresent(engines::add);
      }
      DeviceLock.Held timing = device.exclusive();
      try (timing) {
        time(workers, engines);
      }
    } finally {
      threads.shutdownNow();
    }
  }

  private Optional<Engine> buildAndRun(WorkerPool workers, Entry entry)
      throws IOException, InterruptedException {
    try (DeviceLease lease = new DeviceLease(workers, false, unused -> {})) {
      lease.take();
      Engine engine =
          entry.engine() != null
              ? new Engine(entry.name(), entry.engine(), requireNonNull(entry.settings()))
              : workers.use(worker -> build(lease, worker, entry));
      Path folder = order.outputFolder().resolve(engine.name());
      List<List<TensorFile>> outputs =
          workers.use(
              worker ->
                  worker.run(
                      engine.file(),
                      engine.settings(),
                      inputs,
                      folder,
                      new Deadline("The run", Subject.PATIENCE)));
      for (int i = 0; i < outputs.size(); i++) {
        Npy.write(outputs.get(i).get(0), folder.resolveSibling(engine.name() + i + ".npy"));
      }
      return Optional.of(engine);
    } catch (BackendException e) {
      row(entry.name()).put("failure", e.getMessage());
      return Optional.empty();
    }
  }

  private Engine build(DeviceLease lease, Worker worker, Entry entry) throws BackendException {
    Path file = order.outputFolder().resolve(entry.name() + ".plan");
    BuilderChoices choices = new BuilderChoices();
    choices.precisions = entry.fp16() ? List.of("fp16") : List.of();
    Backend.BuildOrder build =
        new Backend.BuildOrder(
            requireNonNull(entry.model()),
            Map.of(),
            subject.workload().profiles(),
            choices.options(),
            null,
            file);
    Deadline deadline = new Deadline("The build", Subject.PATIENCE);
    Backend.BuiltEngine built = lease.build(worker, build, deadline);
    row(entry.name()).put("buildSeconds", deadline.elapsed().toMillis() / 1e3);
    return new Engine(entry.name(), file, built.settings());
  }

  private void time(WorkerPool workers, List<Engine> engines) throws InterruptedException {
    Random random = new Random(0);
    for (int round = 0; round < ROUNDS; round++) {
      Collections.shuffle(engines, random);
      for (Engine engine : List.copyOf(engines)) {
        try {
          double ms = workers.use(worker -> timeOneLoad(worker, engine));
          row(engine.name()).withArrayProperty("loadsMs").add(ms);
        } catch (BackendException e) {
          row(engine.name()).put("failure", e.getMessage()).remove("loadsMs");
          engines.remove(engine);
        }
      }
    }
  }

  private double timeOneLoad(Worker worker, Engine engine) throws BackendException {
    return worker
        .time(engine.file(), engine.settings(), subject.inputs(), LOAD, Subject.PATIENCE)
        .medianMs();
  }

  private ObjectNode row(String name) {
    return report.withObjectProperty(name);
  }
}
