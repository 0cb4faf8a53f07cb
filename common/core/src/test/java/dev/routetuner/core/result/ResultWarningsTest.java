package dev.routetuner.core.result;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.testing.TestJobs;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResultWarningsTest {
  /** For a model whose output "score" has one element, and "boxes" four. */
  private static List<String> cautions(String algorithm, Double threshold, String... judged) {
    List<Accuracy.ValidatorChoice> validators =
        Stream.of(judged)
            .map(output -> new Accuracy.ValidatorChoice("l1", Map.of("output", output)))
            .toList();
    return cautions(algorithm, threshold, validators, "score");
  }

  private static List<String> cautions(
      String algorithm, Double threshold, List<Accuracy.ValidatorChoice> validators, String first) {
    List<Tensor> outputs =
        List.of(
            new Tensor(first, ElementType.FP32, List.of(1L, 1L), TestJobs.FILE),
            new Tensor("boxes", ElementType.FP32, List.of(1L, 4L), TestJobs.FILE));
    Built built = new Built(TestJobs.built("d").engine(), List.of(outputs), 1);
    return Results.of(
            TestJobs.state(
                TestJobs.opening(new Accuracy(algorithm, threshold, 0, 0, false, validators), "d"),
                List.of(new Fact.Judged("d", built, TestJobs.PASSED))))
        .warnings();
  }

  @Test
  void aCosineLimitOnASingleNumberIsWarnedOf() {
    assertThat(cautions("cos", 1e-3))
        .singleElement()
        .asString()
        .contains("'score'")
        .doesNotContain("boxes");
    assertThat(cautions("rel", 1e-3)).isEmpty();
  }

  @Test
  void soIsAnOutputThatNoValidatorNames() {
    assertThat(cautions("l0", null, "score"))
        .singleElement()
        .asString()
        .contains("only these outputs: score.");
    assertThat(cautions("l0", null, "score", "boxes")).isEmpty();
    assertThat(cautions("l0", 0.1, "score")).isEmpty();
  }

  @Test
  void theClientsWarningsReachTheResultEvenOfARejectedJob() {
    Fact request =
        new Fact.Requested(TestJobs.spec(new Search("fast", "", null, 0.01, true), "assumed"));

    assertThat(warnings(List.of(request), TestJobs.opening("d"))).contains("assumed");
    assertThat(warnings(List.of(request, new Fact.Rejected("no")))).containsExactly("assumed");
  }

  @Test
  void ofTheBuildsWarningsOnlyTheWinnersDo() {
    List<Fact> builds =
        Stream.of("d", "a", "b")
            .<Fact>map(
                id ->
                    new Fact.Judged(
                        id,
                        new Built(
                            TestJobs.built(id).engine(), List.of(), 1, null, List.of("of " + id)),
                        TestJobs.PASSED))
            .toList();

    assertThat(
            warnings(
                TestJobs.opening("d", "a", "b"),
                builds,
                TestJobs.timed("d", 2),
                TestJobs.timed("a", 1),
                TestJobs.timed("b", 3)))
        .containsExactly("of a");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "output | output boxes | false",
        "output | output * | false",
        "output | * | false",
        "a,b | a%2Cb 'boxes' | false",
        "output | output | true",
        "score | score | true"
      })
  void perOutputNamesItsOutputsByItsKeys(String first, String keys, boolean leavesOut) {
    Map<String, String> limits =
        Stream.of(keys.split(" ", -1)).collect(toMap(key -> key, key -> "lInf:0.05"));

    assertThat(
            cautions(
                "l0", null, List.of(new Accuracy.ValidatorChoice("per-output", limits)), first))
        .hasSize(leavesOut ? 1 : 0)
        .allMatch(warning -> warning.contains("only these outputs: " + first + "."));
  }

  @ParameterizedTest
  @CsvSource({"0.9, 0.2, 1", "0.9, 0.001, 0", "0.995, 0.05, 0"})
  void aFinalistWhoseLeadWasLostInNoiseIsNamed(double ms, double noise, int count) {
    double slow = ms * (1 + noise);
    double fast = ms / (1 + noise);

    assertThat(
            warnings(
                twoRoutesUnderTheLatestRules(),
                TestJobs.timed("d", 1),
                TestJobs.timed("a", ms),
                TestJobs.finale(
                    TestJobs.loads("d", 1, 1, 1, 1), TestJobs.loads("a", slow, fast, slow, fast))))
        .hasSize(count)
        .allMatch(warning -> warning.contains("too noisy to tell whether '-threads=1' is faster"));
  }

  @Test
  void aFinalThatContradictsTheSearchIsPointedOut() {
    assertThat(
            warnings(
                twoRoutesUnderTheLatestRules(),
                TestJobs.timed("d", 2),
                TestJobs.timed("a", 1),
                TestJobs.finale(TestJobs.loads("d", 1.1, 1.1, 1.1), TestJobs.loads("a", 1, 1, 1))))
        .singleElement()
        .asString()
        .contains("timed the winner at 2.00x where the final found 1.10x");
  }

  @ParameterizedTest
  @CsvSource({
    "d,The default route was dropped from the final (crashed: SIGSEGV)",
    "a,The finalist '-threads=1' was dropped from the final (crashed: SIGSEGV)"
  })
  void aDroppedFinalistIsNamedWithTheCause(String dropped, String warning) {
    Fact.FinalistTimes[] finalists =
        Stream.of("d", "a")
            .map(
                id ->
                    id.equals(dropped)
                        ? new Fact.FinalistTimes(id, List.of(), TestJobs.CRASH)
                        : TestJobs.loads(id, 1, 1, 1))
            .toArray(Fact.FinalistTimes[]::new);

    assertThat(
            warnings(
                TestJobs.opening("d", "a"),
                TestJobs.timed("d", 2),
                TestJobs.timed("a", 1),
                TestJobs.finale(finalists)))
        .singleElement()
        .asString()
        .startsWith(warning);
  }

  @Test
  void aJobThatStoppedWithoutAnEngineIsNotTakenForOneThatFoundNone() {
    List<Fact> opening = TestJobs.opening("d", "a");
    List<Fact> cancel = List.of(new Fact.Cancelled(""));
    List<Fact> crash = List.of(new Fact.Judged("d", TestJobs.CRASH, null));

    assertThat(
            List.of(
                warnings(opening),
                warnings(opening, cancel),
                warnings(opening.subList(0, 1), cancel)))
        .allSatisfy(
            each ->
                assertThat(each)
                    .singleElement()
                    .asString()
                    .startsWith("The search did not finish: no route has an outcome."));
    assertThat(warnings(opening, crash, cancel))
        .singleElement()
        .asString()
        .contains("1 of 2 planned routes");
    assertThat(warnings(TestJobs.opening("d"), crash, List.of(new Fact.Finished(null)))).isEmpty();
    assertThat(warnings(opening, TestJobs.timed("d", 1), cancel)).isEmpty();
    assertThat(Results.status(TestJobs.state(opening), null).verdict()).isNull();
  }

  @ParameterizedTest
  @CsvSource({"'',1", "-mha_fusion:v2:causal_mask=[on|off],0"})
  void aWinnerWithAPromiseThatTheUserDidNotMakeIsWarnedOf(String expression, int count) {
    String route = "-mha_fusion:v2:causal_mask=on";
    JobSpec spec = TestJobs.spec(new Search("auto", expression, null, 0.01, true));
    List<Fact> opening =
        List.of(
            new Fact.Requested(spec),
            TestJobs.opening("d").get(1),
            new Fact.Planned(0, List.of(new Candidate("a", 0, route, route)), true));

    assertThat(warnings(opening, TestJobs.timed("a", 1)))
        .hasSize(count)
        .allMatch(warning -> warning.contains("other inputs: -mha_fusion:v2:causal_mask."));
  }

  private static List<Fact> twoRoutesUnderTheLatestRules() {
    return TestJobs.opening("d", "a").stream()
        .map(
            fact ->
                fact instanceof Fact.Accepted old
                    ? TestJobs.accepted(old.workload(), old.oracle(), old.timedInput())
                    : fact)
        .toList();
  }

  @SafeVarargs
  private static List<String> warnings(List<? extends Fact>... log) {
    return Results.of(TestJobs.state(log)).warnings();
  }
}
