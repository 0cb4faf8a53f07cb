package dev.routetuner.client.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.text.ServingText;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.result.ServingResult.LoadResult;
import dev.routetuner.core.result.ServingResult.ShapeResult;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ServingReportTest {
  private static final List<Profile> PROFILES = List.of(profile(1, 1, 4), profile(5, 8, 32));
  private static final List<LoadResult> LOADS =
      List.of(
          new LoadResult("c1", 1, null, 1000, 1, true, false),
          new LoadResult("c0", 2, null, 900, 2, true, true),
          new LoadResult("c1", 4, null, 2500, 2.5, true, true),
          new LoadResult("c1", 8, null, 3000, 40, false, false));
  private static final ServingResult SERVING =
      new ServingResult(
          "latency",
          PROFILES,
          List.of(
              new ShapeResult(
                  shapes(1), 0.75, 0, true, 0.5, 1.0, new Speedup(2, 1.9, 2.1, 0.95, 8)),
              new ShapeResult(shapes(8), 0.25, 1, false, 2.5, 5.0, null)),
          4,
          null,
          List.of(),
          2500.0,
          900.0,
          2.6,
          3.0,
          2000,
          null,
          LOADS);

  private static Map<String, List<Long>> shapes(long batch) {
    return Map.of(Logs.MARKUP, List.of(batch, 16L), "mask", List.of(batch, 16L), "k", List.of(1L));
  }

  private static Profile profile(long min, long opt, long max) {
    return new Profile(
        Stream.of(Logs.MARKUP, "mask")
            .map(
                input ->
                    new Profile.ShapeRange(
                        input, List.of(min, 16L), List.of(opt, 16L), List.of(max, 16L)))
            .toList());
  }

  private static JobResult result() {
    JobResult plain =
        Logs.result(
            Logs.of(List.of(new Logs.Tried("", 2.0, 0), new Logs.Tried("-threads=1", 1.0, 0))));
    return new JobResult(
        plain.formatVersion(),
        plain.jobId(),
        plain.stage(),
        plain.message(),
        plain.verdict(),
        plain.speedup(),
        plain.interval(),
        plain.precisionGain(),
        plain.winner(),
        plain.defaultMs(),
        plain.accuracy(),
        plain.setting(),
        plain.warnings(),
        plain.finalists(),
        plain.sideChecks(),
        plain.candidates(),
        SERVING);
  }

  @Test
  void theTerminalGivesEachShapeItsGainAndItsProfile() {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ResultTable.print(result(), new PrintStream(out, true, UTF_8));

    assertThat(out.toString(UTF_8))
        .containsSubsequence(
            "shape of " + Logs.MARKUP + " (+1 alike)\n",
            "   75.0%  0.500 ms  1.000 ms    2.000x  1.900 to 2.100        0  1x16  [CUDA graph]\n",
            "   25.0%  2.500 ms  5.000 ms         -               -        1  8x16\n",
            "      0     75.0%  1x16  1x16  4x16\n",
            "      1     25.0%  5x16  8x16  32x16\n",
            "Throughput: 2,500 samples/s with 4 ",
            "; the default route gives 900.\n",
            "is 2.600 ms at the slowest shape, within 3.000 ms on 2000 fresh inferences.",
            "leaves out the time in a server's queue");
    assertThat(ServingText.label(PROFILES)).isEqualTo("  [2 profiles: opt 1x16, 8x16]");
  }

  @Test
  void theTablesKeepAnInputsNameAsText() {
    assertThat(TrafficTables.of(new ServingText(result(), SERVING)).toString())
        .contains("<td>75.0%</td><td>0.500 ms</td>", "<td>5x16</td><td>8x16</td><td>32x16</td>")
        .doesNotContain(Logs.MARKUP);
  }

  @Test
  void thePlotHasEachLoadAndTheBound() {
    assertThat(LoadPlot.of(result(), SERVING).toString())
        .contains("limit 3 ms", "3,000 samples/s, p99 40.000 ms", ">20</text>")
        .containsOnlyOnce("class=\"invalid\"")
        .containsOnlyOnce("class=\"quiet\"")
        .containsOnlyOnce("class=\"ring won\"");
    assertThat(LoadPlot.frontier(LOADS)).extracting(LoadResult::streams).containsExactly(1, 4, 8);
  }
}
