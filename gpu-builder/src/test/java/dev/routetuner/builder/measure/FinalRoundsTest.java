package dev.routetuner.builder.measure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.work.Task;
import dev.routetuner.testing.TestJobs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FinalRoundsTest {
  private static final Timing TIMING = new Timing(200, 3, 10, true, false);
  private static final Failure CRASH = new Failure(FailureKind.CRASHED, "gone");

  private final List<String> order = new ArrayList<>();
  private long nanos;
  private int workers = 1;
  private int worker;
  private long lost;
  private Double minGain;

  /** What an engine's n-th load gives, counting from 0. */
  private interface Script {
    TimingOutcome load(String id, int n, TimingPlan plan);
  }

  @ParameterizedTest
  @CsvSource({"abc, 1, 24", "abc, 400, 12", "abc, 60000, 8", "a, 1, 3"})
  void theRoundsFitTheBudgetAndTheFirstIsDropped(String ids, long loadMs, int rounds)
      throws Exception {
    Fact.FinalTimed timed = run(ids, loadMs, (id, n, plan) -> latency(n, plan.cudaGraph()));
    assertThat(timed.finalists()).hasSize(ids.length());
    for (Fact.FinalistTimes finalist : timed.finalists()) {
      assertThat(loads(finalist)).isEqualTo(IntStream.rangeClosed(1, rounds).boxed().toList());
    }
  }

  @Test
  void theRoundsMoveThroughTheWorkersAndEachWorkersFirstIsDropped() throws Exception {
    workers = 8;

    Fact.FinalTimed timed = run("ab", 1, (id, n, plan) -> latency(100 * worker + n, true));

    assertThat(loads(timed.finalists().get(0)))
        .containsExactly(
            1, 2, 3, 4, 5, 6, 108, 109, 110, 111, 112, 113, 215, 216, 217, 218, 219, 220, 322, 323,
            324, 325, 326, 327)
        .isEqualTo(loads(timed.finalists().get(1)));
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.95, 0.6})
  void aGainThatOnlyOneWorkerShowsIsNoGain(double ms) throws Exception {
    workers = 4;
    minGain = 0.01;

    List<Fact.FinalistTimes> finalists =
        run(
                "ab",
                1,
                (id, n, plan) -> TestJobs.latency(id.equals("a") ? 1 : worker == 0 ? ms : 1.001))
            .finalists();

    assertThat(Speedup.of(finalists.get(0).loads(), finalists.get(1).loads(), 1).low())
        .isLessThan(1);
  }

  @Test
  void theOrderIsShuffledBySeed() throws Exception {
    run("abc", 1, (id, n, plan) -> latency(n, true));
    List<String> first = List.copyOf(order);
    assertThat(IntStream.range(0, 25).mapToObj(round -> first.get(3 * round)))
        .contains("a", "b", "c");
    order.clear();
    run("abc", 1, (id, n, plan) -> latency(n, true));
    assertThat(order).isEqualTo(first);
  }

  @Test
  void aFailedEntrantIsDroppedAndTheRestStayAligned() throws Exception {
    List<Fact.FinalistTimes> finalists =
        run("abc", 1, (id, n, plan) -> id.equals("b") && n == 4 ? CRASH : latency(n, true))
            .finalists();
    assertThat(finalists.get(1)).isEqualTo(new Fact.FinalistTimes("b", List.of(), CRASH));
    assertThat(loads(finalists.get(0)))
        .hasSize(24)
        .startsWith(1, 2, 3, 6)
        .isEqualTo(loads(finalists.get(2)));
  }

  @Test
  void aRoundThatChangedWorkersIsDroppedAndItsEntrantStays() throws Exception {
    List<Fact.FinalistTimes> finalists =
        run("abc", 1, (id, n, plan) -> retried(id.equals("b") && n == 4, n)).finalists();

    assertThat(finalists)
        .allSatisfy(each -> assertThat(loads(each)).hasSize(24).startsWith(1, 2, 3, 6));
  }

  @Test
  void anEntrantThatKeepsCostingWorkersIsDroppedThoughEachSecondTrySucceeds() throws Exception {
    List<Fact.FinalistTimes> finalists =
        run("abc", 1, (id, n, plan) -> retried(id.equals("b"), n)).finalists();

    assertThat(finalists.get(1).failure())
        .isEqualTo(
            new Failure(FailureKind.CRASHED, "A worker died in 3 of its loads in the final."));
    assertThat(loads(finalists.get(0))).hasSize(24).startsWith(4);
  }

  private Latency retried(boolean died, int n) {
    lost += died ? 1 : 0;
    return latency(n, true);
  }

  @Test
  void aFinalInWhichAllFailEnds() throws Exception {
    assertThat(run("ab", 1, (id, n, plan) -> CRASH).finalists())
        .extracting(Fact.FinalistTimes::failure)
        .containsExactly(CRASH, CRASH);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5})
  void oneEntrantWithoutAGraphTakesItFromAll(int from) throws Exception {
    Fact.FinalTimed timed =
        run("ab", 1, (id, n, plan) -> latency(n, plan.cudaGraph() && (id.equals("a") || n < from)));
    assertThat(timed.finalists())
        .flatMap(Fact.FinalistTimes::loads)
        .hasSize(48)
        .noneMatch(Latency::cudaGraph);
    assertThat(timed.warnings()).singleElement().asString().contains("CUDA graph");
  }

  @ParameterizedTest
  @CsvSource({
    "0.01, 1.0, 12",
    "0.01, 0.995, 12",
    "0.01, 0.99, 24",
    "0.01, 0.97, 24",
    "0.5, 0.8, 12",
    ", 1.0, 24"
  })
  void itEndsHalfWayOnlyIfNoRivalCanReachTheLeastGain(Double least, double ms, int rounds)
      throws Exception {
    minGain = least;

    Fact.FinalTimed timed =
        run(
            "abc",
            1,
            (id, n, plan) -> TestJobs.latency(id.equals("c") ? ms + (n % 2 - 0.5) / 500 : 1));

    assertThat(timed.finalists()).allSatisfy(each -> assertThat(each.loads()).hasSize(rounds));
  }

  @ParameterizedTest
  @CsvSource({"0.8, 0.7, 8", "1.2, 1.1, 8", "0.8, 0.78, 24", "0.8, 0.8, 24"})
  void itEndsEarlyIfOneEngineIsFarAheadOfAllOthers(double b, double c, int rounds)
      throws Exception {
    minGain = 0.01;
    Fact.FinalTimed timed =
        run("abc", 1, (id, n, plan) -> TestJobs.latency(Map.of("a", 1.0, "b", b, "c", c).get(id)));

    assertThat(timed.finalists()).allSatisfy(each -> assertThat(each.loads()).hasSize(rounds));
  }

  private Fact.FinalTimed run(String ids, long loadMs, Script script) throws InterruptedException {
    return new FinalRounds(
            new Task.RunFinal(engines(ids), TIMING, minGain),
            timer(loadMs, script),
            this::changeWorker,
            () -> lost,
            1,
            () -> nanos)
        .run();
  }

  private boolean changeWorker() {
    worker = (worker + 1) % workers;
    return workers > 1;
  }

  private EngineTimer timer(long loadMs, Script script) {
    return (engine, plan) -> {
      int n = Collections.frequency(order, engine.candidateId());
      order.add(engine.candidateId());
      nanos += loadMs * 1_000_000;
      return script.load(engine.candidateId(), n, plan);
    };
  }

  private static List<Task.EngineRef> engines(String ids) {
    Engine engine = new Engine(new Artifact(Artifact.digestOf(""), 0), Map.of(), "", null);
    return ids.chars().mapToObj(id -> new Task.EngineRef(Character.toString(id), engine)).toList();
  }

  private static Latency latency(int n, boolean graph) {
    return new Latency(1, 1, 1, 1, n, graph);
  }

  private static List<Integer> loads(Fact.FinalistTimes finalist) {
    return finalist.loads().stream().map(Latency::iterations).toList();
  }
}
