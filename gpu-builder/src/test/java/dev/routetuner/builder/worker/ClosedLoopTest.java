package dev.routetuner.builder.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import java.util.List;
import java.util.concurrent.Phaser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ClosedLoopTest {
  private interface Inference {
    double ms() throws BackendException;
  }

  private record Stream(Inference inference, boolean cudaGraph) implements Backend.Stopwatch {
    @Override
    public double[] time(int iterations) throws BackendException {
      return new double[] {inference.ms()};
    }
  }

  @Test
  void theStreamsRunAtOnceAndHaveAGraphOnlyIfAllDo() throws Exception {
    Phaser meeting = new Phaser(2);
    Inference waitsForTheOtherAtFirst =
        () -> {
          if (meeting.getPhase() == 0) {
            meeting.arriveAndAwaitAdvance();
          }
          return 3;
        };

    Latency latency =
        run(new Stream(waitsForTheOtherAtFirst, true), new Stream(waitsForTheOtherAtFirst, false));

    assertThat(latency.iterations()).isGreaterThanOrEqualTo(20);
    assertThat(latency.p99Ms()).isEqualTo(3);
    assertThat(latency.cudaGraph()).isFalse();
  }

  @Test
  void aStreamThatFailsEndsTheOthersAndGivesItsCause() {
    Stream sound = new Stream(() -> 1, false);
    BackendException full = new BackendException(FailureKind.OUT_OF_MEMORY, "no room");
    Inference failing =
        () -> {
          throw full;
        };

    assertThatThrownBy(() -> run(sound, new Stream(failing, false))).isSameAs(full);
    assertThatThrownBy(() -> run(sound, new Stream(() -> Double.NaN, false)))
        .hasMessageContaining("valid time");
  }

  private static Latency run(Backend.Stopwatch... streams) throws Exception {
    return new ClosedLoop(List.of(streams), TimingPlan.of(new Timing(0, 0, 10, true, true)))
        .run(new Load(streams.length, null, false), 1, () -> {});
  }
}
