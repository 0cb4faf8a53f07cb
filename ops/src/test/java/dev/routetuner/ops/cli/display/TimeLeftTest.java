package dev.routetuner.ops.cli.display;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.testing.TestJobs;
import java.util.List;
import org.junit.jupiter.api.Test;

class TimeLeftTest {
  private final TimeLeft left = new TimeLeft();

  /** A job of four routes, accepted a millisecond after the epoch, that expects more. */
  private static JobState job(Integer limit, int ahead) {
    return job("fast", limit, ahead);
  }

  private static JobState job(String mode, Integer limit, int ahead) {
    List<Fact> opening = TestJobs.opening("d", "a", "b", "c");
    List<Candidate> routes = ((Fact.Planned) opening.get(2)).candidates();
    return TestJobs.state(
        List.of(
            new Fact.Requested(TestJobs.spec(new Search(mode, "", limit, 0.01, true))),
            opening.get(1),
            new Fact.Planned(0, routes, true, false, 0, ahead)));
  }

  @Test
  void theRoutesThatAreNotPlannedYetCountAndTheLimitCaps() {
    left.settled(1, 100_000);
    left.settled(2, 110_000);

    assertThat(left.words(job(null, 0), 110_000)).contains("about 20 s left");
    assertThat(left.words(job(null, 3), 110_000)).contains("about 50 s left");
    assertThat(left.words(job(140, 3), 110_000)).contains("about 30 s left");
  }

  @Test
  void thePaceOfDeepGivesOnlyABound() {
    left.settled(1, 100_000);
    left.settled(2, 110_000);

    assertThat(left.words(job("deep", null, 0), 110_000)).contains("at least 20 s left");
    assertThat(left.words(job("deep", 160, 0), 110_000)).contains("at most 50 s left");
  }

  @Test
  void aSlowBuildIsNotSaidToBeAboutToEnd() {
    left.settled(1, 0);
    left.settled(2, 1000);

    assertThat(left.words(job(null, 0), 101_000)).contains("about 50 s left");
  }

  @Test
  void withoutAPaceOnlyALimitTellsAndOnlyAfterTheFirstBuild() {
    assertThat(left.words(job(60, 0), 10_000)).isEmpty();
    left.settled(1, 10_000);

    assertThat(left.words(job(60, 0), 10_000)).contains("at most 50 s left");
    assertThat(left.words(job(null, 0), 10_000)).isEmpty();
  }
}
