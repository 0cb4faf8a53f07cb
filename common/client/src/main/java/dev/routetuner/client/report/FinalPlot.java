package dev.routetuner.client.report;

import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.text.ServingText;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.space.Route;
import java.util.List;

/** The time of each fresh load in the final. */
final class FinalPlot {
  private static final String ID = "final";
  private static final String TITLE = "The final";
  private static final String SHARED = "<shared>";
  private static final int ROW = 46;

  private FinalPlot() {}

  static Element of(JobResult result) {
    List<JobResult.Finalist> finalists = result.finalists();
    if (finalists.stream().allMatch(finalist -> loads(finalist).isEmpty())) {
      return Plot.empty(ID, TITLE, "No engine was timed in a final.");
    }

    String winner = result.winner() == null ? null : result.winner().candidateId();
    Speed speed = Speed.of(result);
    List<JobResult.Row> rows =
        finalists.stream()
            .map(finalist -> ResultTable.rowOf(result, finalist.candidateId()))
            .toList();
    Route shared = shared(rows.stream().map(JobResult.Row::changedKnobs).toList());
    List<List<String>> labels =
        rows.stream()
            .map(row -> without(shared, row.changedKnobs()) + ServingText.label(row.profiles()))
            .map(label -> Plot.wrap(label, 56))
            .toList();
    Plot plot =
        new Plot(
            TITLE,
            Plot.TOP
                + labels.stream().mapToInt(label -> ROW + Plot.LINE * (label.size() - 1)).sum());
    Scale x =
        Scale.around(
            finalists.stream().flatMap(finalist -> loads(finalist).stream()).mapToDouble(ms -> ms),
            14,
            Plot.RIGHT);
    plot.xAxis(x, 0, Scale::number, speed.axis());
    int top = Plot.TOP;
    for (int rank = 0; rank < finalists.size(); rank++) {
      JobResult.Finalist finalist = finalists.get(rank);
      boolean won = finalist.candidateId().equals(winner);
      plot.name(won ? "won" : "lost", 0, top + 12, labels.get(rank), Text.route(rows.get(rank)));
      plot.text("mark.end", Plot.WIDTH, top + 12, speedup(finalist));
      top += Plot.LINE * (labels.get(rank).size() - 1);
      List<Double> loads = loads(finalist);
      for (int i = 0; i < loads.size(); i++) {
        plot.dot(
            won ? "load.won" : "load",
            x.at(loads.get(i)),
            top + 24 + i % 3 * 4,
            3,
            speed.text(loads.get(i)));
      }
      Double median = finalist.timeMs();
      if (median != null) {
        plot.line("median", x.at(median), top + 18, x.at(median), top + 38);
      }
      top += ROW;
    }
    return plot.card(
        ID,
        TITLE,
        "A dot for each fresh load, and a bar at their median. On the right is the speed over the default, with its interval. The winner is green."
            + (shared.isEmpty() ? "" : " %s stands for %s".formatted(SHARED, shared)));
  }

  /** The changes that all of the default's rivals have, if there are enough to be worth a name. */
  private static Route shared(List<Route> routes) {
    List<Route> rivals = routes.stream().filter(route -> !route.isEmpty()).toList();
    if (rivals.size() < 2) {
      return Route.EMPTY;
    }
    Route first = rivals.get(0);
    Route shared =
        first.only(
            knob -> rivals.stream().allMatch(rival -> rival.contains(first.only(knob::equals))));
    return shared.size() < 2 ? Route.EMPTY : shared;
  }

  private static String without(Route shared, Route route) {
    return shared.isEmpty() || route.isEmpty()
        ? Text.route(route.toString())
        : (SHARED + " " + route.without(shared)).strip();
  }

  private static List<Double> loads(JobResult.Finalist finalist) {
    return finalist.loadsMs().stream().filter(Double::isFinite).toList();
  }

  private static String speedup(JobResult.Finalist finalist) {
    Speedup speedup = finalist.speedup();
    if (speedup == null) {
      return DataSetText.failed(finalist.heldOut())
          ? "failed on the held-out samples"
          : finalist.dropped() == null ? "" : "dropped";
    }
    return Text.times(speedup.value()) + " (" + Text.interval(speedup) + ")";
  }
}
