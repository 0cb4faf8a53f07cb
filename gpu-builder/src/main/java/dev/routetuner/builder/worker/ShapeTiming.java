package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a loaded engine is to be timed at one shape.
 *
 * @param load null for one stream, with nothing else in the device
 * @param rows under a load, the samples in one inference
 */
public record ShapeTiming(
    List<TensorFile> inputs, TimingPlan plan, @Nullable Load load, long rows) {
  /** Frees its contexts again, since those of a whole mix may not fit in the device. */
  Latency run(Backend.LoadedEngine engine, Runnable progress)
      throws BackendException, IOException, InterruptedException {
    if (load == null) {
      try (Backend.Stopwatch stopwatch =
          engine.prepare(inputs, plan.cudaGraph(), plan.includeTransfers())) {
        return new TimingLoop(stopwatch, System::nanoTime, progress).run(plan);
      }
    }
    List<Backend.Stopwatch> streams = new ArrayList<>();
    try {
      while (streams.size() < load.streams()) {
        streams.add(engine.prepareConcurrent(inputs, plan.cudaGraph(), plan.includeTransfers()));
      }
      return new ClosedLoop(streams, plan).run(load, rows, progress);
    } finally {
      streams.forEach(Backend.Stopwatch::close);
    }
  }
}
