package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.GpuContext;
import dev.routetuner.builder.cuda.NativeScope;

/**
 * Times the iterations of one of several streams. As in trtexec, the next is queued while one runs,
 * so the stream never waits for its thread, and the thread can sleep.
 */
final class StreamStopwatch implements Backend.Stopwatch {
  private final Iteration iteration;
  private final GpuContext gpu;
  private final NativeScope scope;
  private final long[] starts = new long[2];
  private final long[] ends = new long[2];

  /** The pair of events around the iteration that is still in the stream; -1 before the first. */
  private int pending = -1;

  /** Takes over {@code scope}. */
  StreamStopwatch(Iteration iteration, NativeScope scope) throws BackendException {
    this.iteration = iteration;
    this.scope = scope;
    gpu = iteration.gpu();
    for (int i = 0; i < starts.length; i++) {
      starts[i] = gpu.createEvent(scope);
      ends[i] = gpu.createBlockingEvent(scope);
    }
    iteration.prime();
  }

  @Override
  public double[] time(int iterations) throws BackendException {
    gpu.makeCurrent();
    if (pending < 0) {
      queue(0);
    }
    double[] times = new double[iterations];
    for (int i = 0; i < iterations; i++) {
      int earlier = pending;
      queue(1 - earlier);
      gpu.awaitEvent(ends[earlier]);
      times[i] = gpu.elapsed(starts[earlier], ends[earlier]);
    }
    return times;
  }

  @Override
  public boolean cudaGraph() {
    return iteration.graph().isPresent();
  }

  @Override
  public void close() {
    gpu.settle();
    scope.close();
  }

  private void queue(int pair) throws BackendException {
    iteration.queueBetween(starts[pair], ends[pair]);
    pending = pair;
  }
}
