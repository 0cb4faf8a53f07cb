package dev.routetuner.ops.api;

import static java.util.Objects.requireNonNull;

import dev.routetuner.common.testing.SharedData;
import dev.routetuner.ops.testing.Product;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the job whose log a release keeps. Only schemas/record-release starts it. */
class ReleaseRecorder {
  @Test
  void record(@TempDir Path folder) throws Exception {
    Path release =
        SharedData.projectRoot()
            .resolve("schemas/released")
            .resolve(requireNonNull(System.getProperty("routetuner.recordRelease")));
    Product product = Product.in(folder).withMlp();
    product
        .run(
            Product.line(
                Served.JOB + " --jobId=recorded --loadInputs=x:x.bin --loadRefOutputs=y:y.bin",
                "--tuningSearch=full",
                "--tuneBuildRoutes=-opt_level=[off|all] -threads=[0|1]",
                "--exportResult=" + release.resolve("result.json")))
        .assertExit(0);
    product
        .run("replay", "recorded", "--exportLog=" + release.resolve("job-log.avro"))
        .assertExit(0);
  }
}
