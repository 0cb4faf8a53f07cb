package dev.routetuner.client.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.routetuner.client.export.EngineProfiles;
import dev.routetuner.client.text.AccuracyFigure;
import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.text.ServingText;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The page that {@code --exportReport} writes. It makes no request, and its policy allows none. */
public final class HtmlReport {
  private HtmlReport() {}

  /**
   * Writes the report of {@code result}, with the times of the job's log and its stored profiles.
   */
  public static void write(Path file, JobResult result, List<JobEvent> log, ArtifactStore store)
      throws IOException {
    byte[] page = ("<!DOCTYPE html>\n" + page(result, log, store) + "\n").getBytes(UTF_8);
    SafeFiles.writeAtomically(file, out -> out.write(page));
  }

  private static Element page(JobResult result, List<JobEvent> log, ArtifactStore store)
      throws IOException {
    String style = resource("report.css");
    String script = resource("report.js");
    List<TimedRow> timed = TimedRow.in(result);
    Timeline timeline = new Timeline(result.jobId(), log);
    String model = modelName(log);
    Element head =
        Element.of("head")
            .add(
                Element.of("meta").set("charset", "utf-8"),
                Element.of("meta")
                    .set("http-equiv", "Content-Security-Policy")
                    .set(
                        "content",
                        "default-src 'none'; style-src %s; script-src %s"
                            .formatted(hash(style), hash(script))),
                Element.of("meta")
                    .set("name", "viewport")
                    .set("content", "width=device-width, initial-scale=1"),
                Element.of("title", "%s - %s - routetuner".formatted(model, result.jobId())),
                Element.ownCode("style", style),
                Element.ownCode("script", script));
    Element main = Element.of("main");
    if (result.accuracy() != null && result.accuracy().dataSet() != null) {
      main.add(HeldOutTable.of(result, result.accuracy().dataSet()));
    }
    ServingResult serving = result.serving();
    ServingText served = serving == null ? null : new ServingText(result, serving);
    if (served != null && served.hasMix()) {
      main.add(TrafficTables.of(served));
    }
    if (serving != null && !serving.loads().isEmpty()) {
      main.add(LoadPlot.of(result, serving));
    }
    main.add(
        TradeOff.of(result, timed),
        timeline.draw(timed),
        KnobPlot.of(result),
        FinalPlot.of(result));
    if (result.winner() != null && !result.winner().keptNodes().isEmpty()) {
      main.add(KeptNodeTable.of(result.winner().keptNodes()));
    }
    main.add(
        LayerTables.of(result, new EngineProfiles(result.jobId(), log, store)),
        FailureList.of(result),
        CandidateTable.of(result),
        setting(result));
    return Element.of("html")
        .set("lang", "en")
        .add(head, Element.of("body").add(header(model, result, timeline), main));
  }

  private static Element header(String model, JobResult result, Timeline timeline) {
    Element header =
        Element.of("header")
            .add(
                Element.of(
                    "p.note",
                    "routetuner job %s: %s%s"
                        .formatted(
                            result.jobId(),
                            result.stage(),
                            ResultTable.hasVerdict(result.stage(), result.verdict())
                                ? ", " + result.verdict()
                                : "")),
                Element.of("p.model", model),
                Element.of("h1", ResultTable.explain(result)));
    Element figures = Element.of("dl.figures");
    JobResult.Winner winner = result.winner();
    if (winner != null) {
      header.add(
          Element.of("p", "Winner: ")
              .add(Element.route(Text.route(ResultTable.rowOf(result, winner.candidateId())))));
      Stream.of(DataSetText.heldOut(result), ResultTable.precisionGain(result))
          .flatMap(Optional::stream)
          .forEach(sentence -> header.add(Element.of("p.finding", sentence)));
      if (result.serving() != null) {
        new ServingText(result, result.serving())
            .sentences()
            .forEach(sentence -> header.add(Element.of("p.finding", sentence)));
      }
      Speed speed = Speed.of(result);
      figures.add(
          fact("Winner's " + speed.heading(), speed.cell(winner.timeMs())),
          fact("Default's " + speed.heading(), speed.cell(result.defaultMs())));
      AccuracyFigure figure = AccuracyFigure.of(result);
      boolean checked = requireNonNull(result.accuracy()).checked();
      result.candidates().stream()
          .filter(row -> row.id().equals(winner.candidateId()))
          .forEach(
              row ->
                  figures.add(
                      fact(
                          "Winner's " + figure.name(),
                          checked ? figure.text(row) : "not checked")));
    }
    long valid = result.candidates().stream().filter(row -> row.outcome().equals("valid")).count();
    figures.add(
        fact("Valid candidates", valid + " of " + result.candidates().size()),
        fact("Tuning time", Text.duration(Math.round(timeline.seconds()))));
    header.add(figures);
    Stream.concat(Stream.ofNullable(result.message()), result.warnings().stream())
        .forEach(warning -> header.add(Element.of("p.warning", warning)));
    return header;
  }

  /** A request need not name its model, and then the start of the digest tells it from others. */
  private static String modelName(List<JobEvent> log) {
    for (JobEvent event : log) {
      if (event.fact() instanceof Fact.Requested requested) {
        Model model = requested.spec().model();
        return model.name().isEmpty()
            ? "Model " + model.file().digest().substring(0, 12)
            : model.name();
      }
    }
    return "Unknown model";
  }

  private static Element setting(JobResult result) {
    Map<String, @Nullable String> facts = new LinkedHashMap<>();
    JobResult.Setting setting = result.setting();
    if (setting != null) {
      facts.put("Device", setting.device());
      facts.put("Versions", Text.settings(setting.versions()));
      facts.put("Search", setting.search() + " " + setting.expression());
      facts.put("Timed input", setting.timedInput());
      facts.put("A time covers", setting.timingBoundary());
      facts.put("Model's SHA-256", setting.modelDigest());
    }
    facts.put("Accuracy", result.accuracy() == null ? null : result.accuracy().summary());
    JobResult.Winner winner = result.winner();
    if (winner != null) {
      facts.put("Engine's SHA-256", winner.engineDigest());
      facts.put("Run it with", Text.settings(winner.runSettings()));
    }
    Element list = Element.of("dl.facts");
    facts.forEach(
        (name, value) -> {
          if (value != null && !value.isEmpty()) {
            list.add(fact(name, value));
          }
        });
    return Element.of("section.wide").add(Element.of("h2", "Setting"), list);
  }

  private static Element fact(String name, String value) {
    return Element.of("div").add(Element.of("dt", name), Element.of("dd", value));
  }

  /** A browser hashes code with its line ends as LF, whatever the checkout made of them. */
  private static String resource(String name) throws IOException {
    try (InputStream in = requireNonNull(HtmlReport.class.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
    }
  }

  private static String hash(String code) {
    return "'sha256-"
        + Base64.getEncoder().encodeToString(HexFormat.of().parseHex(Artifact.digestOf(code)))
        + "'";
  }
}
