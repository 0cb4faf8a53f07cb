package dev.routetuner.client.report;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.routetuner.client.export.EngineProfiles;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.LayerGroups;
import dev.routetuner.core.trial.LayerGroups.AttentionFusion;
import dev.routetuner.core.trial.LayerGroups.Group;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Where the default's time goes, beside the winner's. */
final class LayerTables {
  private static final int ROWS = 300;
  private static final int NAMES = 6;

  /** The default, if it has a profile, and then the winner. */
  private final Map<String, LayerGroups> engines;

  private LayerTables(Map<String, LayerGroups> engines) {
    this.engines = engines;
  }

  static Element of(JobResult result, EngineProfiles profiles) throws IOException {
    Map<String, LayerGroups> engines = new LinkedHashMap<>();
    for (JobResult.Row row : result.candidates()) {
      boolean won = result.winner() != null && result.winner().candidateId().equals(row.id());
      LayerGroups groups = won || row.baseline() ? profiles.groups(row.id()) : null;
      if (groups != null) {
        engines.put(!won ? "Default" : row.baseline() ? "Default, the winner" : "Winner", groups);
      }
    }
    Element section =
        Element.of("section.wide").set("id", "layers").add(Element.of("h2", "Inside the engines"));
    if (engines.isEmpty()) {
      return section.add(
          Element.of(
              "p.note", "No final has profiled an engine, or its profile is no longer stored."));
    }
    LayerTables tables = new LayerTables(engines);
    section.add(
        tables.totals(),
        tables.byNodes(),
        Element.of(
            "p.note",
            "A row holds the nodes that either engine fuses together. The times come from a separate run with a profiler, which slows an engine: they compare with each other, and nothing is ranked by them."
                + (result.serving() != null && result.serving().shapes().size() > 1
                    ? " They are those of the traffic's costliest shape."
                    : "")));
    engines.forEach((name, engine) -> section.add(layers(name, engine)));
    List<String> attentions = tables.attentions();
    return attentions.isEmpty() ? section : section.add(tables.fusion(attentions));
  }

  private Element totals() {
    Element body = Element.of("tbody");
    body.add(row("All layers", engine -> Text.ms(engine.totalMs())));
    body.add(share("In reformats", LayerGroups::reformatMs));
    body.add(share("Not assigned to a node", LayerGroups::unassignedMs));
    if (!attentions().isEmpty()) {
      body.add(row("Attentions fused", LayerTables::fusedCount));
    }
    return table("", body);
  }

  private Element byNodes() {
    List<MatchedLayers> sets = MatchedLayers.of(List.copyOf(engines.values()));
    Element body = Element.of("tbody");
    for (MatchedLayers set : sets.subList(0, Math.min(ROWS, sets.size()))) {
      Element row = Element.of("tr");
      set.byEngine().forEach(layers -> row.add(Element.of("td", timeAndPrecision(layers))));
      body.add(row.add(nodes(set.nodes())));
    }
    return table(slowest("Nodes", sets.size()), body);
  }

  private Element fusion(List<String> attentions) {
    Element body = Element.of("tbody");
    attentions.forEach(node -> body.add(row(node, engine -> fused(engine, node))));
    return Element.of("details")
        .add(Element.of("summary", "Each attention"), table("Its softmax", body));
  }

  private static Element layers(String name, LayerGroups engine) {
    Element body = Element.of("tbody");
    engine.groups().stream()
        .sorted(Comparator.comparingDouble(Group::ms).reversed())
        .limit(ROWS)
        .forEach(
            layer ->
                body.add(
                    Element.of("tr")
                        .add(
                            Element.of("td", Text.ms(layer.ms())),
                            Element.of("td", requireNonNullElse(layer.precision(), "-")),
                            Element.of("td", layer.kind().label()),
                            nodes(layer.nodes())
                                .add(Element.of("small", Text.line(layer.layer(), 200))))));
    List<String> columns =
        List.of("Time", "Precision", "Kind", slowest("Nodes and layer", engine.groups().size()));
    return Element.of("details")
        .add(Element.of("summary", name + ": each layer"), Element.table("prose", columns, body));
  }

  private List<String> attentions() {
    return engines.values().stream()
        .flatMap(engine -> engine.attentions().stream())
        .map(AttentionFusion::node)
        .distinct()
        .toList();
  }

  private Element table(String lastColumn, Element body) {
    List<String> columns = new ArrayList<>(engines.keySet());
    columns.add(lastColumn);
    return Element.table("prose", columns, body);
  }

  private Element share(String name, ToDoubleFunction<LayerGroups> part) {
    return row(
        name,
        engine -> {
          double ms = part.applyAsDouble(engine);
          return ms == 0 ? "none" : Text.ms(ms) + " (" + Text.percent(ms / engine.totalMs()) + ")";
        });
  }

  private Element row(String name, Function<LayerGroups, String> cell) {
    Element row = Element.of("tr");
    engines.values().forEach(engine -> row.add(Element.of("td", cell.apply(engine))));
    return row.add(Element.of("td", name));
  }

  private static String timeAndPrecision(List<Group> layers) {
    if (layers.isEmpty()) {
      return "-";
    }
    String precisions =
        layers.stream()
            .flatMap(layer -> Stream.ofNullable(layer.precision()))
            .distinct()
            .collect(joining("+"));
    return (Text.ms(MatchedLayers.ms(layers)) + " " + precisions).strip()
        + (layers.size() > 1 ? ", " + layers.size() + " layers" : "");
  }

  private static Element nodes(List<String> nodes) {
    String names =
        nodes.stream().limit(NAMES).map(node -> Text.line(node, 200)).collect(joining(", "));
    return Element.of("td")
        .add(Element.of("code", names))
        .text(nodes.size() > NAMES ? " and " + (nodes.size() - NAMES) + " more" : "");
  }

  private static String fusedCount(LayerGroups engine) {
    List<AttentionFusion> all = engine.attentions();
    long fused = all.stream().filter(each -> Boolean.TRUE.equals(each.fused())).count();
    long unknown = all.stream().filter(each -> each.fused() == null).count();
    return fused + " of " + all.size() + (unknown == 0 ? "" : ", " + unknown + " unknown");
  }

  private static String fused(LayerGroups engine, String node) {
    return engine.attentions().stream()
        .filter(each -> each.node().equals(node))
        .findFirst()
        .map(AttentionFusion::fused)
        .map(fused -> fused ? "fused" : "not fused")
        .orElse("unknown");
  }

  private static String slowest(String heading, int count) {
    return count <= ROWS ? heading : "%s (the slowest %d of %d)".formatted(heading, ROWS, count);
  }
}
