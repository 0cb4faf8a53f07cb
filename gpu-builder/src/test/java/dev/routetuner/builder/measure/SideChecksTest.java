package dev.routetuner.builder.measure;

import static dev.routetuner.testing.TestJobs.built;
import static dev.routetuner.testing.TestJobs.latency;
import static dev.routetuner.testing.TestJobs.loads;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.work.Task;
import dev.routetuner.files.tensor.TensorFile;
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
  private static final List<Task.EngineRef> ENTRANTS =
      Stream.of("d", "a", "b").map(id -> new Task.EngineRef(id, built(id).engine())).toList();

  private static List<String> checked(double d, double a, double... b) {
    Fact.FinalTimed timed =
        new Fact.FinalTimed(
            List.of(loads("d", d, d, d), loads("a", a, a, a), loads("b", b)), List.of());
    return SideChecks.toCheck(new Task.RunFinal(ENTRANTS, TIMING), timed).stream()
        .map(Task.EngineRef::candidateId)
        .toList();
  }

  @Test
  void aClearLeaderIsTheOnlyOneChecked() {
    assertThat(checked(2, 1.1, 1, 1, 1)).containsExactly("d", "b");
    assertThat(checked(2, 1.1, 1, 1, 1.08)).containsExactly("d", "a", "b");
  }

  @Test
  void otherwiseEveryEngineThatBeatTheDefaultBeyondTheNoiseIsChecked() {
    assertThat(checked(2, 1.004, 1, 1, 1)).containsExactly("d", "a", "b");
    assertThat(checked(2, 1.9, 1, 1, 3)).containsExactly("d", "a");
    assertThat(checked(1, 1.5, 2, 2, 2)).isEmpty();
  }

  @Test
  void oneEnginesFailureDoesNotEndTheOthersChecks() throws InterruptedException {
    Failure crash = new Failure(FailureKind.CRASHED, "gone");
    EngineTimer timer = (engine, plan) -> engine.candidateId().equals("a") ? crash : latency(1);

    assertThat(SideChecks.run(new SideChecks.Way("way", timer, true), ENTRANTS, TIMING).engines())
        .containsExactly(
            loads("d", 1, 1, 1, 1, 1),
            new Fact.FinalistTimes("a", List.of(), crash),
            loads("b", 1, 1, 1, 1, 1));
  }

  @Test
  void theTwoTakeTurnsToGoFirstAndWithoutAGraph() throws InterruptedException {
    StringBuilder order = new StringBuilder();
    EngineTimer timer =
        (engine, plan) -> {
          order.append(plan.cudaGraph() ? "!" : engine.candidateId());
          return latency(engine.candidateId().equals("d") ? 1 : 2);
        };

    Fact.SideCheck check =
        SideChecks.run(new SideChecks.Way("way", timer, false), ENTRANTS.subList(0, 2), TIMING);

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
