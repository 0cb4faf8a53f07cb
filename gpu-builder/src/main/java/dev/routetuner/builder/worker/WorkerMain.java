package dev.routetuner.builder.worker;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The program that a worker process runs: it answers its parent's calls, one at a time. */
public final class WorkerMain {
  /** Native compilers recurse deeply, and expect far more than a Java thread's usual stack. */
  private static final long STACK_BYTES = 64L << 20;

  private static final long PROGRESS_NANOS = 250_000_000;

  private final Wire wire;
  private @Nullable Backend backend;
  private Backend.@Nullable LoadedEngine loaded;
  private long lastProgress;

  private WorkerMain(Wire wire) {
    this.wire = wire;
  }

  /** Takes the path of the parent's socket. */
  public static void main(String[] args) {
    Locale.setDefault(Locale.ROOT);
    Path socket = Path.of(args[0]);
    new Thread(null, () -> serve(socket), "backend", STACK_BYTES).start();
    try {
      // Only the parent holds the other end of this pipe, and it closes however the parent ends.
      System.in.transferTo(OutputStream.nullOutputStream());
      Files.deleteIfExists(socket);
      Files.deleteIfExists(socket.getParent());
    } catch (IOException e) {
      System.err.println(Errors.describe(e));
    }
    die();
  }

  /** Ends by SIGKILL where it can, since even a halt runs native exit handlers, which may hang. */
  private static void die() {
    try {
      new ProcessBuilder("/bin/sh", "-c", "kill -9 " + ProcessHandle.current().pid())
          .start()
          .waitFor(2, TimeUnit.SECONDS);
    } catch (IOException | InterruptedException e) {
      System.err.println(Errors.describe(e));
    } finally {
      Runtime.getRuntime().halt(1);
    }
  }

  private static void serve(Path socket) {
    try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
      WorkerMain worker = new WorkerMain(new Wire(channel));
      while (true) {
        worker.wire.send(worker.answer((Call) worker.wire.receive()));
      }
    } catch (EOFException parentIsGone) {
      die();
    } catch (Throwable e) {
      System.err.println(e);
      Runtime.getRuntime().halt(1);
    }
  }

  private Object answer(Call call) {
    try {
      return perform(call);
    } catch (Throwable e) {
      return failureOf(e);
    }
  }

  private Object perform(Call call)
      throws BackendException, IOException, InterruptedException, ReflectiveOperationException {
    if (call instanceof Call.Start start) {
      backend =
          Class.forName(start.backendClass())
              .asSubclass(Backend.class)
              .getConstructor(Map.class)
              .newInstance(start.options());
    }
    Backend started = requireNonNull(backend);
    if (call instanceof Call.Describe) {
      return started.describe();
    }
    if (call instanceof Call.Build build) {
      return started.build(build.order());
    }
    if (call instanceof Call.Load load) {
      loaded = started.load(load.engine(), load.settings());
    }
    if (call instanceof Call.Run run) {
      return new Call.Outputs(
          requireNonNull(loaded).run(run.inputs(), Files.createDirectories(run.folder())));
    }
    if (call instanceof Call.Unload) {
      requireNonNull(loaded).close();
      loaded = null;
    }
    if (call instanceof Call.ProfileLayers profile) {
      return started.profile(
          profile.engine(), profile.settings(), profile.inputs(), profile.folder());
    }
    if (call instanceof Call.Time time) {
      lastProgress = System.nanoTime();
      try (Backend.LoadedEngine engine = started.load(time.engine(), time.settings())) {
        List<Latency> timings = new ArrayList<>();
        for (ShapeTiming shape : time.shapes()) {
          timings.add(shape.run(engine, this::showProgress));
        }
        return new Call.Timings(timings);
      }
    }
    return new Call.Done();
  }

  private void showProgress() {
    if (System.nanoTime() - lastProgress >= PROGRESS_NANOS) {
      lastProgress = System.nanoTime();
      try {
        wire.send(new Call.Progress());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static Failure failureOf(Throwable error) {
    Throwable cause = error.getCause();
    if (cause != null
        && (error instanceof InvocationTargetException
            || error instanceof ExceptionInInitializerError
            || error instanceof UncheckedIOException)) {
      return failureOf(cause);
    }
    if (error instanceof BackendException reported) {
      return reported.failure();
    }
    if (error instanceof BadRequestException) {
      return new Failure(FailureKind.REFUSED, Errors.describe(error));
    }
    if (error instanceof IOException || error instanceof MachineException) {
      return new Failure(FailureKind.MACHINE, Errors.describe(error));
    }
    if (error instanceof OutOfMemoryError) {
      return new Failure(
          FailureKind.OUT_OF_MEMORY, "The worker ran out of memory: " + Errors.describe(error));
    }
    StackTraceElement[] stack = error.getStackTrace();
    return new Failure(
        FailureKind.CRASHED,
        "The back end threw " + error + (stack.length == 0 ? "" : " at " + stack[0]));
  }
}
