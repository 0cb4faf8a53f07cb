package dev.routetuner.builder.service;

import static dev.routetuner.common.testing.TestJobs.built;
import static dev.routetuner.common.testing.TestJobs.latency;
import static dev.routetuner.common.testing.TestJobs.loads;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.common.job.Fact;
import dev.routetuner.common.request.Timing;
import dev.routetuner.common.tensor.ElementType;
import dev.routetuner.common.tensor.TensorFile;
import dev.routetuner.common.work.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SideChecksTest {
  private static final Timing TIMING = new Timing(0, 0, 1, true, false);
  private static final List<Task.Entrant> ENTRANTS =
      Stream.of("d", "a", "b").map(id -> new Task.Entrant(id, built(id).engine())).toList();

  private static List<String> pair(double d, double a, double b) {
    Fact.FinalTimed timed =
        new Fact.FinalTimed(List.of(loads("d", d), loads("a", a), loads("b", b)), List.of());
    return SideChecks.pairOf(new Task.RunFinal(ENTRANTS, TIMING), timed).stream()
        .map(Task.Entrant::candidateId)
        .toList();
  }

  @Test
  void onlyAnEngineThatBeatTheDefaultIsChecked() {
    assertThat(pair(2, 1.5, 1)).containsExactly("d", "b");
    assertThat(pair(1, 1.5, 2)).isEmpty();
  }

  @Test
  void theTwoTakeTurnsToGoFirstAndWithoutAGraph() throws InterruptedException {
    StringBuilder order = new StringBuilder();
    Timekeeper timekeeper =
        (entrant, plan) -> {
          order.append(plan.cudaGraph() ? "!" : entrant.candidateId());
          return latency(entrant.candidateId().equals("d") ? 1 : 2);
        };

    Fact.SideCheck check =
        SideChecks.run(
            new SideChecks.Way("way", timekeeper, false), ENTRANTS.subList(0, 2), TIMING);

    assertThat(order).hasToString("daaddaadda");
    assertThat(check.engines())
        .containsExactly(loads("d", 1, 1, 1, 1, 1), loads("a", 2, 2, 2, 2, 2));
  }

  @ParameterizedTest
  @CsvSource({"0, ''", "2, 12", "3, 123", "11, 12312312312"})
  void anInputIsRepeatedOrCutToAnotherShape(long count, String expected, @TempDir Path folder)
      throws IOException {
    TensorFile input =
        new TensorFile(
            "x", ElementType.UINT8, List.of(3L), Files.writeString(folder.resolve("x"), "123"));

    assertThat(SideChecks.reshape(input, List.of(count), folder.resolve("other")).path())
        .hasContent(expected);
  }
}
