package dev.routetuner.client.report;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.PartResult;
import dev.routetuner.core.trial.SampleVerdict;
import java.util.ArrayList;
import java.util.List;

/** What the held-out samples said of each finalist, with a row for each limit. */
final class HeldOutTable {
  private static final String ID = "held-out";
  private static final String TITLE = "Held-out samples";
  private static final String NONE = "-";

  private HeldOutTable() {}

  static Element of(JobResult result, JobResult.DataSetSizes sizes) {
    String parts =
        "Every engine ran %d of the %d search samples, and those that could win ran them all. The search never saw the %s."
            .formatted(
                sizes.screen(),
                sizes.search(),
                DataSetText.count(sizes.heldOut(), "held-out sample"));
    List<JobResult.Row> judged =
        result.candidates().stream().filter(row -> row.heldOut() != null).toList();
    if (judged.isEmpty()) {
      return Element.of("section.wide")
          .set("id", ID)
          .add(
              Element.of("h2", TITLE),
              Element.of("p.note", parts + " They have judged no engine."));
    }
    List<String> columns =
        List.of("Measure", "Engine", "Unoptimised", "95% interval", "Limit", "Outcome", "Route");
    String winner = result.winner() == null ? null : result.winner().candidateId();
    Element body = Element.of("tbody");
    judged.forEach(row -> addRows(body, row, row.id().equals(winner)));
    return Element.of("section.wide")
        .set("id", ID)
        .add(
            Element.of("h2", TITLE),
            Element.table("scores", columns, body),
            Element.of(
                "p.note",
                parts
                    + " A finalist whose estimate misses a limit there loses. A limit is shown if the whole interval clears it, allowing for the number of finalists. The winner is green."));
  }

  private static void addRows(Element body, JobResult.Row row, boolean won) {
    PartResult part = requireNonNull(row.heldOut());
    List<List<String>> limits = limits(part);
    for (int i = 0; i < limits.size(); i++) {
      Element line = Element.of(won ? "tr.won" : part.passed() ? "tr" : "tr.invalid");
      limits.get(i).forEach(cell -> line.add(Element.of("td", cell)));
      Element route = Element.of("td");
      if (i == 0) {
        route.add(Element.route(Text.route(row.changes())));
        if (part.reason() != null) {
          route.add(Element.of("small", Text.line(part.reason(), 300)));
        }
      }
      body.add(line.add(route));
    }
  }

  /** Each limit's cells, up to its outcome. */
  private static List<List<String>> limits(PartResult part) {
    List<List<String>> limits = new ArrayList<>();
    for (SampleVerdict.Score score : part.scores()) {
      boolean met =
          score.higherIsBetter() ? score.score() >= score.limit() : score.score() <= score.limit();
      limits.add(
          List.of(
              score.metric(),
              Text.score(score.score()),
              Text.score(score.baseline()),
              DataSetText.interval(score),
              DataSetText.limit(score),
              outcome(part.passed() || met, score.shown())));
    }
    Double bound = part.failingShareBound();
    if (bound != null) {
      limits.add(
          List.of(
              "samples that miss a limit on the outputs",
              part.failed() + " of " + part.samples(),
              NONE,
              "up to " + SampleVerdict.percent(bound),
              "none; shown at " + SampleVerdict.percent(SampleVerdict.SHOWN_FAILING_SHARE),
              outcome(part.failed() == 0, bound <= SampleVerdict.SHOWN_FAILING_SHARE)));
    }
    if (limits.isEmpty()) {
      limits.add(
          List.of(
              NONE,
              NONE,
              NONE,
              NONE,
              NONE,
              part.passed() ? outcome(true, part.shown()) : part.outcome()));
    }
    return limits;
  }

  private static String outcome(boolean met, boolean shown) {
    return !met ? "missed" : shown ? "shown" : "met, not shown";
  }
}
