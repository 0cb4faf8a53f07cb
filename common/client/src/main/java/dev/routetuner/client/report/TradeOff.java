package dev.routetuner.client.report;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.client.text.AccuracyFigure;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

/** Speed against loss, with the limit and the frontier. */
final class TradeOff {
  private static final String ID = "trade-off";
  private static final String TITLE = "Speed against loss";

  /** Beyond this, dots are merged by pixel and only the notable ones have tips. */
  private static final int SEPARATE_DOTS = 500;

  private static final int ZERO_AT = Plot.LEFT + 14;

  private final JobResult result;
  private final List<TimedRow> timed;
  private final Plot plot = new Plot(TITLE, 270);
  private final ToDoubleFunction<TimedRow> height;

  private TradeOff(JobResult result, List<TimedRow> timed) {
    this.result = result;
    this.timed = timed;
    Optional<TimedRow> baseline = timed.stream().filter(each -> each.row().baseline()).findFirst();
    double unit = baseline.map(TimedRow::ms).orElse(1000.0);
    Scale y =
        Scale.around(
            timed.stream().mapToDouble(each -> unit / each.ms()), plot.bottom, Plot.TOP + 12);
    plot.yAxis(
        y,
        tick -> Scale.number(tick) + (baseline.isPresent() ? "x" : ""),
        baseline.isPresent()
            ? "speed over the default"
            : (timed.get(0).speed() == Speed.TIME ? "runs" : "samples") + " a second");
    height = each -> y.at(unit / each.ms());
  }

  static Element of(JobResult result, List<TimedRow> timed) {
    if (timed.isEmpty()) {
      return Plot.empty(ID, TITLE, "No engine was timed.");
    }
    List<TimedRow> judged = timed.stream().filter(TimedRow::hasFigure).toList();
    if (judged.isEmpty()) {
      return new TradeOff(result, timed).byOrder();
    }
    AccuracyFigure figure = judged.get(0).figure();
    TradeOff chart = new TradeOff(result, judged);
    return figure.isLoss() ? chart.byLoss(figure) : chart.byScore(figure);
  }

  /** The engines that no other beats in both speed and loss, from the most accurate on. */
  static List<TimedRow> frontier(List<TimedRow> timed) {
    List<TimedRow> frontier = new ArrayList<>();
    for (TimedRow each :
        timed.stream()
            .sorted(
                Comparator.comparingDouble(TimedRow::accuracy).thenComparingDouble(TimedRow::ms))
            .toList()) {
      if (frontier.isEmpty() || each.ms() < frontier.get(frontier.size() - 1).ms()) {
        frontier.add(each);
      }
    }
    return frontier;
  }

  private Element byOrder() {
    Map<String, Integer> order = new HashMap<>();
    result.candidates().forEach(row -> order.put(row.id(), order.size() + 1));
    Scale x = Scale.around(DoubleStream.of(1, order.size()), Plot.LEFT, Plot.RIGHT);
    plot.xAxis(x, 1, Scale::number, "candidate");
    draw(each -> x.at(requireNonNull(order.get(each.row().id()))), List.of());
    return plot.card(
        ID,
        "Speed of each candidate",
        "There is no loss or score to plot, so the candidates stand in their order."
            + (result.accuracy() != null && !result.accuracy().metrics().isEmpty()
                ? ""
                : " Add --accuracyThreshold to see the trade."));
  }

  /** More may be better or worse, so there is no frontier. */
  private Element byScore(AccuracyFigure figure) {
    Double limit = figure.limit();
    DoubleStream scores = timed.stream().mapToDouble(TimedRow::accuracy);
    Scale x =
        Scale.around(
            limit == null ? scores : DoubleStream.concat(scores, DoubleStream.of(limit)),
            Plot.LEFT,
            Plot.RIGHT);
    plot.xAxis(x, 0, Scale::number, figure.name());
    if (limit != null) {
      plot.limit(x.at(limit), Text.score(limit));
    }
    draw(each -> x.at(each.accuracy()), List.of());
    return plot.card(
        ID,
        "Speed against score",
        "One timing each, noise included."
            + (limit == null ? "" : " Only engines that could win ran all of the search samples."));
  }

  private Element byLoss(AccuracyFigure figure) {
    Double limit = figure.limit();
    double[] powers =
        DoubleStream.concat(
                timed.stream().mapToDouble(TimedRow::accuracy),
                DoubleStream.of(requireNonNullElse(limit, 0.0)))
            .filter(loss -> loss > 0)
            .map(Math::log10)
            .sorted()
            .toArray();
    Scale x =
        new Scale(
            powers.length == 0 ? -6 : Math.floor(powers[0] - 0.1),
            powers.length == 0 ? 0 : Math.ceil(powers[powers.length - 1] + 0.3),
            ZERO_AT + 40,
            Plot.RIGHT - 6);
    DoubleUnaryOperator place = loss -> loss > 0 ? x.at(Math.log10(loss)) : ZERO_AT;
    plot.xAxis(x, 1, power -> "1e" + Math.round(power), figure.name() + ", worst output");
    plot.text("tick.middle", ZERO_AT, plot.bottom + 16, "0");
    if (limit != null) {
      double at = place.applyAsDouble(limit);
      plot.band("beyond", at, Plot.RIGHT);
      plot.limit(at, Text.loss(limit));
    }
    List<TimedRow> frontier = frontier(timed);
    ToDoubleFunction<TimedRow> across = each -> place.applyAsDouble(each.accuracy());
    plot.steps(
        "frontier",
        frontier.stream()
            .map(each -> new double[] {across.applyAsDouble(each), height.applyAsDouble(each)})
            .toList(),
        Plot.RIGHT);
    draw(across, frontier);
    return plot.card(
        ID,
        TITLE,
        "One timing each, noise included. Blue dots are valid, and orange rings miss the limit. The line is the frontier: the best speed that each loss buys.");
  }

  private void draw(ToDoubleFunction<TimedRow> across, List<TimedRow> frontier) {
    boolean many = timed.size() > SEPARATE_DOTS;
    if (many) {
      timed.stream()
          .collect(
              Collectors.groupingBy(
                  TimedRow::valid,
                  TreeMap::new,
                  Collectors.mapping(
                      each ->
                          "M"
                              + Math.round(across.applyAsDouble(each))
                              + " "
                              + Math.round(height.applyAsDouble(each))
                              + "h0",
                      Collectors.toCollection(TreeSet::new))))
          .forEach(
              (valid, dots) ->
                  plot.path(valid ? "cloud.valid" : "cloud.invalid", String.join("", dots)));
    }
    for (TimedRow each : many ? frontier : timed) {
      plot.dot(
          each.valid() ? "valid" : "invalid",
          across.applyAsDouble(each),
          height.applyAsDouble(each),
          4,
          each.describe());
    }
    String winner = result.winner() == null ? null : result.winner().candidateId();
    for (TimedRow each : timed) {
      boolean won = each.row().id().equals(winner);
      if (won || each.row().baseline()) {
        double x = across.applyAsDouble(each);
        double y = height.applyAsDouble(each);
        // Above and to the left of the frontier there are no dots.
        boolean left = x > Plot.WIDTH * (won ? 0.35 : 0.75);
        plot.dot(won ? "ring.won" : "ring", x, y, 7.5, each.describe());
        plot.text(
            left ? "mark.end" : "mark",
            x + (left ? -10 : 10),
            y + (won ? -9 : 16),
            !won ? "default" : each.row().baseline() ? "default, the winner" : "winner");
      }
    }
  }
}
