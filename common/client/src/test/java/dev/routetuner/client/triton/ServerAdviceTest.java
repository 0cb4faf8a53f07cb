package dev.routetuner.client.triton;

import static dev.routetuner.client.triton.Deployments.cpu;
import static dev.routetuner.client.triton.Deployments.gpu;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class ServerAdviceTest {
  @Test
  void perfAnalyzerSendsTheTimedLoad() {
    Deployments encoder = gpu().encoder().profile("1x8", "32x256").timed("8x128").load(4, null);
    Deployments frames = cpu().input("a b:0", "frames x 4").output("y", "2");

    assertThat(encoder.advice().perfAnalyzer("bert", "3"))
        .isEqualTo(
            "perf_analyzer -m bert -x 3 -b 8 --shape=ids:128 --shape=mask:128 --input-data=zero --concurrency-range=4:8:4");
    assertThat(frames.profile("5x4", "5x4").timed("5x4").advice().perfAnalyzer("m", "1"))
        .isEqualTo("perf_analyzer -m m -x 1 '--shape=a b:0:5,4' --concurrency-range=1");
  }

  @Test
  void theServerNeedsWhatBuiltTheEngine() {
    assertThat(gpu().advice().needs())
        .isEqualTo("The server needs TensorRT 10.6.0, and this GPU model: NVIDIA H200.");
    assertThat(gpu().portableWithFormats("chw", "chw").advice().needs())
        .contains("version-compatible=true", "an Ampere or later GPU");
  }

  @Test
  void whatTritonCannotDoIsAWarning() {
    assertThat(gpu().input("x", "1 x 4").output("y", "1 x 2").graph("1x4").advice().warnings())
        .isEmpty();
    assertThat(gpu().input("x", "1 x 4").output("y", "").graph("1x4").advice().warnings())
        .satisfiesExactly(
            graphs -> assertThat(graphs).contains("no CUDA graph"),
            scalar -> assertThat(scalar).contains("Give 'y' the shape [1]"));
    assertThat(cpu().advice().warnings()).isEmpty();
    assertThat(cpu().input("x", "t").output("y", "u").profile("1", "8").advice().warnings())
        .anyMatch(warning -> warning.contains("copy them from its error"));
    assertThat(
            cpu().settings(Map.of("spinning", "off", "flush_denormals", "on")).advice().warnings())
        .satisfiesExactly(
            first -> assertThat(first).contains("spinning=off"),
            second -> assertThat(second).contains("flush_denormals=on"));
  }
}
