package dev.routetuner.client.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Maps the values from {@code least} to {@code most} onto pixels. */
record Scale(double least, double most, double from, double to) {
  private static final double PADDING = 0.08;
  private static final int TICKS = 8;

  /** A scale that holds all of {@code values}, with room round them. There must be one. */
  static Scale around(DoubleStream values, double from, double to) {
    DoubleSummaryStatistics range = values.summaryStatistics();
    double span = Math.max(range.getMax() - range.getMin(), Math.abs(range.getMax()) * 0.05);
    double room = span == 0 ? 1 : span * PADDING;
    return new Scale(range.getMin() - room, range.getMax() + room, from, to);
  }

  double at(double value) {
    return from + (value - least) / (most - least) * (to - from);
  }

  /** Round values within the scale, {@code leastStep} or more apart. */
  List<Double> ticks(double leastStep) {
    double rough = Math.max(leastStep, (most - least) / TICKS);
    double power = Math.pow(10, Math.floor(Math.log10(rough)));
    double step =
        DoubleStream.of(1, 2, 5)
            .map(each -> each * power)
            .filter(each -> each >= rough)
            .findFirst()
            .orElse(10 * power);
    double first = Math.ceil(least / step);
    return IntStream.rangeClosed(0, TICKS)
        .mapToObj(i -> (first + i) * step)
        .filter(tick -> tick <= most)
        .toList();
  }

  /** For a scale of logarithms to base 10, those of round values within it. */
  List<Double> logTicks() {
    if (most - least < 1) {
      return new Scale(Math.pow(10, least), Math.pow(10, most), from, to)
          .ticks(0).stream().map(Math::log10).toList();
    }
    List<Integer> digits = most - least > 4 ? List.of(1) : List.of(1, 2, 5);
    return IntStream.rangeClosed((int) Math.floor(least), (int) Math.floor(most))
        .boxed()
        .flatMap(power -> digits.stream().map(digit -> power + Math.log10(digit)))
        .filter(tick -> tick >= least && tick <= most)
        .toList();
  }

  /** A number in at most four digits. */
  static String number(double value) {
    return new BigDecimal(value, new MathContext(4)).stripTrailingZeros().toPlainString();
  }
}
