package dev.routetuner.ops.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.trial.Latency;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MixRevalidationTest {
  @Test
  void theBoundHoldsAtTheSlowestShapeHoweverRareThatIs() {
    Latency mix = Latency.ofMix(List.of(shape(0.99), shape(0.01)), List.of(timed(1), timed(6)));

    assertThat(MixRevalidation.judge(mix, 6).kind()).isEqualTo(Finding.Kind.OK);
    assertThat(MixRevalidation.judge(mix, 5))
        .isEqualTo(
            Finding.Kind.RETUNE.because(
                "The p99 of 2000 fresh inferences is 6.000 ms without queueing, beyond the bound of 5.000 ms."));
  }

  @Test
  void aThroughputIsComparedByTheTimeForEachSample() {
    List<Latency> loads = List.of(timed(1).under(new Load(4, 8, true), 8, 4000));

    assertThat(Retiming.compare(0.25, loads, 0.1).kind()).isEqualTo(Finding.Kind.OK);
    Finding slower = Retiming.compare(0.2, loads, 0.1);
    assertThat(slower.kind()).isEqualTo(Finding.Kind.RETUNE);
    assertThat(slower.text()).contains("4000.0 samples/s, at a batch of 8 with 4 at once", "1.25");
  }

  private static TimedShape shape(double weight) {
    return new TimedShape(List.of(), weight, 1, false, Map.of(), Map.of());
  }

  private static Latency timed(double ms) {
    return new Latency(ms, ms, ms, 1, 2000, false);
  }
}
