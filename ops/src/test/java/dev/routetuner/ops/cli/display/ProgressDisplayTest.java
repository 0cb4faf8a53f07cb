package dev.routetuner.ops.cli.display;

import static dev.routetuner.testing.TestJobs.opening;
import static dev.routetuner.testing.TestJobs.state;
import static dev.routetuner.testing.TestJobs.timed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.Results;
import dev.routetuner.ops.command.Events;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.testing.TestJobs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProgressDisplayTest {
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final AtomicLong clock = new AtomicLong();

  private String show(int columns) {
    JobState state = state(opening("d", "a", "b", "c"), timed("d", 2), timed("a", 1));
    ProgressDisplay progress = progress(columns, state);
    clock.set(100_000);
    progress.settled(state.trials().get("d"), 1);
    clock.set(140_000);
    progress.settled(state.trials().get("a"), 2);
    progress.status(Results.status(state, null));
    progress.tick();
    return err.toString(UTF_8);
  }

  @Test
  void aTerminalGetsABarWhosePaceLeavesOutTheFirstBuild() {
    assertThat(show(100))
        .isEqualTo(
            "\r\u001b[K[########--------] 2/4  best 1.000 ms (2.000x)  about 1 min 20 s left");
  }

  @Test
  void aProgramHearsOfEachStatusAndOnceASecond(@TempDir Path folder) throws IOException {
    JobState state = state(opening("d", "a", "b", "c"), timed("d", 2), timed("a", 1));
    try (Events events = Events.open(folder.resolve("e"))) {
      PrintStream quiet = new PrintStream(err, true, UTF_8);
      ProgressDisplay progress =
          new ProgressDisplay(new Terminal(quiet, quiet, 0, events), clock::get, state);
      progress.status(Results.status(state, null));
      for (long now : new long[] {500, 1000, 1500}) {
        clock.set(now);
        progress.tick();
      }
    }

    assertThat(Files.readAllLines(folder.resolve("e")))
        .hasSize(3)
        .last()
        .isEqualTo(
            """
            {"event":"progress","jobId":"job","stage":"searching","planned":4,"settled":2,\
            "defaultMs":2.0,"bestMs":1.0,"seconds":1,\
            "message":"[########--------] 2/4  best 1.000 ms (2.000x)  1 s so far"}""");
  }

  @Test
  void aPipeGetsPlainLines() {
    assertThat(show(0).lines())
        .containsExactly(
            "[1/4] 2.000 ms  (default)",
            "[2/4] 1.000 ms  -threads=1",
            "The search has about 1 min 20 s left.");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 120})
  void theSearchOfLoadsIsNamedAndGetsNoEstimate(int columns) {
    JobState state = state(opening("d", "a"), timed("d", 2), timed("a", 1));
    ProgressDisplay progress = progress(columns, state);
    progress.settled(state.trials().get("d"), 1);
    progress.settled(state.trials().get("a"), 2);
    progress.status(Results.status(state, null));
    for (boolean confirms : List.of(false, true)) {
      progress.logged(
          new Fact.MeasurePlanned("m", List.of("a"), List.of(new Load(2, null, true)), confirms));
      clock.addAndGet(60_000);
      progress.tick();
    }

    assertThat(err.toString(UTF_8))
        .containsSubsequence("timing engines under load", "confirming the latency bound")
        .doesNotContain("left");
  }

  @Test
  void aPipeGetsALineForEachPartOfADataSetThatIsRun() {
    assertThat(showDataSet(0).lines().skip(1))
        .containsExactly(
            "The data set has 300 search samples and 100 held-out samples.",
            "The unoptimised model has run 300 search samples.",
            "The unoptimised model has run 100 held-out samples.",
            "[300 search samples] passed  (default)",
            "Final: judging the best engines on the held-out samples, and timing those that pass.",
            "[100 held-out samples] inaccurate  (default): too far off");
  }

  @Test
  void theBarNamesThePartThatIsBeingRun() {
    assertThat(showDataSet(120))
        .containsSubsequence(
            "running the unoptimised model",
            "first build",
            "judging on 300 search samples",
            "held-out samples: 0/1 finalists judged")
        .doesNotContain("[300");
  }

  private String showDataSet(int columns) {
    JobSpec spec = TestJobs.onDataSet(new Search("fast", "", null, 0.01, true), TestJobs.LIMITED);
    Workload workload = TestJobs.workload(spec).withPairs(List.of()).withData(TestJobs.PARTS);
    List<JobEvent> log =
        TestJobs.events(
            "job",
            List.of(new Fact.Requested(spec), TestJobs.accepted(workload, "", "")),
            Stream.of(Part.values())
                .map(part -> new Fact.Referenced(List.of(), null, part, TestJobs.FILE))
                .toList(),
            opening("d").subList(2, 3),
            timed("d", 2),
            List.of(
                judged(Part.SEARCH, 0),
                new Fact.FinalPlanned(List.of("d")),
                judged(Part.HELD_OUT, 0.5)));
    JobState state = new JobState("job");
    ProgressDisplay progress = progress(columns, state);
    for (JobEvent event : log) {
      assertThat(state.apply(event)).isTrue();
      progress.logged(event.fact());
      progress.status(Results.status(state, null));
      progress.tick();
    }
    return err.toString(UTF_8);
  }

  private static Fact judged(Part part, double loss) {
    return new Fact.Judged(part.workId("d"), TestJobs.built("d"), TestJobs.verdictOn(part, loss));
  }

  private ProgressDisplay progress(int columns, JobState state) {
    return new ProgressDisplay(
        new Terminal(System.out, new PrintStream(err, true, UTF_8), columns), clock::get, state);
  }
}
