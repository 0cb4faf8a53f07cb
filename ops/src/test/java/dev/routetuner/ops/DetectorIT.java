package dev.routetuner.ops;

import static dev.routetuner.ops.testing.Product.line;
import static dev.routetuner.testing.OutsidePrograms.PYTHON;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.PartResult;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.testing.SharedData;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A detector that ends in NMS, tuned under the example's mAP. */
class DetectorIT {
  private static final Path ROOT = SharedData.projectRoot();
  private static final int MOST_JOBS = 6;

  @Test
  void int8PassesTheSearchAndLosesOnAFifthOfTheHeldOutPictures(@TempDir Path folder)
      throws Exception {
    assumeTrue(python(folder, "-c", "import numpy, onnx") == 0, "needs numpy and onnx");
    assertThat(python(folder, ROOT + "/ops/src/test/resources/datasets/detector.py")).isZero();
    Product product = Product.in(folder);

    Product.Ended run = tune(product);
    for (int job = 1; job < MOST_JOBS && int8TimedFarBehind(product); job++) {
      run = tune(product);
    }

    JobResult result = product.result("r.json");
    JobResult.Row int8 = result.candidates().get(1);
    assertThat(int8.changes()).isEqualTo("-precision:conv=int8");
    assertThat(int8.search().passed()).isTrue();
    assertThat(int8.heldOut().outcome()).isEqualTo("inaccurate");
    assertThat(int8.heldOut().scores().get(0).score()).isBetween(0.6, 0.88);
    assertThat(result.winner().changes()).isEmpty();
    PartResult heldOut = result.accuracy().heldOut();
    assertThat(heldOut.samples()).isEqualTo(60);
    assertThat(heldOut.scores().get(0).score())
        .isEqualTo(heldOut.scores().get(0).baseline())
        .isGreaterThan(0.9);
    assertThat(run.out()).contains("On 60 held-out samples, map is");
  }

  private static Product.Ended tune(Product product) throws Exception {
    return product
        .run(
            line(
                "--backend=onnxruntime --onnx=detector.onnx --dataSet=pictures --holdOut=glare --metric=map:iou=0.5,keep=0.95 --tuneBuildRoutes=-precision:conv=[keep|int8] --duration=0 --saveEngine=tuned.onnx --exportResult=r.json",
                "--metricCommand=map=%s %s/examples/metrics/mean_ap.py".formatted(PYTHON, ROOT)))
        .assertExit(0);
  }

  /** On a busy host its one timing can be so slow that it gets no place in the final. */
  private static boolean int8TimedFarBehind(Product product) throws Exception {
    Double speedup = product.result("r.json").candidates().get(1).searchSpeedup();
    return speedup != null && speedup < 1 / 1.3;
  }

  private static int python(Path folder, String... args) throws Exception {
    ProcessBuilder builder = new ProcessBuilder(line(PYTHON, args)).directory(folder.toFile());
    return builder
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve("python.log").toFile())
        .start()
        .waitFor();
  }
}
