package dev.routetuner.ops;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.testing.TestModels;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The receipt of an engine that was tuned for its traffic on two concurrent calls. */
class ServedReceiptIT {
  private static final ObjectMapper JSON = new ObjectMapper();

  @TempDir Path folder;

  @Test
  void isCheckedOnItsMixUnderItsLoadAndBoundWithoutTheJobsDataFolder() throws Exception {
    Product product = Product.in(folder);
    TestModels.dynamicMlp(product.file("m.onnx"));
    TestModels.writeFloats(product.file("x.bin"), TestModels.random(2 * 64, 7));
    Files.writeString(product.file("t.csv"), "x,weight\n1x64,3\n5x64,1\n");
    product
        .run(
            Product.line(
                "--backend=onnxruntime --duration=0 --warmUp=0 --onnx=m.onnx --saveEngine=m.plan"
                    + " --setBuildRoute=-threads=1 --accuracyThreshold=0"
                    + " --loadInputs=x:x.bin --traffic=t.csv --infStreams=2"
                    + " --maxComputeLatency=60000"))
        .assertExit(0);

    Path file = product.file("m.plan.receipt.json");
    ObjectNode receipt = (ObjectNode) JSON.readTree(file.toFile());
    assertThat(receipt.at("/timing/load/streams").asInt()).isEqualTo(2);
    assertThat(receipt.at("/timing/mix").findValuesAsText("origin"))
        .containsExactly("RESIZED", "RESIZED");
    assertThat(receipt.at("/build/profiles/0/ranges/0/max")).hasToString("[5,64]");
    assertThat(check(product).assertExit(0).out())
        .contains("passes again", "bit for bit", "mix of 2 shapes with 2 at once", "within the")
        .doesNotContain("not at hand");

    receipt.withObjectProperty("serving").put("maxComputeLatencyMs", 1e-9);
    Files.writeString(file, receipt.toString());
    assertThat(check(product).assertExit(1).out()).contains("beyond the bound");
    JsonNode result = JSON.readTree(product.file("check.json").toFile());
    assertThat(result.get("p99Ms").asDouble()).isPositive();
  }

  private static Product.Ended check(Product product) {
    return ReceiptIT.run(
        product,
        "check",
        product.file("m.plan").toString(),
        "--revalidate",
        "--strict",
        "--loads=1",
        "--dataDir=" + product.file("new"),
        "--exportResult=" + product.file("check.json"));
  }
}
