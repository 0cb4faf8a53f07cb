package dev.routetuner.ops;

import static dev.routetuner.testing.OutsidePrograms.PYTHON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.routetuner.testing.SharedData;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the tests of the Python package, which are in python/tests. */
class PythonPackageIT {
  @TempDir Path folder;

  @Test
  void passesItsTests() throws Exception {
    assumeTrue(
        new ProcessBuilder(PYTHON, "-c", "import onnx, onnxruntime, pytest").start().waitFor() == 0,
        "needs a Python with onnx, onnxruntime and pytest: name one in ROUTETUNER_TEST_PYTHON");
    ProcessBuilder pytest =
        new ProcessBuilder(PYTHON, "-m", "pytest", "-q", "--basetemp=" + folder.resolve("pytest"))
            .directory(SharedData.projectRoot().toFile())
            .redirectErrorStream(true);
    pytest.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = pytest.start();
    String said = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(said).isZero();
  }
}
