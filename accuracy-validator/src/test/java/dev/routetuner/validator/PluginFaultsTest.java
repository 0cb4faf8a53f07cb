package dev.routetuner.validator;

import static dev.routetuner.validator.Builds.exact;
import static dev.routetuner.validator.Builds.named;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.routetuner.common.work.Verdict;
import dev.routetuner.common.work.Verdict.Check;
import dev.routetuner.common.work.Verdict.Judgement;
import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.TensorView;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class PluginFaultsTest {
  private Builds builds;

  @BeforeEach
  void makeStore(@TempDir Path folder) throws Exception {
    builds = new Builds(folder);
    // Classes are loaded now, and not within a test's short time-out.
    builds.judge(named("l1:threshold=1"), exact());
  }

  private String errorOf(Fake.Body body) throws Exception {
    builds.validators = Fake.installed(body);
    return error();
  }

  private String error() throws Exception {
    Verdict verdict = builds.judge(named("fake", "l1:threshold=1"), exact());
    assertThat(verdict.judgement()).isEqualTo(Judgement.ERROR);
    assertThat(verdict.checks())
        .extracting(Check::judgement)
        .containsExactly(Judgement.ERROR, Judgement.PASSED);
    return verdict.reason();
  }

  @Test
  void aValidatorWithoutAProperAnswerPassesNothing() throws Exception {
    assertThat(error()).isEqualTo("validator 'fake' is not installed");
    assertThat(errorOf(pair -> null)).isEqualTo("validator 'fake' returned null");
    assertThat(errorOf(pair -> new Answer(true, Double.NaN, "")))
        .isEqualTo("validator 'fake' failed: the score is NaN");
    assertThat(errorOf(pair -> new Answer(true, pair.outputs().get("y").getDouble(2), "")))
        .contains("IndexOutOfBoundsException");
    assertThat(
            errorOf(
                pair -> {
                  pair.references().clear();
                  return Answer.pass();
                }))
        .contains("UnsupportedOperationException");
    assertThat(
            errorOf(
                pair -> {
                  throw new OutOfMemoryError("very\nlong ".repeat(1000));
                }))
        .startsWith("validator 'fake' failed: java.lang.OutOfMemoryError: very long very")
        .hasSize(300);
  }

  @Test
  void anEndlessLoopOverATensorEndsAtTheTimeOut() throws Exception {
    builds.timeOut = Duration.ofMillis(500);
    String reason =
        errorOf(
            pair -> {
              while (pair.outputs().get("y").getDouble(0) > 0) {
                Thread.onSpinWait();
              }
              return Answer.pass();
            });
    assertThat(reason).isEqualTo("validator 'fake' gave no answer in 0.5 s");
    assertThat(builds.validators.stuckCalls()).isZero();
  }

  @Test
  void aValidatorThatCannotBeStoppedCostsOneThreadAndRecovers() throws Exception {
    builds.timeOut = Duration.ofMillis(500);
    Semaphore gate = new Semaphore(0);
    AtomicInteger calls = new AtomicInteger();
    assertThat(
            errorOf(
                pair -> {
                  calls.incrementAndGet();
                  gate.acquireUninterruptibly();
                  return Answer.pass();
                }))
        .contains("gave no answer");
    assertThat(error()).contains("still hangs in an earlier call");
    assertThat(calls).hasValue(1);
    assertThat(builds.validators.stuckCalls()).isEqualTo(1);

    gate.release(2);
    await().until(() -> builds.validators.stuckCalls() == 0);
    assertThat(builds.judge(named("fake"), exact()).judgement()).isEqualTo(Judgement.PASSED);
  }

  @Test
  void everyPairIsJudgedAndViewsEndWithTheJudgement() throws Exception {
    AtomicReference<TensorView> kept = new AtomicReference<>();
    builds.validators =
        Fake.installed(
            pair -> {
              kept.set(pair.inputs().get("x"));
              return new Answer(pair.index() != 1, kept.get().getDouble(pair.index()), "odd");
            });
    Verdict verdict = builds.judge(named("fake"), exact(), exact(), exact());
    assertThat(verdict.reason()).isEqualTo("fake: odd (pair 1)");
    assertThat(verdict.checks().get(0).score()).isEqualTo(9);
    assertThatThrownBy(() -> kept.get().getDouble(0)).isInstanceOf(CancellationException.class);
  }
}
