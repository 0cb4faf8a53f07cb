package dev.routetuner.ops;

import static dev.routetuner.ops.testing.Product.line;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.onnx.proto.OnnxMl.GraphProto;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.builder.Backends;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.files.Digests;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.ops.setup.DataFolder;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.PluginModels;
import dev.routetuner.testing.PrecisionModels;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole jobs on TensorRT. They are skipped where it is not usable. */
@Tag("gpu")
class GpuIT {
  private static final String QUICK =
      "--onnx=m.onnx --duration=0.1 --maxWorkers=2 --saveEngine=m.plan --tuningCacheFile=c.jsonl --exportResult=r.json";
  private static final String CLOSE = " --accuracyAlgorithm=cos --accuracyThreshold=1e-4";

  @TempDir Path folder;
  private Product product;

  @BeforeEach
  void needTensorRt() throws IOException {
    String problem =
        Backends.plain(null, DataFolder.of(folder).caches()).survey(PoolChoice.TENSORRT).problem();
    assumeTrue(problem == null, problem);
    product = Product.in(folder).withMlp();
  }

  @Test
  void mixedSearchesADynamicProfileAgainstTwoPairs() throws Exception {
    TestModels.dynamicMlp(product.file("m.onnx"));
    float[] four = TestModels.random(4 * 64, 3);
    TestModels.writeFloats(product.file("x4.bin"), four);
    TestModels.writeFloats(product.file("y4.bin"), TestModels.mlpOutput(four));

    product
        .run(
            line(
                QUICK
                    + CLOSE
                    + " --tuningSearch=mixed --minShapes=x:1x64 --optShapes=x:4x64 --maxShapes=x:8x64 --refPair=0 --loadInputs=x:x.bin --loadRefOutputs=y:y.bin --refPair=1 --loadInputs=x:x4.bin --loadRefOutputs=y:y4.bin",
                "--tuneBuildRoutes=-kgen:tiling=[0|2] -fc_lowering=[on|off] -builder:tf32=[on|off]"))
        .assertExit(0);

    JobResult result = product.result("r.json");
    assertThat(result.candidates())
        .hasSizeGreaterThanOrEqualTo(4)
        .extracting(JobResult.Row::outcome)
        .containsOnly("valid");
    assertThat(result.winner().outputs())
        .extracting(outputs -> outputs.get(0).shape())
        .containsExactly(List.of(1L, 16L), List.of(4L, 16L));
    assertThat(result.setting().timingBoundary()).contains("CUDA graph launch");
    assertThat(result.warnings()).anyMatch(warning -> warning.contains("8x64"));
  }

  @Test
  void aDataDependentShapeIsTimedWithoutACudaGraph() throws Exception {
    TestModels.nonZero(product.file("m.onnx"));
    TestModels.writeFloats(product.file("x.bin"), 1, 0, 2, 0, 0, 3, 0, 0);

    product
        .run(
            line(
                QUICK
                    + " --loadInputs=x:x.bin --accuracyThreshold=0 --noFingerprints --tuneBuildRoutes=-copy_ppg=[on|off]"))
        .assertExit(0);

    JobResult result = product.result("r.json");
    assertThat(result.winner().outputs().get(0).get(0).shape()).containsExactly(2L, 3L);
    assertThat(result.candidates())
        .extracting(row -> row.latency().cudaGraph())
        .containsExactly(false, false);
  }

  @Test
  void fp16TakesAndGivesHalves() throws Exception {
    product
        .run(
            line(
                QUICK
                    + CLOSE
                    + " --fp16 --inputIOFormats=fp16:chw --outputIOFormats=fp16:chw --builderOptimizationLevel=1 --tuningSearch=fast"))
        .assertExit(0);

    JobResult.Winner winner = product.result("r.json").winner();
    assertThat(winner.outputs().get(0).get(0).type()).isEqualTo(ElementType.FP16);
    assertThat(winner.losses().get("y")).isStrictlyBetween(0.0, 1e-4);
  }

  @Test
  void aStandardPluginGivesItsKnownAnswer() throws Exception {
    PluginModels.efficientNms(product.file("m.onnx"));
    Function<List<TensorFile>, String> named =
        files ->
            files.stream()
                .map(file -> file.name() + ":" + file.path())
                .collect(Collectors.joining(","));

    product
        .run(
            line(
                QUICK + " --accuracyThreshold=0 --tuningSearch=fast",
                "--loadInputs=" + named.apply(PluginModels.efficientNmsInputs(folder)),
                "--loadRefOutputs=" + named.apply(PluginModels.efficientNmsOutputs(folder))))
        .assertExit(0);

    assertThat(product.result("r.json").winner().losses())
        .hasSize(4)
        .allSatisfy((output, loss) -> assertThat(loss).isZero());
  }

