package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.GpuContext;
import dev.routetuner.builder.cuda.NativeScope;
import java.util.Arrays;

/** Times each iteration between two CUDA events. */
final class EventStopwatch implements Backend.Stopwatch {
  private static final int BATCH = 128;

  /** More than the host needs to queue a graph and its two events. */
  private static final double QUEUEING_MICROS = 40;

  private static final long HEAD_START_MICROS = 200;

  private final Session session;
  private final GpuContext gpu;
  private final Iteration iteration;
  private final NativeScope scope;
  private final long[] events = new long[2 * BATCH];
  private double lastMicros;

  /** Takes over {@code scope}. */
  EventStopwatch(Session session, Iteration iteration, NativeScope scope) throws BackendException {
    this.session = session;
    this.iteration = iteration;
    this.scope = scope;
    gpu = session.gpu();
    for (int i = 0; i < events.length; i++) {
      events[i] = gpu.createEvent(scope);
    }
    iteration.prime();
  }

  @Override
  public double[] time(int iterations) throws BackendException {
    session.begin();
    double[] times = new double[iterations];
    for (int done = 0; done < iterations; done += BATCH) {
      int count = Math.min(BATCH, iterations - done);
      if (cudaGraph()) {
        // A GPU that caught up with the host would wait for it between a pair of events.
        double lag = Math.max(0, QUEUEING_MICROS * (iteration.transfers() ? 2 : 1) - lastMicros);
        gpu.pause(HEAD_START_MICROS + Math.round(lag * count));
      }
      for (int i = 0; i < count; i++) {
        iteration.queueBetween(events[2 * i], events[2 * i + 1]);
      }
      gpu.await();
      for (int i = 0; i < count; i++) {
        times[done + i] = gpu.elapsed(events[2 * i], events[2 * i + 1]);
      }
      lastMicros = 1000 * Arrays.stream(times, done, done + count).min().orElseThrow();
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
}
