package dev.routetuner.ops.tune;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.pool.Pool;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DifferencesTest {
  @Test
  void anotherGpuOrVersionIsNamed() {
    Pool before = Pool.of("tensorrt", "H100", Map.of("tensorrt", "10.6", "driver", "580"));
    Pool now = Pool.of("tensorrt", "H200", Map.of("tensorrt", "10.7", "driver", "580"));

    assertThatThrownBy(() -> Differences.requireSame(before, now))
        .isInstanceOf(BadRequestException.class)
        .hasMessageStartingWith(
            "Cannot continue: the device was H100 and is now H200; the version of tensorrt was 10.6 and is now 10.7. ");
  }
}
