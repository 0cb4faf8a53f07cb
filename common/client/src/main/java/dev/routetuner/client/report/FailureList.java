package dev.routetuner.client.report;

import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** What kept candidates from winning, grouped by cause. */
final class FailureList {
  private static final int GROUPS = 20;
  private static final int ROUTES = 10;

  /** Messages that differ only in their figures have one cause. */
  private static final Pattern FIGURES =
      Pattern.compile("0x\\p{XDigit}+|\\p{XDigit}{8,}|[0-9][0-9.]*([eE][-+]?[0-9]+)?");

  private record Loser(JobResult.Row row, String outcome, String message) {
    String cause() {
      return outcome + FIGURES.matcher(Text.line(message, 200)).replaceAll("#");
    }
  }

  private FailureList() {}

  static Element of(JobResult result) {
    Map<String, String> dropped = new HashMap<>();
    result.finalists().stream()
        .filter(each -> each.dropped() != null)
        .forEach(each -> dropped.put(each.candidateId(), each.dropped()));
    Map<String, List<Loser>> groups = new LinkedHashMap<>();
    for (JobResult.Row row : result.candidates()) {
      String message = row.reason() != null ? row.reason() : dropped.get(row.id());
      if (message != null) {
        Loser loser = new Loser(row, outcome(row), message);
        groups.computeIfAbsent(loser.cause(), unused -> new ArrayList<>()).add(loser);
      }
    }
    Element section =
        Element.of("section.wide").set("id", "failures").add(Element.of("h2", "Failures"));
    groups.values().stream()
        .sorted(Comparator.comparingInt(group -> -group.size()))
        .limit(GROUPS)
        .forEach(group -> section.add(group(group)));
    if (groups.isEmpty()) {
      section.add(Element.of("p.note", "No candidate failed."));
    } else if (groups.size() > GROUPS) {
      section.add(
          Element.of(
              "p.note",
              "These are the %d most common of %d causes. The table has every candidate."
                  .formatted(GROUPS, groups.size())));
    }
    return section;
  }

  private static String outcome(JobResult.Row row) {
    if (row.reason() != null) {
      return row.outcome();
    }
    return DataSetText.failed(row.heldOut())
        ? "failed on the held-out samples"
        : "dropped in the final";
  }

  private static Element group(List<Loser> losers) {
    Loser first = losers.get(0);
    Element routes = Element.of("ul");
    losers.stream()
        .limit(ROUTES)
        .forEach(
            loser -> routes.add(Element.of("li").add(Element.of("code", Text.route(loser.row())))));
    if (losers.size() > ROUTES) {
      routes.add(Element.of("li", "and " + (losers.size() - ROUTES) + " more"));
    }
    return Element.of("details")
        .add(
            Element.of("summary")
                .add(Element.of("b", losers.size() + " " + first.outcome()))
                .text((losers.size() > 1 ? ", such as: " : ": ") + Text.line(first.message(), 140)),
            Element.of("pre", first.message()),
            routes);
  }
}
