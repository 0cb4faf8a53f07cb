package dev.routetuner.builder.onnxruntime;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An engine in a session of its own. */
final class LoadedSession implements Backend.LoadedEngine {
  private final Opener opener;
  private final OrtSession session;
  private final OrtTensors tensors;
  private final RunThread thread;
  private final @Nullable Path unpacked;
  private final List<OnnxTensor> prepared = new ArrayList<>();

  private final List<OrtSession> sessions = new ArrayList<>();

  /** The sessions that no concurrent stopwatch has. */
  private final Deque<OrtSession> free = new ArrayDeque<>();

  /** Makes a session of the engine. */
  @FunctionalInterface
  interface Opener {
    OrtSession open() throws OrtException;
  }

  /** Takes over the folder into which a bundle was unpacked for it. */
  LoadedSession(Opener opener, OrtTensors tensors, RunThread thread, @Nullable Path unpacked)
      throws OrtException {
    this.opener = opener;
    session = opener.open();
    sessions.add(session);
    free.add(session);
    this.tensors = tensors;
    this.thread = thread;
    this.unpacked = unpacked;
  }

  @Override
  public List<TensorFile> run(List<TensorFile> inputs, Path folder)
      throws BackendException, IOException {
    List<OnnxTensor> opened = new ArrayList<>();
    try {
      Map<String, OnnxTensor> feed = bind(inputs, opened);
      try (OrtSession.Result result = thread.call(() -> session.run(feed))) {
        List<TensorFile> outputs = new ArrayList<>();
        for (Map.Entry<String, OnnxValue> output : result) {
          Path file = folder.resolve("output-" + outputs.size());
          outputs.add(tensors.write(output.getKey(), output.getValue(), file));
        }
        return outputs;
      }
    } catch (OrtException e) {
      throw OnnxRuntimeBackend.failure("run the model", e);
    } finally {
      opened.forEach(OnnxTensor::close);
    }
  }

  @Override
  public Backend.Stopwatch prepare(
      List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
      throws BackendException, IOException {
    return stopwatch(session, inputs, thread, () -> {});
  }

  /**
   * As with Triton's instances, each concurrent caller has a session and its threads to itself, and
   * the calling thread keeps denormals.
   */
  @Override
  public Backend.Stopwatch prepareConcurrent(
      List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
      throws BackendException, IOException {
    if (free.isEmpty()) {
      try {
        free.add(opener.open());
      } catch (OrtException e) {
        throw OnnxRuntimeBackend.failure("load the model", e);
      }
      sessions.add(free.element());
    }
    OrtSession own = free.remove();
    return stopwatch(own, inputs, RunThread.CALLER, () -> free.add(own));
  }

  private Backend.Stopwatch stopwatch(
      OrtSession timed, List<TensorFile> inputs, RunThread on, Runnable release)
      throws BackendException, IOException {
    Map<String, OnnxTensor> feed = bind(inputs, prepared);
    return new Backend.Stopwatch() {
      @Override
      public double[] time(int iterations) throws BackendException {
        try {
          return on.call(() -> timeRuns(timed, feed, iterations));
        } catch (OrtException e) {
          throw OnnxRuntimeBackend.failure("run the model", e);
        }
      }

      @Override
      public boolean cudaGraph() {
        return false;
      }

      @Override
      public void close() {
        release.run();
      }
    };
  }

  @Override
  public void close() {
    prepared.forEach(OnnxTensor::close);
    try {
      for (OrtSession each : sessions) {
        each.close();
      }
      if (unpacked != null) {
        SafeFiles.deleteTree(unpacked);
      }
    } catch (OrtException | IOException e) {
      throw new IllegalStateException("Cannot free the engine: " + Errors.describe(e), e);
    }
  }

  /** The ONNX file that was loaded from {@code engineFile}. */
  Path model(Path engineFile) {
    return unpacked == null ? engineFile : unpacked.resolve(Bundle.MODEL);
  }

  /** Writes the trace of a session that has one, and returns its file. */
  Path endProfiling() throws BackendException {
    try {
      return Path.of(session.endProfiling());
    } catch (OrtException e) {
      throw OnnxRuntimeBackend.failure("profile the model", e);
    }
  }

  private static double[] timeRuns(OrtSession session, Map<String, OnnxTensor> feed, int iterations)
      throws OrtException {
    double[] times = new double[iterations];
    for (int i = 0; i < iterations; i++) {
      long start = System.nanoTime();
      OrtSession.Result result = session.run(feed);
      times[i] = (System.nanoTime() - start) / 1e6;
      result.close();
    }
    return times;
  }

  private Map<String, OnnxTensor> bind(List<TensorFile> inputs, List<OnnxTensor> opened)
      throws BackendException, IOException {
    Map<String, OnnxTensor> feed = new LinkedHashMap<>();
    for (TensorFile input : inputs) {
      OnnxTensor tensor = tensors.map(input);
      opened.add(tensor);
      feed.put(input.name(), tensor);
    }
    return feed;
  }
}
