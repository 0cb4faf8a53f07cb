package dev.routetuner.client.triton;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.testing.TestJobs;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Builds a {@link Deployment} from shapes as text, such as {@code batch x 64}. */
final class Deployments {
  static final Pool GPU =
      Pool.of(PoolChoice.TENSORRT, "NVIDIA H200", Map.of(PoolChoice.TENSORRT, "10.6.0"));

  private final Pool pool;
  private final List<Port> inputs = new ArrayList<>();
  private final List<Port> outputs = new ArrayList<>();
  private final List<Profile> profiles = new ArrayList<>();
  private final List<Map<String, List<Long>>> runs = new ArrayList<>();
  private final List<Map<String, List<Long>>> graphs = new ArrayList<>();
  private Map<String, List<Long>> typical = Map.of();
  private Map<String, String> settings = Map.of();
  private BuilderOptions builder = BuilderOptions.NONE;
  private int instances = 1;
  private Integer batch;

  private Deployments(Pool pool) {
    this.pool = pool;
  }

  static Deployments gpu() {
    return new Deployments(GPU);
  }

  static Deployments cpu() {
    return new Deployments(TestJobs.POOL);
  }

  /** Two inputs of tokens, and an output for each token and for each text. */
  Deployments encoder() {
    return input("ids", ElementType.INT64, "batch x seq")
        .input("mask", ElementType.INT64, "batch x seq")
        .output("tokens", "batch x seq x 768")
        .output("score", "batch");
  }

  Deployments input(String name, ElementType type, String dims) {
    inputs.add(port(name, type, dims));
    return this;
  }

  Deployments input(String name, String dims) {
    return input(name, ElementType.FP32, dims);
  }

  /** Null stands for an unknown rank. */
  Deployments output(String name, String dims) {
    outputs.add(
        dims == null
            ? new Port(name, ElementType.FP32, List.of(-1L), List.of(""), false)
            : port(name, ElementType.FP32, dims));
    return this;
  }

  /** A profile with these bounds for every dynamic input. */
  Deployments profile(String min, String max) {
    profiles.add(
        new Profile(
            inputs.stream()
                .filter(Port::isDynamic)
                .map(
                    input ->
                        new Profile.ShapeRange(input.name(), shape(min), shape(max), shape(max)))
                .toList()));
    return this;
  }

  /** A run in which every input, and every output, had one shape. */
  Deployments ran(String input, String output) {
    Map<String, List<Long>> run = each(inputs, input);
    run.putAll(each(outputs, output));
    runs.add(run);
    return this;
  }

  Deployments timed(String shape) {
    typical = each(inputs, shape);
    return this;
  }

  Deployments graph(String shape) {
    graphs.add(each(inputs, shape));
    return timed(shape);
  }

  Deployments load(int streams, Integer batch) {
    this.instances = streams;
    this.batch = batch;
    return this;
  }

  Deployments settings(Map<String, String> settings) {
    this.settings = settings;
    return this;
  }

  Deployments portableWithFormats(String input, String output) {
    builder =
        new BuilderOptions(
            null,
            null,
            false,
            Map.of(),
            null,
            null,
            List.of(),
            null,
            List.of(),
            null,
            List.of(input),
            List.of(output),
            true,
            "ampere+",
            null);
    return this;
  }

  Deployment build() {
    return new Deployment(
        pool,
        new ModelSignature(inputs, outputs, List.of()),
        builder,
        settings,
        profiles,
        runs,
        instances,
        batch,
        graphs,
        typical);
  }

  Batching batching() {
    return Batching.of(build());
  }

  ServerAdvice advice() {
    return new ServerAdvice(build(), batching());
  }

  private static Map<String, List<Long>> each(List<Port> ports, String shape) {
    Map<String, List<Long>> shapes = new HashMap<>();
    ports.forEach(port -> shapes.put(port.name(), port.isDynamic() ? shape(shape) : port.dims()));
    return shapes;
  }

  private static Port port(String name, ElementType type, String dims) {
    List<String> words = dims.isEmpty() ? List.of() : List.of(dims.split(" x "));
    return new Port(
        name,
        type,
        words.stream().map(word -> word.matches("\\d+") ? Long.parseLong(word) : -1L).toList(),
        words.stream().map(word -> word.matches("\\d+|\\?") ? "" : word).toList(),
        true);
  }

  private static List<Long> shape(String text) {
    return Stream.of(text.split("x")).map(Long::valueOf).toList();
  }
}
