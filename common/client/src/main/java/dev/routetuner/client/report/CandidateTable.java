package dev.routetuner.client.report;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.text.AccuracyFigure;
import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Latency;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Every candidate. The page's script sorts, filters and pages it; without that it is all shown. */
final class CandidateTable {
  private CandidateTable() {}

  static Element of(JobResult result) {
    AccuracyFigure figure = AccuracyFigure.of(result);
    String accuracy = figure.name().endsWith("loss") ? "Loss" : figure.name();
    Speed speed = Speed.of(result);
    String time = speed == Speed.TIME ? "Time" : "Samples/s";
    Element head = Element.of("tr");
    for (String column : List.of("#", time, "Speed", accuracy, "Build", "Outcome", "Route")) {
      head.add(Element.of("th").set("scope", "col").add(Element.of("button", column)));
    }
    List<JobResult.Row> rows = result.candidates();
    String winner = result.winner() == null ? null : result.winner().candidateId();
    Element body = Element.of("tbody.unpaged");
    IntStream.range(0, rows.size())
        .boxed()
        .sorted(
            Comparator.comparing((Integer i) -> !rows.get(i).outcome().equals("valid"))
                .thenComparing(i -> ms(rows.get(i)), Comparator.nullsLast(Double::compare)))
        .forEach(
            i -> body.add(row(i + 1, rows.get(i), figure, speed, rows.get(i).id().equals(winner))));
    return Element.of("section.wide")
        .set("id", "candidates")
        .add(
            Element.of("h2", "Candidates"),
            Element.of("input.scripted")
                .set("type", "search")
                .set("placeholder", "Filter by route or outcome")
                .set("aria-label", "Filter"),
            Element.of("div.scroll")
                .add(Element.of("table").add(Element.of("thead").add(head), body)),
            Element.of("p.note.scripted")
                .add(
                    Element.of("span").set("id", "shown"),
                    Element.of("button", "Show more").set("id", "more")));
  }

  private static Element row(
      int number, JobResult.Row row, AccuracyFigure figure, Speed speed, boolean won) {
    Double seconds = row.buildSeconds();
    Element route = Element.of("td").add(Element.of("code", Text.route(row)));
    boolean failedHeldOut = DataSetText.failed(row.heldOut());
    String reason = failedHeldOut ? requireNonNull(row.heldOut()).reason() : row.reason();
    if (reason != null) {
      route.add(Element.of("small", Text.line(reason, 300)));
    }
    return Element.of(won ? "tr.won" : reason == null ? "tr" : "tr.invalid")
        .add(
            cell(Integer.toString(number), number),
            cell(speed.cell(ms(row)), ms(row)),
            cell(Text.times(row.searchSpeedup()), row.searchSpeedup()),
            cell(figure.text(row), figure.value(row)),
            cell(seconds == null ? "-" : String.format(Locale.ROOT, "%.1f s", seconds), seconds),
            Element.of("td", won ? "winner" : failedHeldOut ? "failed held-out" : row.outcome()),
            route);
  }

  private static Element cell(String text, @Nullable Number value) {
    return Element.of("td", text).set("data-n", value == null ? "" : value.toString());
  }

  private static @Nullable Double ms(JobResult.Row row) {
    Latency latency = row.latency();
    return latency == null ? null : latency.ms();
  }
}
