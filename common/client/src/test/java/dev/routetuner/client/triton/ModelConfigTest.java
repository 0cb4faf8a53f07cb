package dev.routetuner.client.triton;

import static dev.routetuner.client.triton.Deployments.cpu;
import static dev.routetuner.client.triton.Deployments.gpu;
import static dev.routetuner.testing.OutsidePrograms.PYTHON;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.core.data.ElementType;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Judges each kind of config as Triton's own schema reads it. */
class ModelConfigTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String ODD_NAME = "a\"\n} name: \\ü:0";
  private static final int NO_PACKAGE = 77;

  /** Loads the schema alone, since the package around it needs gRPC. */
  private static final String PARSE =
      """
      import importlib.util, json, runpy, sys
      texts = json.load(sys.stdin.buffer)
      package = importlib.util.find_spec("tritonclient")
      if package is None:
          sys.exit(77)
      from google.protobuf import json_format, text_format
      schema = runpy.run_path(package.submodule_search_locations[0] + "/grpc/model_config_pb2.py")
      json.dump({kind: json_format.MessageToDict(
          text_format.Parse(text, schema["ModelConfig"]()), preserving_proto_field_name=True)
          for kind, text in texts.items()}, sys.stdout)
      """;

  private static JsonNode parsed;

  @BeforeAll
  static void parseEveryKind() throws IOException, InterruptedException {
    Deployments types = cpu().output("y", "1");
    Stream.of(ElementType.values()).forEach(type -> types.input(type.name(), type, "1"));
    Map<String, String> texts = new HashMap<>();
    Map.of(
            "static",
            gpu().input("x", "1 x 64").output("y", "1 x 16").graph("1x64"),
            "traffic",
            gpu()
                .encoder()
                .profile("1x8", "32x64")
                .profile("1x65", "32x256")
                .graph("1x32")
                .graph("8x128"),
            "throughput",
            gpu().encoder().profile("1x128", "64x128").load(4, 16),
            "unbatched",
            gpu().input("x", "frames x 4").output("y", null).profile("2x4", "9x4").graph("5x4"),
            "formats",
            gpu()
                .input("x", "1 x 8 x 4 x 4")
                .output("y", "1 x 2")
                .portableWithFormats("fp16:hwc8", "fp16:chw"),
            "cpu",
            cpu()
                .encoder()
                .profile("8x128", "8x128")
                .load(2, null)
                .settings(Map.of("threads", "3", "execution", "parallel", "arena", "off")),
            "scalars",
            cpu().input(ODD_NAME, "").output("y", ""),
            "inferred",
            cpu().encoder().output("z", "batch x hidden").profile("1x8", "8x8"),
            "guessed",
            cpu().input("x", "frames x 4").output("y", "frames x hidden").profile("1x4", "8x4"),
            "types",
            types)
        .forEach((kind, of) -> texts.put(kind, ModelConfig.of("m", of.build(), of.batching())));
    String missing = "needs a Python with tritonclient: name one in ROUTETUNER_TEST_PYTHON";
    Process python;
    try {
      python =
          new ProcessBuilder(PYTHON, "-c", PARSE)
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
    } catch (IOException absent) {
      python = abort(missing);
    }
    try (OutputStream in = python.getOutputStream()) {
      JSON.writeValue(in, texts);
    }
    parsed = JSON.readTree(python.getInputStream());
    assumeTrue(python.waitFor() != NO_PACKAGE, missing);
    assertThat(python.exitValue()).isZero();
  }

  @Test
  void aFixedBatchIsStatedAsOneSoThatTritonFindsItsGraph() throws IOException {
    expect(
        "/static",
        """
        {'name': 'm', 'platform': 'tensorrt_plan', 'max_batch_size': 1,
         'input': [{'name': 'x', 'data_type': 'TYPE_FP32', 'dims': ['64']}],
         'output': [{'name': 'y', 'data_type': 'TYPE_FP32', 'dims': ['16']}],
         'instance_group': [{'count': 1, 'kind': 'KIND_GPU'}],
         'optimization': {'cuda': {'graphs': true,
           'graph_spec': [{'batch_size': 1, 'input': {'x': {'dim': ['64']}}}]}}}
        """);
  }

  @Test
  void trafficGivesEveryProfileAndAGraphForEachExactShape() throws IOException {
    expect("/traffic/max_batch_size", "32");
    expect("/traffic/dynamic_batching", "{}");
    expect("/traffic/instance_group/0/profile", "['0', '1']");
    expect("/traffic/input/1", "{'name': 'mask', 'data_type': 'TYPE_INT64', 'dims': ['-1']}");
    expect(
        "/traffic/output",
        """
        [{'name': 'tokens', 'data_type': 'TYPE_FP32', 'dims': ['-1', '768']},
         {'name': 'score', 'data_type': 'TYPE_FP32', 'dims': ['1'], 'reshape': {}}]
        """);
    expect(
        "/traffic/optimization/cuda/graph_spec",
        """
        [{'batch_size': 1, 'input': {'ids': {'dim': ['32']}, 'mask': {'dim': ['32']}}},
         {'batch_size': 8, 'input': {'ids': {'dim': ['128']}, 'mask': {'dim': ['128']}}}]
        """);
  }

  @Test
  void throughputGivesTheInstancesAndThePreferredBatch() throws IOException {
    expect("/throughput/max_batch_size", "64");
    expect("/throughput/instance_group/0/count", "4");
    expect("/throughput/dynamic_batching", "{'preferred_batch_size': [16]}");
    expect("/throughput/input/0/dims", "['128']");
    assertThat(parsed.get("throughput").has("optimization")).isFalse();
  }

  @Test
  void withoutABatchShapesAreWhole() throws IOException {
    expect("/unbatched/input/0/dims", "['-1', '4']");
    expect("/unbatched/output", "[{'name': 'y', 'data_type': 'TYPE_FP32'}]");
    expect("/unbatched/optimization/cuda/graph_spec", "[{'input': {'x': {'dim': ['5', '4']}}}]");
    assertThat(parsed.get("unbatched").fieldNames())
        .toIterable()
        .doesNotContain("max_batch_size", "dynamic_batching");
  }

  @Test
  void formatsReplaceTheModelsTypes() throws IOException {
    expect(
        "/formats/input/0",
        "{'name': 'x', 'data_type': 'TYPE_FP16', 'dims': ['8', '4', '4'], 'is_non_linear_format_io': true}");
    expect("/formats/output/0", "{'name': 'y', 'data_type': 'TYPE_FP16', 'dims': ['2']}");
  }

  @Test
  void theCpuGetsItsRunSettingsAndNoSecondOptimisation() throws IOException {
    expect("/cpu/platform", "'onnxruntime_onnx'");
    expect("/cpu/input/0/dims", "['-1']");
    expect("/cpu/instance_group", "[{'count': 2, 'kind': 'KIND_CPU'}]");
    expect("/cpu/optimization", "{'graph': {'level': 2}}");
    expect(
        "/cpu/parameters",
        """
        {'intra_op_thread_count': {'string_value': '3'}, 'execution_mode': {'string_value': '1'},
         'enable_mem_arena': {'string_value': '0'}, 'enable_mem_pattern': {'string_value': '1'}}
        """);
  }

  @Test
  void outputsThatOnnxRuntimeMayFixAreLeftToTritonUnlessItWouldThenBatch() throws IOException {
    expect("/cpu/output/0/dims", "['-1', '768']");
    expect("/inferred/max_batch_size", "8");
    assertThat(parsed.get("inferred").has("output")).isFalse();
    expect("/guessed/output/0/dims", "['-1', '-1']");
  }

  @Test
  void aNameStaysANameAndAScalarHasOneElement() throws IOException {
    assertThat(parsed.at("/scalars/input/0/name").asText()).isEqualTo(ODD_NAME);
    expect("/scalars/input/0/dims", "['1']");
    expect("/scalars/output/0/dims", "['1']");
  }

  @Test
  void tritonHasEveryElementType() {
    assertThat(parsed.at("/types/input").findValuesAsText("data_type"))
        .containsExactlyElementsOf(
            Stream.of(ElementType.values()).map(type -> "TYPE_" + type).toList());
  }

  private static void expect(String pointer, String json) throws IOException {
    assertThat(parsed.at(pointer)).as(pointer).isEqualTo(JSON.readTree(json.replace('\'', '"')));
  }
}
