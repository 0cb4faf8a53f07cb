package dev.routetuner.onnx.precision;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.GraphProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rewrites a model with 2 GiB of external weights in a 512 MB heap. It runs only when named. */
class LargeModelBenchmark {
  private static final int WIDTH = 16_384;
  private static final long LAYER_BYTES = (long) WIDTH * WIDTH * Float.BYTES;

  @Test
  void twoGibibytesFitInASmallHeap(@TempDir Path folder) throws Exception {
    GraphProto.Builder graph =
        GraphProto.newBuilder()
            .addInput(TestModels.value("h0", ElementType.FP32, 1, WIDTH))
            .addOutput(TestModels.value("h2", ElementType.FP32, 1, WIDTH));
    byte[] block = TestModels.floats("", TestModels.random(1 << 18, 1)).getRawData().toByteArray();
    try (OutputStream weights = Files.newOutputStream(folder.resolve("weights"))) {
      for (int layer = 0; layer < 2; layer++) {
        graph.addInitializer(
            TestModels.external(
                TestModels.floats("w" + layer, new float[0], WIDTH, WIDTH),
                "weights",
                layer * LAYER_BYTES,
                LAYER_BYTES));
        graph.addNode(TestModels.node("MatMul", "h" + (layer + 1), "h" + layer, "w" + layer));
        for (long done = 0; done < LAYER_BYTES; done += block.length) {
          weights.write(block);
        }
      }
    }
    Path model = TestModels.write(folder.resolve("m.onnx"), graph);
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName(),
                model.toString())
            .redirectErrorStream(true)
            .start();
    System.out.print(new String(child.getInputStream().readAllBytes(), UTF_8));
    assertThat(child.waitFor()).isZero();
  }

  public static void main(String[] args) throws IOException {
    Path model = Path.of(args[0]);
    float[] range = new float[2 * WIDTH];
    Arrays.fill(range, 1);
    Calibration calibration =
        new Calibration(
            Map.of("input_range_0", range, "input_range_1", range),
            Map.of(),
            ComputedWeights.NONE,
            Equalisation.NONE);
    for (Precision precision : List.of(Precision.FP16, Precision.INT8)) {
      Path folder = model.resolveSibling(precision.label());
      long start = System.nanoTime();
      PrecisionChoice choice =
          new PrecisionChoice(
              Map.of(PrecisionClass.MATMUL.knob(), precision.label()), NamedPrecisions.NONE);
      Path rewritten =
          PrecisionRewrite.write(model, choice, Target.CPU, calibration, folder)
              .file()
              .orElseThrow();
      long bytes = ModelSignature.read(rewritten).weights().get(0).minimumBytes();
      System.out.printf(
          "%s: %d MiB of weights in %.1f s, in a heap of %d MiB%n",
          precision.label(),
          bytes >> 20,
          (System.nanoTime() - start) / 1e9,
          Runtime.getRuntime().maxMemory() >> 20);
      assertThat(bytes >> 20).isEqualTo(precision == Precision.FP16 ? 1024 : 512);
      SafeFiles.deleteTree(folder);
    }
  }
}
