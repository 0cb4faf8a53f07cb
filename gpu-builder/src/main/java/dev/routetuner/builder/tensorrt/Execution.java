package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.core.data.Dims;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.PointerPointer;
import org.bytedeco.tensorrt.global.nvinfer.ProfilingVerbosity;
import org.bytedeco.tensorrt.nvinfer.Dims64;
import org.bytedeco.tensorrt.nvinfer.IExecutionContext;
import org.bytedeco.tensorrt.nvinfer.IProfiler;

/**
 * An execution context with its inputs on the device and fresh, poisoned memory for its outputs.
 */
final class Execution implements AutoCloseable {
  private final Session session;
  private final IExecutionContext context;
  private final List<TensorBuffer> inputs = new ArrayList<>();
  private final List<TensorBuffer> outputs = new ArrayList<>();
  private final NativeScope memory = new NativeScope();
  private final NativeScope scope;

  Execution(Session session, TensorRtEngine engine, List<TensorFile> given)
      throws BackendException, IOException {
    this.session = session;
    List<TensorFile> tensors = engine.select(given);
    int profile = engine.profileFor(tensors);
    try (NativeScope opening = new NativeScope()) {
      // Last to first: the GPU falls idle, the context goes, and then the memory that it used.
      opening.defer(memory::close);
      context = engine.createContext(opening);
      opening.defer(session.gpu()::settle);
      if (profile != 0) {
        session.require(
            context.setOptimizationProfileAsync(profile, session.stream()),
            "TensorRT refused optimisation profile " + profile);
      }
      for (TensorFile tensor : tensors) {
        setShape(session, context, tensor);
      }
      for (TensorFile tensor : tensors) {
        TensorBuffer buffer =
            engine.buffer(session, tensor.name(), profile, tensor.shape(), memory);
        buffer.bind(context);
        buffer.read(tensor);
        buffer.upload();
        inputs.add(buffer);
      }
      // Shapes that contradict each other would otherwise look like data-dependent ones.
      try (PointerPointer<?> unset = new PointerPointer<>(1L)) {
        session.require(
            context.inferShapes(1, unset) == 0, "The shapes of the inputs do not fit the model");
      }
      for (String name : engine.outputNames()) {
        TensorBuffer buffer =
            engine.buffer(
                session, name, profile, Interop.shape(context.getTensorShape(name)), memory);
        buffer.bind(context);
        outputs.add(buffer);
      }
      session.gpu().await();
      scope = opening.handOver();
    }
  }

  boolean hasDataDependentShapes() {
    return outputs.stream().anyMatch(TensorBuffer::isDataDependent);
  }

  boolean tryEnqueue() {
    return context.enqueueV3(session.stream());
  }

  void enqueue() throws BackendException {
    boolean queued = tryEnqueue();
    for (TensorBuffer output : outputs) {
      output.checkAllocation();
    }
    session.require(queued, "TensorRT could not run the engine");
  }

  void runOnDevice() throws BackendException {
    enqueue();
    session.gpu().await();
  }

  /**
   * Later runs report their layers, by the names that a {@code detailed} engine's inspector has.
   */
  void reportTo(Profiler profiler, boolean detailed) throws BackendException {
    session.require(
        !detailed || context.setNvtxVerbosity(ProfilingVerbosity.kDETAILED),
        "TensorRT refused to name its layers in detail");
    context.setProfiler(new IProfiler(Interop.pointer(profiler.address())));
  }

  void upload() throws BackendException {
    for (TensorBuffer input : inputs) {
      input.upload();
    }
  }

  void download() throws BackendException {
    for (TensorBuffer output : outputs) {
      output.download();
    }
  }

  List<TensorFile> run(Path folder) throws BackendException, IOException {
    runOnDevice();
    download();
    session.gpu().await();
    Files.createDirectories(folder);
    List<TensorFile> files = new ArrayList<>();
    for (TensorBuffer output : outputs) {
      files.add(output.write(folder.resolve("output-" + files.size() + ".bin")));
    }
    return files;
  }

  @Override
  public void close() {
    scope.close();
  }

  private static void setShape(Session session, IExecutionContext context, TensorFile tensor)
      throws BackendException {
    if (Interop.shape(context.getEngine().getTensorShape(tensor.name())).equals(tensor.shape())) {
      return;
    }
    try (Dims64 dims = Interop.dims(tensor.shape())) {
      session.require(
          context.setInputShape(tensor.name(), dims),
          "TensorRT refused the shape " + Dims.format(tensor.shape()) + " for " + tensor.name());
    }
  }
}
