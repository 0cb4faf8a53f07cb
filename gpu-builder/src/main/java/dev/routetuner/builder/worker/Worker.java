package dev.routetuner.builder.worker;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.Launch;
import dev.routetuner.builder.backend.LayerTimes;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A back end in a process of its own. One thread at a time makes calls, and any thread may close
 * it.
 *
 * <p>A crash, a lack of memory, a deadline or an interrupt ends the process, and the call throws a
 * {@link BackendException} that says which. An interrupt gives {@link FailureKind#ABANDONED} and
 * leaves the thread interrupted.
 */
public final class Worker implements AutoCloseable {
  private static final Duration START_LIMIT = Duration.ofMinutes(10);
  private static final Duration PING_LIMIT = Duration.ofSeconds(10);
  private static final long ALARM_REPEAT_MS = 50;
  private static final Failure STOPPED =
      new Failure(FailureKind.ABANDONED, "The work was stopped.");
  private static final ScheduledThreadPoolExecutor ALARMS = alarms();

  private final Launch launch;
  private final WorkerProcess process;
  private final AtomicReference<@Nullable Failure> killedFor = new AtomicReference<>();
  private @Nullable Wire wire;

  /** Starts the process, which is of use after {@link #awaitReady}. */
  Worker(Launch launch, Path scratch) throws BackendException {
    this.launch = launch;
    try {
      process = new WorkerProcess(launch, scratch);
    } catch (IOException e) {
      throw new BackendException(FailureKind.MACHINE, Errors.describe(e));
    }
  }

  void awaitReady() throws BackendException {
    call(
        new Call.Start(launch.backendClass(), launch.options()),
        new Deadline("Starting the back end", START_LIMIT));
  }

  public long pid() {
    return process.pid();
  }

  public PoolEvent.PoolOffer describe() throws BackendException {
    return (PoolEvent.PoolOffer)
        call(new Call.Describe(), new Deadline("Listing the knobs", START_LIMIT));
  }

  public Backend.BuiltEngine build(Backend.BuildOrder order, Deadline deadline)
      throws BackendException {
    return (Backend.BuiltEngine) call(new Call.Build(order), deadline);
  }

  /**
   * Loads an engine afresh and runs it once on each set of inputs, writing under {@code folder}.
   */
  public List<List<TensorFile>> run(
      Path engine,
      Map<String, String> settings,
      List<List<TensorFile>> inputs,
      Path folder,
      Deadline deadline)
      throws BackendException {
    try (Loaded loaded = load(engine, settings, deadline)) {
      List<List<TensorFile>> outputs = new ArrayList<>();
      for (List<TensorFile> each : inputs) {
        outputs.add(loaded.run(each, folder.resolve(Integer.toString(outputs.size())), deadline));
      }
      return outputs;
    }
  }

  /** Loads an engine afresh. The worker holds one at a time. */
  public Loaded load(Path engine, Map<String, String> settings, Deadline deadline)
      throws BackendException {
    call(new Call.Load(engine, settings), deadline);
    return new Loaded();
  }

  /** An engine that stays in the worker until this is closed. */
  public final class Loaded implements AutoCloseable {
    private Loaded() {}

    /** Runs the engine once, and writes its outputs into {@code folder}. */
    public List<TensorFile> run(List<TensorFile> inputs, Path folder, Deadline deadline)
        throws BackendException {
      return ((Call.Outputs) call(new Call.Run(inputs, folder), deadline)).tensors();
    }

    @Override
    public void close() throws BackendException {
      if (killedFor.get() == null) {
        call(new Call.Unload(), new Deadline("Freeing the engine", START_LIMIT));
      }
    }
  }

  /**
   * Loads an engine afresh, times it and frees it.
   *
   * @param patience how long the worker may go without finishing an iteration
   */
  public Latency time(
      Path engine,
      Map<String, String> settings,
      List<TensorFile> inputs,
      TimingPlan plan,
      Duration patience)
      throws BackendException {
    return time(engine, settings, List.of(new ShapeTiming(inputs, plan, null, 1)), patience).get(0);
  }

  /** The same at several shapes, in one load. */
  public List<Latency> time(
      Path engine, Map<String, String> settings, List<ShapeTiming> shapes, Duration patience)
      throws BackendException {
    Deadline deadline = new Deadline("Loading or running the engine", patience);
    return ((Call.Timings) call(new Call.Time(engine, settings, shapes), deadline)).byShape();
  }

  /** Loads an engine afresh, times each of its layers and frees it. */
  public LayerTimes profile(
      Path engine,
      Map<String, String> settings,
      List<TensorFile> inputs,
      Path folder,
      Duration patience)
      throws BackendException {
    return (LayerTimes)
        call(
            new Call.ProfileLayers(engine, settings, inputs, folder),
            new Deadline("Profiling", patience));
  }

  boolean isAlive() {
    return killedFor.get() == null && process.isAlive();
  }

  /** Whether the worker answers, which also notices a death that is not yet reported. */
  boolean answers() {
    try {
      call(new Call.Ping(), new Deadline("Answering", PING_LIMIT));
      return true;
    } catch (BackendException dead) {
      return false;
    }
  }

  boolean diedOfGroupSignal() {
    return process.diedOfGroupSignal();
  }

  /** Kills the process without waiting for it. */
  void kill() {
    kill(STOPPED);
  }

  @Override
  public void close() {
    killedFor.compareAndSet(null, STOPPED);
    process.close();
  }

  private Object call(Call call, Deadline deadline) throws BackendException {
    Object answer;
    Future<?> alarm = arm(deadline);
    try {
      if (wire == null) {
        wire = process.accept();
      } else {
        process.turnPage();
      }
      wire.send(call);
      for (answer = wire.receive(); answer instanceof Call.Progress; answer = wire.receive()) {
        alarm.cancel(false);
        alarm = arm(deadline.renewed());
      }
    } catch (IOException e) {
      alarm.cancel(false);
      if (Thread.currentThread().isInterrupted()) {
        kill(STOPPED);
      } else if (killedFor.get() == null) {
        kill(process.causeOfDeath(e));
      }
      close();
      throw thrown(requireNonNull(killedFor.get()));
    } finally {
      alarm.cancel(false);
    }
    if (answer instanceof Failure failure) {
      if (failure.kind() == FailureKind.CRASHED || failure.kind() == FailureKind.OUT_OF_MEMORY) {
        close();
      }
      throw thrown(failure);
    }
    return answer;
  }

  /** A pause moves the deadline, so the alarm looks again until it has passed. */
  private Future<?> arm(Deadline deadline) {
    return ALARMS.scheduleWithFixedDelay(
        () -> {
          if (deadline.left().toMillis() <= 0) {
            kill(deadline.failure());
          }
        },
        deadline.left().toMillis(),
        ALARM_REPEAT_MS,
        TimeUnit.MILLISECONDS);
  }

  private void kill(Failure reason) {
    killedFor.compareAndSet(null, reason);
    process.kill();
  }

  private static BackendException thrown(Failure failure) {
    return new BackendException(failure.kind(), failure.message());
  }

  private static ScheduledThreadPoolExecutor alarms() {
    ScheduledThreadPoolExecutor alarms =
        new ScheduledThreadPoolExecutor(
            1,
            task -> {
              Thread thread = new Thread(task, "worker-deadlines");
              thread.setDaemon(true);
              return thread;
            });
    alarms.setRemoveOnCancelPolicy(true);
    return alarms;
  }
}
