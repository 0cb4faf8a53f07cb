package dev.routetuner.ops.benchmark;

import dev.routetuner.ops.testing.Tools;
import org.junit.jupiter.api.Test;

/** Runs the tests of benchmarks/serving, which are in Python. */
class ServingBenchmarkTest {

  @Test
  void drawsAndTabulatesRightly() throws Exception {
    Tools.run("python3", "-B", "benchmarks/serving/test_serving.py");
  }
}
