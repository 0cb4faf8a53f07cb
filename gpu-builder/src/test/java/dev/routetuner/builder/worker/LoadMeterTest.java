package dev.routetuner.builder.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.work.Task;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoadMeterTest {
  private static final int ROWS = 8;
  private static final long IDLE = Long.MAX_VALUE;

  private long nanos = -5_000_000;

  @ParameterizedTest
  @CsvSource({"2", "7 7 7 7", "3 5 7", "0.1 40", "9 9.1 9.2 9.3 9.4 9.5 9.6 9.7"})
  void theThroughputIsTheSumOfTheStreamsPacesHoweverTheyLineUp(String paces) {
    double[] ms = Arrays.stream(paces.split(" ")).mapToDouble(Double::parseDouble).toArray();

    Latency latency = run(TimingPlan.of(timing(10, 0.02, 1)), ms);

    assertThat(latency.throughput().samplesPerSecond())
        .isCloseTo(Arrays.stream(ms).map(each -> 1000 * ROWS / each).sum(), withinPercentage(1e-6));
  }

  @Test
  void theIterationsAreThoseOfAllStreamsAfterTheWarmUp() {
    Latency latency = run(TimingPlan.of(timing(90, 0, 2000)), 1, 9);

    assertThat(latency.iterations()).isEqualTo(2000);
    assertThat(latency.warmUpIterations()).isBetween(99, 100);
    assertThat(latency.medianMs()).isEqualTo(1);
    assertThat(latency.p99Ms()).isEqualTo(9);
  }

  @Test
  void aStreamThatFallsBehindStillGetsItsInferences() {
    assertThat(run(TimingPlan.of(timing(0, 0, 10)), 1, 50).iterations()).isBetween(509, 511);
  }

  @ParameterizedTest
  @CsvSource({"1, 299, 301", "20, 20, 20", "1000, 2, 3"})
  void aFinalsLoadIsSteadyButBrief(double ms, int fewest, int most) {
    Task.EngineRef loaded = new Task.EngineRef("c0", null, new Load(2, null, true));

    Latency latency = run(TimingPlan.brief(timing(200, 3, 10), List.of(loaded)), ms, ms);

    assertThat(latency.iterations()).isBetween(fewest, most);
  }

  private static Timing timing(double warmUpMs, double seconds, int iterations) {
    return new Timing(warmUpMs, seconds, iterations, false, true);
  }

  /** Each stream finishes an inference every so many milliseconds, until it is told to stop. */
  private Latency run(TimingPlan plan, double... ms) {
    LoadMeter meter = new LoadMeter(plan, ms.length, () -> nanos);
    long[] due = Arrays.stream(ms).mapToLong(each -> nanos + Math.round(each * 1e6)).toArray();
    while (Arrays.stream(due).anyMatch(each -> each != IDLE)) {
      int next = IntStream.range(0, ms.length).boxed().min(Comparator.comparing(i -> due[i])).get();
      nanos = due[next];
      due[next] = meter.finished(next, ms[next]) ? nanos + Math.round(ms[next] * 1e6) : IDLE;
    }
    return meter.result(new Load(ms.length, null, true), ROWS, false);
  }
}
