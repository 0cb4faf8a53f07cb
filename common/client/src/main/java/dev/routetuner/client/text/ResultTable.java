package dev.routetuner.client.text;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.JobResult.Finalist;
import dev.routetuner.core.result.JobResult.Row;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.trial.Latency;
import java.io.PrintStream;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/** A job's result for the terminal: the routes ranked, the final, and the verdict in a sentence. */
public final class ResultTable {
  private static final int SHOWN = 25;

  private ResultTable() {}

  /** The routes of the search, ranked. */
  public static void printRoutes(JobResult result, PrintStream out) {
    Shorthand names = shorthand(result);
    AccuracyFigure figure = AccuracyFigure.of(result);
    Speed speed = Speed.of(result);
    String columns = "%4s  %12s  %8s  %" + Math.max(9, figure.name().length()) + "s  %s%n";
    List<Row> timed =
        result.candidates().stream()
            .filter(row -> row.latency() != null && row.reason() == null)
            .sorted(Comparator.comparingDouble(row -> requireNonNull(row.latency()).ms()))
            .toList();
    List<Row> rejected = result.candidates().stream().filter(row -> row.reason() != null).toList();
    if (!timed.isEmpty() || !rejected.isEmpty()) {
      names.legend().ifPresent(legend -> out.printf("%n%s%n", legend));
      out.printf(
          "%n" + columns,
          "rank",
          speed.heading(),
          "speed-up",
          figure.name(),
          "route (one timing each, noise included)");
    }
    for (int i = 0; i < timed.size(); i++) {
      Row row = timed.get(i);
      if (i < SHOWN || row.baseline()) {
        out.printf(
            columns,
            i + 1,
            speed.cell(requireNonNull(row.latency()).ms()),
            Text.times(row.searchSpeedup()),
            figure.text(row),
            names.route(row)
                + sameEngine(result, names, row)
                + (DataSetText.failed(row.heldOut()) ? "  [failed on the held-out samples]" : ""));
      }
    }
    for (Row row : rejected.subList(0, Math.min(SHOWN, rejected.size()))) {
      Latency latency = row.latency();
      out.printf(
          columns,
          "-",
          speed.cell(latency == null ? null : latency.ms()),
          Text.times(row.searchSpeedup()),
          figure.text(row),
          names.route(row));
      out.printf("%8s%s: %s%n", "", row.outcome(), Text.line(String.valueOf(row.reason()), 400));
    }
    if (timed.size() > SHOWN || rejected.size() > SHOWN) {
      out.printf(
          "%d routes were timed and %d rejected; --exportResult lists them all.%n",
          timed.size(), rejected.size());
    }
  }

  /** The routes, the final, and what follows from them. */
  public static void print(JobResult result, PrintStream out) {
    Shorthand names = shorthand(result);
    printRoutes(result, out);
    printFinal(result, names, out);
    ServingText serving =
        result.serving() == null ? null : new ServingText(result, result.serving());
    if (serving != null && serving.hasMix()) {
      serving.shapes().print(out);
      serving.profiles().print(out);
    }
    out.println();
    result.warnings().forEach(warning -> out.println("Warning: " + warning));
    out.println(
        hasVerdict(result.stage(), result.verdict())
            ? "Verdict: " + result.verdict() + ". " + explain(result)
            : explain(result));
    JobResult.Winner winner = result.winner();
    if (winner != null) {
      out.println(
          "Winner: "
              + Text.route(rowOf(result, winner.candidateId()))
              + (winner.timeMs() == null ? "" : ", " + Speed.of(result).text(winner.timeMs())));
      if (serving != null) {
        serving.sentences().forEach(out::println);
      }
      if (winner.changedKnobs().size() > 1 && !winner.contributions().isEmpty()) {
        out.println(contributions(winner, names));
      }
      precisionGain(result).ifPresent(out::println);
      KeptNodeText.lines(winner.keptNodes()).forEach(out::println);
      if (!winner.runSettings().isEmpty()) {
        out.println("Run it with: " + Text.settings(winner.runSettings()));
      }
    }
    if (result.accuracy() != null) {
      out.println(
          result.accuracy().checked()
              ? "Accuracy: " + result.accuracy().summary() + "."
              : "Accuracy was not checked. Add --accuracyThreshold to check it.");
    }
    DataSetText.heldOut(result).ifPresent(out::println);
    JobResult.Setting setting = result.setting();
    if (setting != null && setting.timingBoundary() != null) {
      out.println(
          "Timed: "
              + setting.timedInput()
              + "; "
              + setting.timingBoundary()
              + "; ranked by the "
              + (Speed.of(result) == Speed.TIME
                      && result.serving() != null
                      && result.serving().shapes().size() > 1
                  ? "weighted mean of each shape's "
                  : "")
              + setting.rankedBy()
              + ".");
    }
  }

