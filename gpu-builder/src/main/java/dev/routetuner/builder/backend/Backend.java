package dev.routetuner.builder.backend;

import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Profile;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An inference library inside a worker process. One thread makes all calls but those of concurrent
 * stopwatches. An implementation has a public constructor that takes {@link Launch#options()} and
 * pays the library's start-up cost.
 */
public interface Backend {
  /** The run setting of an engine that takes its profile for a shape as Triton does. */
  Map.Entry<String, String> NEAREST_OPT = Map.entry("profile_choice", "nearest_opt");

  /** The pool that this worker belongs to, with the knobs that take effect in it. */
  PoolEvent.PoolOffer describe() throws BackendException;

  /** Builds an engine and writes it to {@link BuildOrder#engineFile()}. */
  BuiltEngine build(BuildOrder order) throws BackendException, IOException;

  /** Loads an engine afresh from its file. */
  LoadedEngine load(Path engineFile, Map<String, String> settings)
      throws BackendException, IOException;

  /** Loads an engine afresh and times each of its layers. Files go into {@code folder}. */
  LayerTimes profile(
      Path engineFile, Map<String, String> settings, List<TensorFile> inputs, Path folder)
      throws BackendException, IOException;

  /**
   * What to build.
   *
   * @param model an ONNX file with its external weights beside it
   * @param knobs checked values by knob name, such as {@code -builder:opt_level} to {@code 2}
   * @param calibrationCache the local file of {@link BuilderOptions#calibrationCache()}
   */
  record BuildOrder(
      Path model,
      Map<String, String> knobs,
      List<Profile> profiles,
      BuilderOptions options,
      @Nullable Path calibrationCache,
      Path engineFile) {}

  /**
   * What is known of a built engine.
   *
   * @param settings what {@link #load} needs beside the file
   * @param kernels a text that is equal for builds that chose the same kernels
   */
  record BuiltEngine(
      Map<String, String> settings, String kernels, @Nullable Long deviceMemoryBytes) {}

  /** An engine that is ready to run. Closing it frees all that it holds. */
  interface LoadedEngine extends AutoCloseable {
    /** Runs once and writes every output into {@code folder}. */
    List<TensorFile> run(List<TensorFile> inputs, Path folder) throws BackendException, IOException;

    /** Binds the inputs for timing, until the stopwatch or this engine is closed. */
    Stopwatch prepare(List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
        throws BackendException, IOException;

    /**
     * As {@link #prepare}, for one of several stopwatches that run at once, each in a thread of its
     * own. A back end must override this if its stopwatches share anything.
     */
    default Stopwatch prepareConcurrent(
        List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
        throws BackendException, IOException {
      return prepare(inputs, cudaGraph, includeTransfers);
    }

    @Override
    void close();
  }

  /** Runs and times iterations. */
  interface Stopwatch extends AutoCloseable {
    /** Runs {@code iterations} back to back and returns the milliseconds of each. */
    double[] time(int iterations) throws BackendException;

    /** Whether the iterations are launches of a CUDA graph. */
    boolean cudaGraph();

    /** Frees what need not wait for the engine's end. */
    @Override
    default void close() {}
  }
}