  /** Needs nvcc, and TensorRT's headers where it looks, as on CPATH. */
  @ParameterizedTest
  @CsvSource({"--staticPlugins, -DSELF_REGISTERING", "--dynamicPlugins, -USELF_REGISTERING"})
  void aPluginOfOurOwnGivesItsKnownAnswer(String flag, String form) throws Exception {
    Path source = product.file("square.cu");
    try (InputStream text = GpuIT.class.getResourceAsStream("/plugin/square.cu")) {
      Files.copy(text, source);
    }
    String library = product.file("libsquare.so").toString();
    Tools.run(
        "nvcc",
        "--shared",
        "-w",
        "-arch=native",
        "-Xcompiler=-fPIC",
        form,
        "-o",
        library,
        source.toString());
    TestModels.write(
        product.file("m.onnx"),
        GraphProto.newBuilder()
            .addInput(TestModels.value("x", ElementType.FP32, 1, 4))
            .addNode(TestModels.node("Square", "y", "x"))
            .addOutput(TestModels.value("y", ElementType.FP32, 1, 4)));
    TestModels.writeFloats(product.file("x.bin"), 1.5f, -2, 0, 4);
    TestModels.writeFloats(product.file("y.bin"), 2.25f, 4, 0, 16);

    product
        .run(
            line(
                QUICK
                    + " --loadInputs=x:x.bin --loadRefOutputs=y:y.bin --accuracyThreshold=0 --tuningSearch=fast",
                flag + "=" + library))
        .assertExit(0);

    assertThat(product.result("r.json").winner().losses()).containsExactly(Map.entry("y", 0.0));
    assertThat(
            product
                .run("check", "m.plan", "--revalidate", flag + "=" + library)
                .assertExit(0)
                .out())
        .contains("bit for bit");
  }

  @Test
  void everyPrecisionBuildsAndCostsSomeAccuracy() throws Exception {
    product
        .run(
            line(
                QUICK
                    + " --loadInputs=x:x.bin --accuracyAlgorithm=cos --accuracyThreshold=1e-2 --builderOptimizationLevel=1 --tuningSearch=full",
                "--tuneBuildRoutes=-precision:matmul=[keep|fp16|bf16|int8] -precision:pointwise=[keep|fp16]"))
        .assertExit(0);

    List<JobResult.Row> rows = product.result("r.json").candidates();
    assertThat(rows)
        .hasSize(8)
        .allSatisfy(row -> assertThat(row.reason()).as(row.route()).isNull());
    List<Double> losses =
        rows.stream()
            .filter(row -> row.route().endsWith("keep"))
            .map(row -> row.losses().get("y"))
            .toList();
    assertThat(losses.get(1)).as("fp16").isGreaterThan(losses.get(0));
    assertThat(losses.subList(2, 4)).as("bf16 and int8").allMatch(loss -> loss > losses.get(1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"fp16", "keep"})
  void fusedPlacementKeepsEveryConvolutionInInt8(String pointwise) throws Exception {
    PrecisionModels.convolutions(product.file("m.onnx"));

    product
        .run(
            line(
                QUICK
                    + " --accuracyAlgorithm=cos --accuracyThreshold=1e-2 --builderOptimizationLevel=1 --exportLayerInfo=layers.json",
                "--setBuildRoute=-precision:conv=int8 -precision:placement=fused -precision:depthwise=on -precision:merge_projections=on -precision:pointwise="
                    + pointwise))
        .assertExit(0);

    JsonNode layers = new ObjectMapper().readTree(product.file("layers.json").toFile());
    assertThat(layers.get("Layers"))
        .filteredOn(layer -> layer.has("Weights"))
        .hasSizeLessThan(8)
        .anyMatch(layer -> layer.get("Name").asText().contains("depthwise"))
        .allSatisfy(
            layer ->
                assertThat(layer.at("/Inputs/0/Format~1Datatype").asText())
                    .as(layer.toString())
                    .containsIgnoringCase("int8"));
  }

  @Test
  void anOverflowingModelPassesWithItsExceptionsAndItsReceiptRevalidates() throws Exception {
    PrecisionModels.overflowing(product.file("m.onnx"));

    product
        .run(
            line(
                QUICK + CLOSE + " --builderOptimizationLevel=1",
                "--setBuildRoute=-precision:matmul=fp16 -precision:pointwise=fp16 -precision:except="
                    + PrecisionModels.OVERFLOWING_NODES))
        .assertExit(0);

    assertThat(product.run("check", "m.plan", "--revalidate").assertExit(0).out())
        .contains("bit for bit");
  }

  @Test
  void autoFindsTheNodesThatOverflowAndLowersTheRest() throws Exception {
    PrecisionModels.overflowing(product.file("m.onnx"), 4096, 1024);
    // fp16 loses about 3e-6 here. bf16 and int8 do not overflow, but lose over 1e-5.
    String limit = " --accuracyAlgorithm=cos --accuracyThreshold=8e-6";
    product
        .run(
            line(
                QUICK.replace("maxWorkers=2", "maxWorkers=4")
                    + limit
                    + " --builderOptimizationLevel=1"))
        .assertExit(0);
    JobResult result = product.result("r.json");
    PrecisionIT.assertOverflowRepaired(result);
    assertThat(result.winner().changes()).contains("-precision:matmul=fp16");
    assertThat(result.speedup()).isGreaterThan(1);
  }

  @Test
  void aKilledJobGoesOn() throws Exception {
    String[] job =
        line(
            QUICK.replace("0.1", "1") + CLOSE + " --noFingerprints --tuningSearch=full",
            "--tuneBuildRoutes=-kgen:tiling=[0|1|2] -copy_ppg=[on|off]");
    product.start(job).awaitErr("[2/6]").close();
    String before = Files.readString(product.file("c.jsonl"));

    product.run("--continue", "--tuningCacheFile=c.jsonl").assertExit(0);

    assertThat(Files.readString(product.file("c.jsonl"))).startsWith(before);
    assertThat(product.rows("c.jsonl"))
        .extracting(row -> row.get("iter").asInt())
        .containsExactly(0, 1, 2, 3, 4, 5);
    assertThat(Digests.of(product.file("m.plan")))
        .isEqualTo(product.result("r.json").winner().engine());
  }
}
