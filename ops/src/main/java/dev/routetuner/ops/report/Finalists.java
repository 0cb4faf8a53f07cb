package dev.routetuner.ops.report;

import dev.routetuner.common.job.Speedup;
import dev.routetuner.common.result.JobResult;
import dev.routetuner.ops.display.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The time of each fresh load in the final. */
final class Finalists {
  private static final String ID = "final";
  private static final String TITLE = "The final";
  private static final int ROW = 46;

  private Finalists() {}

  static Element of(JobResult result) {
    List<JobResult.Finalist> finalists = result.finalists();
    if (finalists.stream().allMatch(finalist -> loads(finalist).isEmpty())) {
      return Plot.empty(ID, TITLE, "No engine was timed in a final.");
    }
    Map<String, String> routes = new HashMap<>();
    result.candidates().forEach(row -> routes.put(row.id(), Text.route(row.changes())));
    String winner = result.winner() == null ? null : result.winner().candidateId();
    Plot plot = new Plot(TITLE, Plot.TOP + ROW * finalists.size());
    Scale x =
        Scale.around(
            finalists.stream().flatMap(finalist -> loads(finalist).stream()).mapToDouble(ms -> ms),
            14,
            Plot.RIGHT);
    plot.xAxis(x, 0, Scale::number, "milliseconds");
    int top = Plot.TOP;
    for (JobResult.Finalist finalist : finalists) {
      boolean won = finalist.candidateId().equals(winner);
      plot.name(
          won ? "won" : "lost",
          0,
          top + 12,
          routes.getOrDefault(finalist.candidateId(), finalist.route()),
          56);
      plot.text("mark.end", Plot.WIDTH, top + 12, standing(finalist));
      List<Double> loads = loads(finalist);
      for (int i = 0; i < loads.size(); i++) {
        plot.dot(
            won ? "load.won" : "load",
            x.at(loads.get(i)),
            top + 24 + i % 3 * 4,
            3,
            Text.ms(loads.get(i)));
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
        "A dot for each fresh load, and a bar at their median. On the right is the speed over the default, with its interval. The winner is green.");
  }

  private static List<Double> loads(JobResult.Finalist finalist) {
    return finalist.loadsMs().stream().filter(Double::isFinite).toList();
  }

  private static String standing(JobResult.Finalist finalist) {
    Speedup speedup = finalist.speedup();
    if (speedup == null) {
      return finalist.dropped() == null ? "" : "dropped";
    }
    return Text.times(speedup.value()) + " (" + Text.interval(speedup) + ")";
  }
}
