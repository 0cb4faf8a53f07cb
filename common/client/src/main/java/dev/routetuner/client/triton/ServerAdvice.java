package dev.routetuner.client.triton;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.Shell;
import dev.routetuner.core.request.BuilderValues.Hardware;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.TensorRtOptions;
import dev.routetuner.core.result.SessionOptions;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** What the server needs, where it will differ from the timing, and how to check it. */
record ServerAdvice(Deployment tuned, Batching batching) {
  String needs() {
    Map<String, String> versions = tuned.pool().versions();
    if (!tuned.isTensorRt()) {
      return "The server needs ONNX Runtime %s, and this kind of CPU: %s."
          .formatted(versions.get(PoolChoice.ONNXRUNTIME), tuned.pool().device());
    }
    Hardware hardware = TensorRtOptions.of(tuned.builder()).hardware();
    return "The server needs TensorRT %s%s, and %s.%s"
        .formatted(
            versions.get(PoolChoice.TENSORRT),
            tuned.builder().versionCompatible()
                ? " or a later minor version, --backend-config=tensorrt,version-compatible=true"
                : "",
            switch (hardware == null ? Hardware.NONE : hardware) {
              case NONE -> "this GPU model: " + tuned.pool().device();
              case AMPERE_PLUS -> "an Ampere or later GPU";
              case SAME_COMPUTE_CAPABILITY -> "the compute capability of " + tuned.pool().device();
            },
            versions.containsKey("plugins")
                ? " Give it the job's plug-ins with --backend-config=tensorrt,plugins=FILE."
                : "");
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>();
    boolean graphs = tuned.isTensorRt() && !tuned.graphs().isEmpty();
    if (batching.obstacle() != null && (graphs || !tuned.profiles().isEmpty())) {
      warnings.add(
          "Triton will not join requests, because %s.%s"
              .formatted(
                  batching.obstacle(),
                  graphs
                      ? " For such a model, Triton 24.11 to 26.07 launch no CUDA graph, so expect the time without one."
                      : ""));
    }
    if (tuned.isTensorRt()) {
      tuned.ports().stream()
          .filter(port -> port.dims().isEmpty())
          .forEach(
              port ->
                  warnings.add(
                      "Triton cannot load a TensorRT engine with a scalar. Give '%s' the shape [1] in the model, and tune again."
                          .formatted(port.name())));
      return warnings;
    }
    if (OutputShapes.of(tuned, batching) == OutputShapes.GUESSED) {
      warnings.add(
          "The model leaves its outputs' shapes open. If Triton expects others, copy them from its error into the config.");
    }
    Map<String, String> entries = SessionOptions.of(tuned.runSettings()).configEntries();
    if ("0".equals(entries.get(SessionOptions.SPINNING))) {
      warnings.add("Triton has no setting for spinning=off, so its times may differ.");
    }
    if ("1".equals(entries.get(SessionOptions.FLUSH_DENORMALS))) {
      warnings.add(
          "Triton has no setting for flush_denormals=on, so its times and outputs may differ.");
    }
    return warnings;
  }

  /** The command that puts the timed load on a version. */
  String perfAnalyzer(String name, String version) {
    List<String> words = new ArrayList<>(List.of("perf_analyzer", "-m", name, "-x", version));
    if (batching.maxSize() > 0) {
      words.addAll(List.of("-b", Long.toString(batching.sizeOf(tuned.typical()))));
    }
    for (Port input : tuned.model().inputs()) {
      if (batching.perSample(input.dims()).contains(-1L)) {
        words.add(
            batching.perSample(requireNonNull(tuned.typical().get(input.name()))).stream()
                .map(Object::toString)
                .collect(Collectors.joining(",", "--shape=" + input.name() + ":", "")));
      }
    }
    // Random integers would lie outside any vocabulary.
    if (tuned.model().inputs().stream().anyMatch(input -> !input.type().isFloating())) {
      words.add("--input-data=zero");
    }
    // An instance idles while its request is on the network, unless a second one waits for it.
    int streams = tuned.instances();
    words.add(
        streams == 1 && tuned.batch() == null
            ? "--concurrency-range=1"
            : "--concurrency-range=" + streams + ":" + 2 * streams + ":" + streams);
    return Shell.join(words);
  }
}
