package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.tensor.TensorFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What a worker is asked to do. It answers with the result or with a {@code Failure}. */
sealed interface Call {
  /** The first call, which constructs the back end. */
  record Start(String backendClass, Map<String, String> options) implements Call {}

  record Ping() implements Call {}

  record Describe() implements Call {}

  record Build(Backend.BuildOrder order) implements Call {}

  /** Loads the engine that {@link Run} runs, until {@link Unload}. */
  record Load(Path engine, Map<String, String> settings) implements Call {}

  record Run(List<TensorFile> inputs, Path folder) implements Call {}

  record Unload() implements Call {}

  record Time(Path engine, Map<String, String> settings, List<ShapeTiming> shapes)
      implements Call {}

  record ProfileLayers(
      Path engine, Map<String, String> settings, List<TensorFile> inputs, Path folder)
      implements Call {}

  /** The answer to a call that has no result. */
  record Done() {}

  /** The answer to {@link Run}. */
  record Outputs(List<TensorFile> tensors) {}

  /** The answer to {@link Time}. */
  record Timings(List<Latency> byShape) {}

  /** Sent ahead of the answer to {@link Time}, to tell a long timing from a hang. */
  record Progress() {}
}
