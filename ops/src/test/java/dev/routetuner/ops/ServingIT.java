package dev.routetuner.ops;

import static dev.routetuner.ops.testing.Product.line;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.testing.TestModels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A job for a mix of shapes under load, on the real ONNX Runtime. */
class ServingIT {
  @Test
  void aMixIsValidatedTimedUnderLoadAndReplayed(@TempDir Path folder) throws Exception {
    Product product = Product.in(folder);
    TestModels.dynamicMlp(product.file("m.onnx"));
    Files.writeString(product.file("traffic.csv"), "batch,weight\n2,3\n16,1\n");
    String serving =
        " --traffic=traffic.csv --rankBy=throughput --infStreams=2 --maxComputeLatency=60000";
    product
        .run(
            line(
                TuneIT.MLP
                    + serving
                    + " --jobId=job --tuningSearch=fast --accuracyAlgorithm=lInf --accuracyThreshold=1e-4"))
        .assertExit(0);

    JobResult result = product.result("r.json");
    ServingResult served = result.serving();
    assertThat(result.winner().outputs())
        .extracting(outputs -> outputs.get(0).shape().get(0))
        .containsExactlyInAnyOrder(2L, 16L);
    assertThat(served.profiles().get(0).ranges().get(0).min()).isEqualTo(List.of(1L, 64L));
    assertThat(served.shapes())
        .extracting(ServingResult.ShapeResult::weight)
        .containsExactlyInAnyOrder(0.75, 0.25);
    assertThat(served.shapes()).allMatch(shape -> shape.timeMs() > 0);
    assertThat(served.streams()).isEqualTo(2);
    assertThat(served.samplesPerSecond()).isPositive();
    assertThat(served.confirmedOn()).isGreaterThanOrEqualTo(2000);

    product.run(line("replay job --exportResult=again.json")).assertExit(0);
    assertThat(product.result("again.json")).isEqualTo(result);
  }
}
