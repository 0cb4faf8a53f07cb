package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.GpuContext;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.trial.FailureKind;
import java.nio.file.Path;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.tensorrt.global.nvinfer;
import org.bytedeco.tensorrt.nvinfer.IBuilder;
import org.bytedeco.tensorrt.nvinfer.INoCopy;
import org.bytedeco.tensorrt.nvinfer.IRuntime;
import org.jspecify.annotations.Nullable;

/** What a worker holds for its whole life: the GPU, and TensorRT's builder and runtime on it. */
record Session(
    GpuContext gpu,
    GpuPrecisions precisions,
    CUstream_st stream,
    TensorRtVersion version,
    Log log,
    IBuilder builder,
    IRuntime runtime) {
  private static final int MOST_THREADS = 8;

  static Session start(
      GpuContext gpu, GpuPrecisions precisions, Libraries libraries, WorkerOptions options)
      throws BackendException {
    Log log = libraries.log();
    for (Path plugin : options.staticPlugins()) {
      Libraries.open(plugin);
    }
    IBuilder builder = nvinfer.createInferBuilder(log);
    IRuntime runtime = builder == null ? null : nvinfer.createInferRuntime(log);
    if (builder == null || runtime == null) {
      throw broken(log, "TensorRT " + libraries.version() + " could not start");
    }
    // The default is 1. More shorten a cold build only a little, as most compiling stays serial.
    builder.setMaxThreads(Math.min(MOST_THREADS, Runtime.getRuntime().availableProcessors()));
    for (Path plugin : options.dynamicPlugins()) {
      if (builder.getPluginRegistry().loadLibrary(plugin.toString()) == null) {
        throw broken(log, "TensorRT could not load the plug-in library " + plugin);
      }
      // The library has just loaded, so null here only says that its plug-ins are known already.
      runtime.getPluginRegistry().loadLibrary(plugin.toString());
    }
    CUstream_st stream = new CUstream_st(Interop.pointer(gpu.stream()));
    return new Session(gpu, precisions, stream, libraries.version(), log, builder, runtime);
  }

  /** The same session on a stream of its own, which ends with {@code scope}. */
  Session withNewStream(NativeScope scope) throws BackendException {
    GpuContext beside = gpu.withNewStream(scope);
    CUstream_st own = new CUstream_st(Interop.pointer(beside.stream()));
    return new Session(beside, precisions, own, version, log, builder, runtime);
  }

  /** Starts a piece of work on the calling thread, with no errors left over from the last. */
  void begin() throws BackendException {
    gpu.makeCurrent();
    log.forget();
  }

  /** Deletes what a factory returned when {@code scope} ends; null is the factory's failure. */
  <T extends INoCopy> T own(@Nullable T object, NativeScope scope, String failure)
      throws BackendException {
    if (object == null) {
      throw failure(failure);
    }
    scope.defer(() -> Interop.delete(object));
    return object;
  }

  void require(boolean succeeded, String failure) throws BackendException {
    if (!succeeded) {
      throw failure(failure);
    }
  }

  /** Why a call failed. If it took the CUDA context with it, this worker is of no further use. */
  BackendException failure(String what) {
    BackendException reported = log.failure(what);
    try {
      gpu.awaitAll();
      return reported;
    } catch (BackendException lost) {
      return new BackendException(
          lost.failure().kind(), reported.getMessage() + " " + lost.getMessage());
    }
  }

  private static BackendException broken(Log log, String what) {
    return new BackendException(FailureKind.MACHINE, Errors.describe(log.failure(what)));
  }
}