  /** What the final said of a lower precision, if it compared one with a safer one. */
  public static Optional<String> precisionGain(JobResult result) {
    JobResult.PrecisionGain gain = result.precisionGain();
    if (gain == null) {
      return Optional.empty();
    }
    return Optional.of(
        "In the final, %s was %s as fast as %s (interval %s), %s."
            .formatted(
                gain.precision(),
                Text.times(gain.speedup().value()),
                gain.saferPrecision().equals(Precision.KEEP.label())
                    ? "the model's own precision"
                    : gain.saferPrecision(),
                Text.interval(gain.speedup()),
                gain.won()
                    ? "so the winner uses it"
                    : "which is no clear gain of --minGain or more, so the winner does without it"));
  }

  private static boolean anyFailedHeldOut(JobResult result) {
    return result.finalists().stream().anyMatch(finalist -> DataSetText.failed(finalist.heldOut()));
  }

  private static String contributions(JobResult.Winner winner, Shorthand names) {
    boolean anyFromFinal =
        winner.contributions().stream().anyMatch(JobResult.Contribution::fromFinal);
    return winner.contributions().stream()
        .map(
            each ->
                change(each, winner, names)
                    + " "
                    + Text.times(each.speedup())
                    + (!anyFromFinal ? "" : each.fromFinal() ? " (final)" : " (single timings)"))
        .collect(
            Collectors.joining(
                ", ",
                anyFromFinal
                    ? "Each change gives: "
                    : "Each change gives (single timings, noise included): ",
                ""));
  }

  private static String change(
      JobResult.Contribution contribution, JobResult.Winner winner, Shorthand names) {
    return winner.changedKnobs().steps().stream()
        .filter(step -> step.toString().equals(contribution.change()))
        .map(names::route)
        .findFirst()
        .orElse(contribution.change());
  }

  private static Shorthand shorthand(JobResult result) {
    return new Shorthand(result.candidates().stream().map(Row::changedKnobs).toList());
  }

  private static String sameEngine(JobResult result, Shorthand names, Row row) {
    return row.sameEngineAs() == null
        ? ""
        : "  [same engine as " + names.route(rowOf(result, row.sameEngineAs())) + "]";
  }

  public static Row rowOf(JobResult result, String candidateId) {
    return result.candidates().stream()
        .filter(row -> row.id().equals(candidateId))
        .findFirst()
        .orElseThrow();
  }

  private static void printFinal(JobResult result, Shorthand names, PrintStream out) {
    if (result.finalists().size() < 2 && !anyFailedHeldOut(result)) {
      return;
    }
    Speed speed = Speed.of(result);
    String columns = "%18s  %8s  %16s  %s%n";
    int loads =
        result.finalists().stream()
            .mapToInt(finalist -> finalist.loadsMs().size())
            .max()
            .orElseThrow();
    out.printf(
        "%n" + columns,
        "final: " + speed.heading(),
        "speed-up",
        "interval",
        loads == 0 ? "route" : "route (" + loads + " fresh loads each)");
    for (Finalist finalist : result.finalists()) {
      Speedup speedup = finalist.speedup();
      out.printf(
          columns,
          speed.cell(finalist.timeMs()),
          Text.times(speedup == null ? null : speedup.value()),
          speedup == null ? "-" : Text.interval(speedup),
          names.route(rowOf(result, finalist.candidateId()))
              + (finalist.dropped() == null
                  ? ""
                  : "  [dropped, " + Text.line(finalist.dropped(), 200) + "]"));
    }
  }

  /** Only a search that has finished can say that no engine is valid. */
  public static boolean hasVerdict(String stage, String verdict) {
    return stage.equals(JobStatus.Stage.FINISHED.label())
        || !verdict.equals(Decision.Kind.NO_VALID_ENGINE.label());
  }

  /** The verdict in a sentence, or why there is none. */
  public static String explain(JobResult result) {
    if (!hasVerdict(result.stage(), result.verdict())) {
      return switch (JobStatus.Stage.valueOf(result.stage().toUpperCase(Locale.ROOT))) {
        case REJECTED -> "The job was rejected.";
        case FAILED -> "The job failed before it had a valid engine.";
        case CANCELLED -> "The job was cancelled before it had a valid engine.";
        default -> "There is no winner yet: the job has not finished.";
      };
    }
    Speedup speedup = result.interval();
    boolean lostHeldOut = anyFailedHeldOut(result);
    return switch (Decision.Kind.valueOf(
        result.verdict().toUpperCase(Locale.ROOT).replace('-', '_'))) {
      case IMPROVED ->
          String.format(
              Locale.ROOT,
              "The winner is %s as fast as the default route (%.1f%% interval: %s).",
              Text.times(result.speedup()),
              100 * requireNonNull(speedup).confidence(),
              Text.interval(speedup));
      case DEFAULT_KEPT ->
          result.candidates().size() == 1
              ? "Only the default route was built."
              : "No route %sbeat the default by more than noise and the minimum gain."
                  .formatted(lostHeldOut ? "that passed on the held-out samples " : "");
      case DEFAULT_INVALID -> "The default route failed, so the best valid route wins.";
      case UNCONFIRMED ->
          "No final compared this engine with the default route, so no speed-up is claimed.";
      case NO_VALID_ENGINE ->
          lostHeldOut
              ? "No finalist passed on the held-out samples."
              : "No route gave a valid engine.";
    };
  }
}
