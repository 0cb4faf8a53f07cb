package dev.routetuner.ops.benchmark;

import static dev.routetuner.testing.OutsidePrograms.PYTHON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.routetuner.testing.SharedData;
import org.junit.jupiter.api.Test;

/** Runs the tests of benchmarks/real, which are in Python. */
class RealBenchmarkTest {

  @Test
  void scoresAndTabulatesRightly() throws Exception {
    assumeTrue(
        new ProcessBuilder(PYTHON, "-c", "import numpy").start().waitFor() == 0,
        "needs a Python with numpy: name one in ROUTETUNER_TEST_PYTHON");
    String tests = SharedData.projectRoot().resolve("benchmarks/real").toString();
    Process python =
        new ProcessBuilder(PYTHON, "-B", "-m", "unittest", "discover", "-s", tests)
            .redirectErrorStream(true)
            .start();
    String said = new String(python.getInputStream().readAllBytes(), UTF_8);
    assertThat(python.waitFor()).as(said).isZero();
  }
}
