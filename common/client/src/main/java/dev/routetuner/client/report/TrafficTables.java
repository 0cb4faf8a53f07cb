package dev.routetuner.client.report;

import dev.routetuner.client.text.ServingText;

/** The winner at each shape of the traffic, and the profiles that take those shapes. */
final class TrafficTables {
  private TrafficTables() {}

  static Element of(ServingText serving) {
    return Element.of("section.wide")
        .set("id", "traffic")
        .add(
            Element.of("h2", "Shapes and profiles"),
            table(serving.shapes()),
            Element.of(
                "p.note",
                "Each shape stands for the requests that are most like it, and engines are ranked by the mean over all requests. A speed-up pairs the loads of each round, so it need not be the ratio of the two medians."),
            table(serving.profiles()),
            Element.of(
                "p.note",
                "A profile takes every shape from its min to its max. Of those that fit, a server takes the one with the nearest opt."));
  }

  private static Element table(ServingText.Table table) {
    Element body = Element.of("tbody");
    table
        .rows()
        .forEach(
            cells ->
                body.add(
                    Element.of("tr")
                        .add(
                            cells.stream()
                                .map(cell -> Element.of("td", cell))
                                .toArray(Element[]::new))));
    return Element.table(
        "prose",
        table.headings().stream()
            .map(heading -> Character.toUpperCase(heading.charAt(0)) + heading.substring(1))
            .toList(),
        body);
  }
}
