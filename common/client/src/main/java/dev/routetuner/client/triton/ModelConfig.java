package dev.routetuner.client.triton;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.TextFormat;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.BuilderValues.IoFormat;
import dev.routetuner.core.request.BuilderValues.Layout;
import dev.routetuner.core.request.TensorRtOptions;
import dev.routetuner.core.result.SessionOptions;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The text of a {@code config.pbtxt}. It names no job, so equal tunings give equal files. */
final class ModelConfig {
  private final StringBuilder text = new StringBuilder();
  private final Deployment tuned;
  private final Batching batching;

  private ModelConfig(Deployment tuned, Batching batching) {
    this.tuned = tuned;
    this.batching = batching;
  }

  static String of(String name, Deployment tuned, Batching batching) {
    ModelConfig config = new ModelConfig(tuned, batching);
    config.line("name: " + quote(name));
    config.line("platform: " + quote(tuned.isTensorRt() ? "tensorrt_plan" : "onnxruntime_onnx"));
    config.line("max_batch_size: " + batching.maxSize());
    config.tensors();
    config.scheduling();
    if (tuned.isTensorRt()) {
      config.graphs();
    } else {
      config.session(SessionOptions.of(tuned.runSettings()));
    }
    return config.text.toString();
  }

  private void tensors() {
    TensorRtOptions options = TensorRtOptions.of(tuned.builder());
    List<Port> inputs = tuned.model().inputs();
    for (int i = 0; i < inputs.size(); i++) {
      tensor("input", inputs.get(i), dims(inputs.get(i)), format(options.inputFormats(), i));
    }
    if (OutputShapes.of(tuned, batching) == OutputShapes.LEFT_TO_TRITON) {
      line("# Triton fills in the outputs, unless it runs with --disable-auto-complete-config.");
      return;
    }
    List<Port> outputs = tuned.model().outputs();
    for (int i = 0; i < outputs.size(); i++) {
      tensor("output", outputs.get(i), outputs.get(i).dims(), format(options.outputFormats(), i));
    }
  }

  /** A TensorRT engine takes only its profiles' shapes, so they may fix an open dimension. */
  private List<Long> dims(Port input) {
    return !tuned.isTensorRt()
        ? input.dims()
        : IntStream.range(0, input.dims().size())
            .mapToObj(index -> Axis.of(tuned, input, index))
            .map(axis -> axis.least() == axis.greatest() ? axis.least() : -1L)
            .toList();
  }

  private static IoFormat format(List<IoFormat> formats, int index) {
    return formats.isEmpty()
        ? new IoFormat(null, List.of(Layout.CHW))
        : formats.get(formats.size() == 1 ? 0 : index);
  }

  private void tensor(String side, Port port, List<Long> shape, IoFormat format) {
    // TensorRT's parser makes an fp64 tensor fp32.
    ElementType own =
        tuned.isTensorRt() && port.type() == ElementType.FP64 ? ElementType.FP32 : port.type();
    List<Long> dims = batching.perSample(shape).stream().map(dim -> dim > 0 ? dim : -1L).toList();
    line(side + " {");
    line("  name: " + quote(port.name()));
    line("  data_type: TYPE_" + (format.type() == null ? own.name() : format.type().name()));
    // Triton reads an unknown rank from a plan, and takes it for a scalar's in an ONNX file.
    if (port.ranked() || !tuned.isTensorRt()) {
      line("  dims: " + (port.ranked() && !dims.isEmpty() ? dims : List.of(1)));
    }
    if (dims.isEmpty() && batching.maxSize() > 0) {
      line("  reshape { shape: [] }");
    }
    if (!format.layouts().contains(Layout.CHW)) {
      line("  is_non_linear_format_io: true");
    }
    line("}");
  }

  private void scheduling() {
    line("instance_group {");
    line("  count: " + tuned.instances());
    line("  kind: " + (tuned.isTensorRt() ? "KIND_GPU" : "KIND_CPU"));
    if (tuned.isTensorRt() && !tuned.profiles().isEmpty()) {
      line(
          "  profile: "
              + IntStream.range(0, tuned.profiles().size())
                  .mapToObj(index -> quote(Integer.toString(index)))
                  .toList());
    }
    line("}");
    // The batcher stops joining at a preferred size, and a larger request is still served.
    if (batching.maxSize() > 1) {
      line(
          tuned.batch() == null
              ? "dynamic_batching {}"
              : "dynamic_batching { preferred_batch_size: [" + tuned.batch() + "] }");
    }
  }

  private void graphs() {
    if (tuned.graphs().isEmpty()) {
      return;
    }
    line("optimization {");
    line("  cuda {");
    line("    graphs: true");
    for (Map<String, List<Long>> shapes : tuned.graphs()) {
      line("    graph_spec {");
      line("      batch_size: " + batching.sizeOf(shapes));
      for (Port input : tuned.model().inputs()) {
        line(
            "      input { key: %s value { dim: %s } }"
                .formatted(
                    quote(input.name()),
                    batching.perSample(requireNonNull(shapes.get(input.name())))));
      }
      line("    }");
    }
    line("  }");
    line("}");
  }

  private void session(SessionOptions options) {
    line("# The model is optimised already, and level 2 turns optimisation off.");
    line("optimization { graph { level: 2 } }");
    parameter("intra_op_thread_count", options.intraOpNumThreads());
    parameter("execution_mode", options.executionMode().equals(SessionOptions.PARALLEL) ? 1 : 0);
    parameter("enable_mem_arena", options.enableCpuMemArena() ? 1 : 0);
    parameter("enable_mem_pattern", options.enableMemPattern() ? 1 : 0);
  }

  private void parameter(String key, int value) {
    line("parameters { key: \"" + key + "\" value { string_value: \"" + value + "\" } }");
  }

  private void line(String line) {
    text.append(line).append('\n');
  }

  private static String quote(String name) {
    return '"' + TextFormat.escapeBytes(name.getBytes(UTF_8)) + '"';
  }
}
