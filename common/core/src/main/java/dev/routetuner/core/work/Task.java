package dev.routetuner.core.work;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Engine;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The kinds of work. */
public sealed interface Task {
  /**
   * Runs the unoptimised model on ONNX Runtime's CPU for each pair or sample without references.
   *
   * @param part null for the pairs
   */
  record ComputeReferences(@Nullable Part part) implements Task {
    public ComputeReferences() {
      this(null);
    }
  }

  /** Runs a built engine on a part of the data set, beside {@code comparisons - 1} others. */
  record Evaluate(EngineRef entrant, Part part, int comparisons) implements Task {}

  /**
   * Builds an engine with the knobs in {@code changes} set, and runs it on every pair and on the
   * screen.
   */
  record Build(String changes) implements Task {
    public Route changedKnobs() {
      return Route.parse(changes);
    }
  }

  /**
   * Times each engine once, with the device to itself; briefly if it is far behind {@code bestMs}.
   *
   * @param profiled the ids of the engines whose layers are profiled after the timings
   */
  record Measure(
      List<EngineRef> entrants,
      Timing timing,
      @Nullable Double bestMs,
      @Nullable ReferenceEngine yardstick,
      List<String> profiled)
      implements Task {
    public Measure(
        List<EngineRef> entrants,
        Timing timing,
        @Nullable Double bestMs,
        @Nullable ReferenceEngine yardstick) {
      this(entrants, timing, bestMs, yardstick, List.of());
    }

    public Measure(List<EngineRef> entrants, Timing timing) {
      this(entrants, timing, null, null, List.of());
    }
  }

  /** An engine with a known time, which shows how the device's pace has drifted since. */
  record ReferenceEngine(EngineRef entrant, double ms) {}

  /**
   * Times the engines over rounds of short, fresh loads in shuffled order.
   *
   * @param minGain the smallest gain over the first entrant that counts; null if that is not the
   *     default
   * @param seconds what the time limit leaves for the final; null without one
   */
  record RunFinal(
      List<EngineRef> entrants, Timing timing, @Nullable Double minGain, @Nullable Double seconds)
      implements Task {
    public RunFinal(List<EngineRef> entrants, Timing timing, @Nullable Double minGain) {
      this(entrants, timing, minGain, null);
    }

    public RunFinal(List<EngineRef> entrants, Timing timing) {
      this(entrants, timing, 0.0, null);
    }
  }

  /**
   * An engine to time, which is stored in its candidate's scope. Without a load it has one stream.
   */
  record EngineRef(String candidateId, Engine engine, @Nullable Load load) {
    public EngineRef(String candidateId, Engine engine) {
      this(candidateId, engine, null);
    }
  }
}
