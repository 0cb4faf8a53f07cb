package dev.routetuner.client.report;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.text.ServingText;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.result.ServingResult.LoadResult;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.DoubleStream;

/** Throughput against latency, for each load under which the search timed an engine. */
final class LoadPlot {
  private static final String TITLE = "Throughput against latency";

  private LoadPlot() {}

  /** There must be a load. */
  static Element of(JobResult result, ServingResult serving) {
    List<LoadResult> loads = serving.loads();
    Double bound = serving.maxComputeLatencyMs();
    Plot plot = new Plot(TITLE, 270);
    // Latency grows with streams times batch, so it spans powers of ten.
    Scale x =
        Scale.around(
            DoubleStream.concat(
                    loads.stream().mapToDouble(LoadResult::p99Ms),
                    bound == null ? DoubleStream.empty() : DoubleStream.of(bound))
                .map(Math::log10),
            Plot.LEFT,
            Plot.RIGHT);
    double most = loads.stream().mapToDouble(LoadResult::samplesPerSecond).max().orElseThrow();
    Scale y = new Scale(0, most * 1.15, plot.bottom, Plot.TOP);
    plot.xAxis(
        x,
        x.logTicks(),
        power -> Scale.number(Math.pow(10, power)),
        "p99 of one inference in milliseconds, without queueing");
    int unit = most >= 10_000 ? 1000 : 1;
    plot.yAxis(
        y, tick -> Scale.number(tick / unit), (unit == 1 ? "" : "thousand ") + "samples a second");
    if (bound != null) {
      double at = x.at(Math.log10(bound));
      plot.band("beyond", at, Plot.RIGHT);
      plot.limit(at, Scale.number(bound) + " ms");
    }
    plot.steps(
        "frontier",
        frontier(loads).stream()
            .map(
                each ->
                    new double[] {x.at(Math.log10(each.p99Ms())), y.at(each.samplesPerSecond())})
            .toList(),
        Plot.RIGHT);
    ServingText words = new ServingText(result, serving);
    String winner = requireNonNull(result.winner()).candidateId();
    for (LoadResult each : loads) {
      double across = x.at(Math.log10(each.p99Ms()));
      double up = y.at(each.samplesPerSecond());
      boolean ofWinner = each.candidateId().equals(winner);
      String load = words.load(each.streams(), each.batch());
      String tip =
          "%s\n%s: %s samples/s, p99 %s"
              .formatted(
                  Text.route(ResultTable.rowOf(result, each.candidateId())),
                  load,
                  Speed.rate(each.samplesPerSecond()),
                  Text.ms(each.p99Ms()));
      plot.dot(!each.withinBound() ? "invalid" : ofWinner ? "valid" : "quiet", across, up, 4, tip);
      if (ofWinner && each.chosen()) {
        boolean left = across > Plot.WIDTH * 0.5;
        plot.dot("ring.won", across, up, 7.5, tip);
        plot.text(left ? "mark.end" : "mark", across + (left ? -10 : 10), up - 9, load);
      }
    }
    return plot.card(
        "throughput",
        TITLE,
        "One timing for each load, noise included. Blue dots are the winner's engine, grey ones are other engines%s. The line is the best throughput that each latency buys."
            .formatted(bound == null ? "" : ", and orange rings miss the bound"));
  }

  /** The loads that no other beats in both throughput and latency, from the quickest on. */
  static List<LoadResult> frontier(List<LoadResult> loads) {
    List<LoadResult> frontier = new ArrayList<>();
    for (LoadResult each :
        loads.stream().sorted(Comparator.comparingDouble(LoadResult::p99Ms)).toList()) {
      if (frontier.isEmpty()
          || each.samplesPerSecond() > frontier.get(frontier.size() - 1).samplesPerSecond()) {
        frontier.add(each);
      }
    }
    return frontier;
  }
}
