package dev.routetuner.expander.workload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.common.tensor.ElementType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CalibrationCheckTest {
  private RequestFixture request;

  @BeforeEach
  void start(@TempDir Path folder) throws IOException {
    request = new RequestFixture(folder);
    request.expression = "-precision:matmul=[keep|int8]";
    request.timed = RequestFixture.batch(1);
    request.pairs = List.of(request.pair(1, true));
  }

  @Test
  void onePairWarnsOnlyWhereInt8IsSearched() throws IOException {
    assertThat(request.resolve().warnings()).anyMatch(warning -> warning.contains("optimistic"));
    request.expression = "-precision:matmul=[keep|fp16]";
    assertThat(request.resolve().warnings()).noneMatch(warning -> warning.contains("int8"));
  }

  @Test
  void everySecondPairIsKeptOutOfCalibration() throws IOException {
    request.pairs = List.of(request.pair(1, true), request.pair(2, true), request.pair(3, true));
    Resolution resolution = request.resolve();

    assertThat(resolution.workload().calibrationSamples())
        .extracting(sample -> sample.get(0).shape().get(0))
        .containsExactly(1L, 3L);
    assertThat(resolution.warnings()).noneMatch(warning -> warning.contains("int8"));
  }

  @Test
  void samplesOfTheirOwnReplaceThePairsAndAreChecked() throws IOException {
    request.calibration = List.of(request.pair(5, false).inputs());
    assertThat(request.resolve().workload().calibrationSamples()).isEqualTo(request.calibration);

    request.calibration = List.of(List.of(request.zeros("x", ElementType.FP32, 1, 63)));
    request.assertRefused("calibration sample 0", "1x63");
    request.calibration = List.of(List.of());
    request.assertRefused("lacks the input 'x'");
  }
}
