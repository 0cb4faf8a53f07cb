package dev.routetuner.client.report;

import dev.routetuner.core.error.Printable;
import java.util.List;
import java.util.function.DoubleFunction;
import java.util.regex.Pattern;

/** An inline SVG drawing. Its colours come from the page's style sheet. */
final class Plot {
  static final int WIDTH = 560;
  static final int LEFT = 62;
  static final int RIGHT = WIDTH - 14;
  static final int TOP = 14;

  /** The height of a line of a name. */
  static final int LINE = 13;

  /** The lower edge of the area in which data is drawn. */
  final int bottom;

  private final Element svg;

  Plot(String description, int bottom) {
    this.bottom = bottom;
    svg =
        Element.of("svg")
            .set("viewBox", "0 0 " + WIDTH + " " + (bottom + 44))
            .set("role", "img")
            .set("aria-label", description);
  }

  void xAxis(Scale scale, double leastStep, DoubleFunction<String> label, String title) {
    xAxis(scale, scale.ticks(leastStep), label, title);
  }

  void xAxis(Scale scale, List<Double> ticks, DoubleFunction<String> label, String title) {
    for (double tick : ticks) {
      line("grid", scale.at(tick), TOP, scale.at(tick), bottom);
      text("tick.middle", scale.at(tick), bottom + 16, label.apply(tick));
    }
    text("tick.middle", (scale.from() + scale.to()) / 2, bottom + 36, title);
  }

  void yAxis(Scale scale, DoubleFunction<String> label, String title) {
    for (double tick : scale.ticks(0)) {
      line("grid", LEFT, scale.at(tick), RIGHT, scale.at(tick));
      text("tick.end", LEFT - 6, scale.at(tick) + 4, label.apply(tick));
    }
    svg.add(
        Element.of("text.tick.middle", title)
            .set("transform", "translate(11 " + (TOP + bottom) / 2 + ") rotate(-90)"));
  }

  void line(String style, double x1, double y1, double x2, double y2) {
    svg.add(Element.of("line." + style).set("x1", x1).set("y1", y1).set("x2", x2).set("y2", y2));
  }

  /** A dashed line over the whole height, with its value. */
  void limit(double at, String value) {
    line("limit", at, TOP, at, bottom);
    boolean left = at > WIDTH / 2.0;
    text(left ? "warn.end" : "warn", at + (left ? -5 : 5), bottom - 6, "limit " + value);
  }

  /** Shades the whole height between two places. */
  void band(String style, double left, double right) {
    svg.add(
        Element.of("rect." + style)
            .set("x", left)
            .set("y", TOP)
            .set("width", Math.max(0, right - left))
            .set("height", bottom - TOP));
  }

  void dot(String style, double x, double y, double radius, String tip) {
    svg.add(
        Element.of("circle." + style)
            .set("cx", x)
            .set("cy", y)
            .set("r", radius)
            .add(Element.of("title", tip)));
  }

  void path(String style, String commands) {
    svg.add(Element.of("path." + style).set("d", commands));
  }

  /**
   * A line that holds each of {@code corners}' heights until the next, and the last to {@code end}.
   */
  void steps(String style, List<double[]> corners, double end) {
    StringBuilder commands = new StringBuilder();
    for (double[] corner : corners) {
      boolean first = commands.isEmpty();
      commands.append(first ? 'M' : 'H').append(Element.coordinate(corner[0]));
      commands.append(first ? ' ' : 'V').append(Element.coordinate(corner[1]));
    }
    path(style, commands + "H" + Element.coordinate(end));
  }

  void text(String style, double x, double y, String text) {
    svg.add(Element.of("text." + style, text).set("x", x).set("y", y));
  }

  /**
   * A route or a knob in lines of up to {@code width} characters. It is never cut short, since
   * names often differ only at their ends.
   */
  static List<String> wrap(String name, int width) {
    return Pattern.compile(
            "\\S.{0,%d}(?= |$)|\\S{1,%d}(?<=[:,_])|\\S{1,%d}".formatted(width - 1, width, width))
        .matcher(Printable.line(name))
        .results()
        .map(line -> line.group())
        .toList();
  }

  /** The lines of a name from {@code y} down, with {@code whole} as their tip. */
  void name(String style, double x, double y, List<String> lines, String whole) {
    for (int i = 0; i < lines.size(); i++) {
      svg.add(
          Element.of("text.name." + style, lines.get(i))
              .set("x", x)
              .set("y", y + i * LINE)
              .add(Element.of("title", whole)));
    }
  }

  /** A titled section of the page with this drawing, and a note on how to read it. */
  Element card(String id, String title, String note) {
    return Element.of("section")
        .set("id", id)
        .add(Element.of("h2", title), svg, Element.of("p.note", note));
  }

  /** A section that says why it has no drawing. */
  static Element empty(String id, String title, String why) {
    return Element.of("section")
        .set("id", id)
        .add(Element.of("h2", title), Element.of("p.note", why));
  }
}
