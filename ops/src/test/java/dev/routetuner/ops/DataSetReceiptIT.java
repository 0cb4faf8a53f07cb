package dev.routetuner.ops;

import static dev.routetuner.ops.testing.DataSets.stack;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.ops.testing.DataSets;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One job with a data set, a metric and no pair, whose engine is then checked in this process. */
class DataSetReceiptIT {
  @TempDir static Path folder;
  private static Product product;
  private static String metric;

  @BeforeAll
  static void tune() throws Exception {
    product = Product.in(Files.createDirectory(folder.resolve("tuned")));
    TestModels.mlp(product.file("m.onnx"));
    stack(product.file("job.npz"), Map.of("x", TestModels.random(16 * 64, 1)), 16);
    Path program = Files.writeString(folder.resolve("score.sh"), DataSets.PERFECT_SCORE);
    metric = "--metricCommand=mine=sh " + program;
    product
        .run(
            Product.line(
                "--backend=onnxruntime --duration=0 --warmUp=0 --onnx=m.onnx --saveEngine=m.plan"
                    + " --tuneBuildRoutes=-threads=[1] --dataSet=job.npz --exportResult=r.json"
                    + " --accuracyAlgorithm=cos --accuracyThreshold=1e-4"
                    + " --metric=mine:token=hunter2,keep=0.5",
                metric))
        .assertExit(0);
  }

  @Test
  void theReceiptRecordsTheDataSetTheMetricAndTheHeldOutVerdictButNoSecret() throws IOException {
    JsonNode receipt = json(product.file("m.plan.receipt.json"));

    assertThat(receipt.toString()).doesNotContain("hunter2");
    assertThat(receipt.at("/dataSet/samples/path").asText())
        .isEqualTo(product.file("job.npz").toString());
    assertThat(receipt.at("/accuracy/metrics/0/keep").asDouble()).isEqualTo(0.5);
    assertThat(receipt.at("/dataSet/heldOut/samples").asInt()).isEqualTo(4);
    assertThat(receipt.at("/dataSet/heldOut"))
        .isEqualTo(json(product.file("r.json")).at("/accuracy/heldOut"));
  }

  @Test
  void aChangedDataSetAndAChangedMetricAreEachNamed() throws IOException {
    Path copy = Files.createDirectory(folder.resolve("copy"));
    for (String name : List.of("m.plan", "m.plan.receipt.json")) {
      Files.copy(product.file(name), copy.resolve(name));
    }
    stack(copy.resolve("job.npz"), Map.of("x", TestModels.random(16 * 64, 2)), 16);

    assertThat(
            ReceiptIT.run(product, "check", copy.resolve("m.plan").toString(), metric + " -v")
                .assertExit(1)
                .out())
        .contains(copy.resolve("job.npz") + " has changed", "The metric 'mine' has changed")
        .contains("--startFrom=" + copy.resolve("m.plan.receipt.json"))
        .contains("not shown   As the job found: On 4 held-out samples");
  }

  @Test
  void theJobsFourHeldOutSamplesPassAgainButAreTooFewForStrict() throws IOException {
    JsonNode result = revalidate(2, "--strict");

    assertThat(result.get("verdict").asText()).isEqualTo("incomplete");
    assertThat(result.findValuesAsText("kind")).contains("not shown").doesNotContain("not checked");
    assertThat(result.at("/revalidated/samples").asInt()).isEqualTo(4);
    assertThat(result.at("/revalidated/losses")).isEqualTo(result.at("/recordedHeldOut/losses"));
  }

  @Test
  void withoutTheJobsDataFolderItAsksForSamples() throws IOException {
    assertThat(revalidate(2, "--dataDir=" + folder.resolve("empty")).toString())
        .contains("\"verdict\":\"needed\"", "--dataSet=PATH");
  }

  @Test
  void enoughNewSamplesShowTheLimitsOnAMachineThatNeverSawTheJob() throws IOException {
    Path fresh = stack(folder.resolve("fresh.npz"), Map.of("x", TestModels.random(80 * 64, 3)), 80);

    JsonNode result =
        revalidate(0, "--strict", "--dataSet=" + fresh, "--dataDir=" + folder.resolve("other"));

    assertThat(result.get("verdict").asText()).isEqualTo("fits");
    assertThat(result.at("/revalidated/samples").asInt()).isEqualTo(80);
    assertThat(result.at("/revalidated/shown").asBoolean()).isTrue();
    assertThat(result.get("timeMs").asDouble()).isPositive();
  }

  @Test
  void newSamplesWhoseReferencesTheEngineMissesCallForRetuning() throws IOException {
    Map<String, float[]> arrays =
        Map.of("x", TestModels.random(8 * 64, 4), "y", TestModels.random(8 * 16, 5));

    JsonNode result = revalidate(1, "--dataSet=" + stack(folder.resolve("odd.npz"), arrays, 8));

    assertThat(result.get("verdict").asText()).isEqualTo("retune");
    assertThat(result.at("/revalidated/outcome").asText()).isEqualTo("inaccurate");
  }

  @Test
  void samplesThatChoseTheEngineShowNoLimitEvenAmongEnoughNewOnes() throws IOException {
    Path grown = stack(folder.resolve("grown.npz"), Map.of("x", TestModels.random(96 * 64, 1)), 96);

    JsonNode result = revalidate(2, "--strict", "--dataSet=" + grown);

    assertThat(result.get("message").asText()).contains("12 of these 96 samples");
    assertThat(result.at("/revalidated/shown").asBoolean()).isFalse();
  }

  private static JsonNode revalidate(int exitCode, String... more) throws IOException {
    Path file = folder.resolve("check.json");
    Files.deleteIfExists(file);
    List<String> flags =
        new ArrayList<>(
            List.of(
                product.file("m.plan").toString(),
                "--revalidate",
                "--loads=1",
                "--exportResult=" + file,
                metric,
                "--metricSecret=mine:token=hunter2"));
    flags.addAll(List.of(more));
    ReceiptIT.run(product, "check", flags.toArray(String[]::new)).assertExit(exitCode);
    JsonNode result = json(file);
    assertThat(result.get("exitCode").asInt()).isEqualTo(exitCode);
    return result;
  }

  private static JsonNode json(Path file) throws IOException {
    return new ObjectMapper().readTree(file.toFile());
  }
}
