package dev.routetuner.builder.cuda;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.trial.FailureKind;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;

/** A CUDA context with one stream, on which all copies, events and launches are queued. */
public final class GpuContext {
  private static final int NON_BLOCKING_STREAM = 1;
  private static final int CAPTURE_THREAD_LOCAL = 1;
  private static final int BLOCKING_EVENT = 1;

  private final Cuda cuda;
  private final Driver driver;
  private final long context;
  private final long stream;
  private final OtherContext other;
  private final Pointer usleep =
      NativeLibrary.getInstance(Platform.C_LIBRARY_NAME).getFunction("usleep");

  GpuContext(Cuda cuda, Driver driver, long context, OtherContext other) throws BackendException {
    this.other = other;
    this.cuda = cuda;
    this.driver = driver;
    this.context = context;
    long[] created = new long[1];
    cuda.check("cuCtxSetCurrent", driver.cuCtxSetCurrent(context));
    cuda.check("cuStreamCreate", driver.cuStreamCreate(created, NON_BLOCKING_STREAM));
    stream = created[0];
  }

  /** The same context with a stream of its own, which ends with {@code scope}. */
  public GpuContext withNewStream(NativeScope scope) throws BackendException {
    GpuContext beside = new GpuContext(cuda, driver, context, other);
    scope.defer(() -> cuda.report("cuStreamDestroy", driver.cuStreamDestroy_v2(beside.stream)));
    return beside;
  }

  /** Binds the context to the calling thread. */
  public void makeCurrent() throws BackendException {
    cuda.check("cuCtxSetCurrent", driver.cuCtxSetCurrent(context));
  }

  /** Makes the GPU turn to another context for a moment, if the driver allows one. */
  public void switchAway() throws BackendException {
    other.run();
    makeCurrent();
  }

  public long stream() {
    return stream;
  }

  /** Waits for the stream. */
  public void await() throws BackendException {
    cuda.check("cuStreamSynchronize", driver.cuStreamSynchronize(stream));
  }

  /** Waits for every stream, and throws if the context is lost. */
  public void awaitAll() throws BackendException {
    cuda.check("cuCtxSynchronize", driver.cuCtxSynchronize());
  }

  /** Waits for every stream before something is freed. Never throws. */
  public void settle() {
    cuda.report("cuCtxSetCurrent", driver.cuCtxSetCurrent(context));
    cuda.report("cuCtxSynchronize", driver.cuCtxSynchronize());
  }

  /** The free memory of the whole GPU. */
  public long freeBytes() throws BackendException {
    long[] free = new long[1];
    cuda.check("cuMemGetInfo", driver.cuMemGetInfo_v2(free, new long[1]));
    return free[0];
  }

  /** Device memory. The address is not null even for no bytes. */
  public long allocate(long bytes, NativeScope scope) throws BackendException {
    long[] address = new long[1];
    cuda.check(
        "cuMemAlloc of " + bytes + " bytes", driver.cuMemAlloc_v2(address, Math.max(bytes, 1)));
    scope.defer(() -> cuda.report("cuMemFree", driver.cuMemFree_v2(address[0])));
    return address[0];
  }

  /** Pinned host memory. The address is not null even for no bytes. */
  public Pointer allocatePinned(long bytes, NativeScope scope) throws BackendException {
    Pointer[] address = new Pointer[1];
    cuda.check(
        "cuMemHostAlloc of " + bytes + " bytes",
        driver.cuMemHostAlloc(address, Math.max(bytes, 1), 0));
    scope.defer(() -> cuda.report("cuMemFreeHost", driver.cuMemFreeHost(address[0])));
    return address[0];
  }

  public void fill(long address, byte value, long bytes) throws BackendException {
    if (bytes > 0) {
      cuda.check("cuMemsetD8Async", driver.cuMemsetD8Async(address, value, bytes, stream));
    }
  }

  public void upload(Pointer from, long to, long bytes) throws BackendException {
    if (bytes > 0) {
      cuda.check("cuMemcpyHtoDAsync", driver.cuMemcpyHtoDAsync_v2(to, from, bytes, stream));
    }
  }

  public void download(long from, Pointer to, long bytes) throws BackendException {
    if (bytes > 0) {
      cuda.check("cuMemcpyDtoHAsync", driver.cuMemcpyDtoHAsync_v2(to, from, bytes, stream));
    }
  }

  /** Holds the stream back for a while, so that the host can queue work ahead of it. */
  public void pause(long microseconds) throws BackendException {
    cuda.check("cuLaunchHostFunc", driver.cuLaunchHostFunc(stream, usleep, microseconds));
  }

  public long createEvent(NativeScope scope) throws BackendException {
    return createEvent(0, scope);
  }

  /** An event for which {@link #awaitEvent} sleeps instead of spinning. */
  public long createBlockingEvent(NativeScope scope) throws BackendException {
    return createEvent(BLOCKING_EVENT, scope);
  }

  private long createEvent(int flags, NativeScope scope) throws BackendException {
    long[] event = new long[1];
    cuda.check("cuEventCreate", driver.cuEventCreate(event, flags));
    scope.defer(() -> cuda.report("cuEventDestroy", driver.cuEventDestroy_v2(event[0])));
    return event[0];
  }

  public void recordEvent(long event) throws BackendException {
    cuda.check("cuEventRecord", driver.cuEventRecord(event, stream));
  }

  public void awaitEvent(long event) throws BackendException {
    cuda.check("cuEventSynchronize", driver.cuEventSynchronize(event));
  }

  /** The milliseconds between two events that have both happened. */
  public double elapsed(long start, long end) throws BackendException {
    float[] milliseconds = new float[1];
    cuda.check("cuEventElapsedTime", driver.cuEventElapsedTime(milliseconds, start, end));
    return milliseconds[0];
  }

  /**
   * Records what {@code enqueue} puts on the stream as a graph for {@link #launch}.
   *
   * @param enqueue says whether it succeeded
   * @return empty if the work cannot be captured; the stream is then usable as before
   */
  public OptionalLong capture(BooleanSupplier enqueue, NativeScope scope) throws BackendException {
    cuda.check(
        "cuStreamBeginCapture", driver.cuStreamBeginCapture_v2(stream, CAPTURE_THREAD_LOCAL));
    long[] graph = new long[1];
    boolean enqueued;
    int ended;
    try {
      enqueued = enqueue.getAsBoolean();
    } finally {
      ended = driver.cuStreamEndCapture(stream, graph);
    }
    try {
      long[] executable = new long[1];
      int status =
          enqueued && ended == Cuda.SUCCESS
              ? driver.cuGraphInstantiateWithFlags(executable, graph[0], 0)
              : ended;
      if (!enqueued || status != Cuda.SUCCESS) {
        if (Cuda.kindOf(status) != FailureKind.MACHINE) {
          cuda.check("Capturing a CUDA graph", status);
        }
        awaitAll();
        return OptionalLong.empty();
      }
      scope.defer(
          () -> cuda.report("cuGraphExecDestroy", driver.cuGraphExecDestroy(executable[0])));
      return OptionalLong.of(executable[0]);
    } finally {
      if (graph[0] != 0) {
        cuda.report("cuGraphDestroy", driver.cuGraphDestroy(graph[0]));
      }
    }
  }

  public void launch(long graph) throws BackendException {
    cuda.check("cuGraphLaunch", driver.cuGraphLaunch(graph, stream));
  }
}
