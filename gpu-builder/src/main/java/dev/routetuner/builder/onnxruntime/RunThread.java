package dev.routetuner.builder.onnxruntime;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession.SessionOptions;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * The thread on which an engine runs.
 *
 * <p>Flushing denormals is a state of a thread. ONNX Runtime sets it for a session's own threads,
 * but for the calling thread only in a process's first session. So that a warm worker behaves as a
 * fresh process does, that one chance goes to a thread on which all flushing engines then run.
 */
final class RunThread {
  static final String FLUSH_DENORMALS = "session.set_denormal_as_zero";

  /** The thread that calls, which keeps denormals. */
  static final RunThread CALLER = new RunThread(null);

  private final @Nullable ExecutorService other;

  private RunThread(@Nullable ExecutorService other) {
    this.other = other;
  }

  /** Calls into the library. */
  @FunctionalInterface
  interface Step<T> {
    T run() throws OrtException;
  }

  /** A thread that flushes denormals, provided that the process has made no session yet. */
  static RunThread flushing(OrtEnvironment environment) throws OrtException {
    RunThread thread =
        new RunThread(
            Executors.newSingleThreadExecutor(
                task -> {
                  Thread daemon = new Thread(task, "flushing-denormals");
                  daemon.setDaemon(true);
                  return daemon;
                }));
    try (SessionOptions options = new SessionOptions()) {
      options.addConfigEntry(FLUSH_DENORMALS, "1");
      options.setIntraOpNumThreads(1);
      try {
        thread.call(() -> environment.createSession(new byte[1], options)).close();
      } catch (OrtException noModel) {
        // Expected: the thread's state is set before the model is read.
      }
    }
    return thread;
  }

  <T> T call(Step<T> step) throws OrtException {
    if (other == null) {
      return step.run();
    }
    try {
      return other.submit(step::run).get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof OrtException reported) {
        throw reported;
      }
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw new IllegalStateException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
