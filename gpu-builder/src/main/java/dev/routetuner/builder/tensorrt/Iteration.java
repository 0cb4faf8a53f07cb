package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.GpuContext;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;

/** One inference as it is timed: a launch or an enqueue, with or without its transfers. */
record Iteration(GpuContext gpu, Execution execution, OptionalLong graph, boolean transfers) {
  /** In a new execution context on the session's stream, and in a CUDA graph if that can be had. */
  static Iteration prepare(
      Session session,
      TensorRtEngine engine,
      List<TensorFile> inputs,
      boolean cudaGraph,
      boolean transfers,
      NativeScope owner)
      throws BackendException, IOException {
    GpuContext gpu = session.gpu();
    try (NativeScope opening = new NativeScope()) {
      Execution execution = new Execution(session, engine, inputs);
      opening.defer(execution::close);
      // The first run sets up resources, which a capture forbids.
      execution.runOnDevice();
      OptionalLong graph = OptionalLong.empty();
      if (cudaGraph && !execution.hasDataDependentShapes()) {
        graph = gpu.capture(execution::tryEnqueue, opening);
        if (graph.isEmpty()) {
          // A context that failed in the middle of a run is not trusted with another.
          opening.close();
          return prepare(session, engine, inputs, false, transfers, owner);
        }
      }
      owner.defer(opening.handOver()::close);
      return new Iteration(gpu, execution, graph, transfers);
    }
  }

  /** Runs once, so that the timed iterations are all alike. */
  void prime() throws BackendException {
    // After five to sixteen new execution contexts, most engines run up to 10% slower, until the
    // GPU next turns to another CUDA context. The others would then show a gain that is none.
    gpu.switchAway();
    // The first launch uploads the graph, and the first transfer pins memory.
    queue();
    gpu.await();
  }

  void queueBetween(long startEvent, long endEvent) throws BackendException {
    gpu.recordEvent(startEvent);
    queue();
    gpu.recordEvent(endEvent);
  }

  private void queue() throws BackendException {
    if (transfers) {
      execution.upload();
    }
    if (graph.isPresent()) {
      gpu.launch(graph.getAsLong());
    } else {
      execution.enqueue();
    }
    if (transfers) {
      execution.download();
    }
  }
}
