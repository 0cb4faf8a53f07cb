package dev.routetuner.client.report;

import dev.routetuner.core.error.Printable;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An HTML or SVG element. Text and attribute values are always escaped when it is written. */
final class Element {
  private static final Set<String> VOID = Set.of("meta", "input");

  private final String name;
  private final StringBuilder attributes = new StringBuilder();
  private final StringBuilder content = new StringBuilder();

  private Element(String name) {
    this.name = name;
  }

  /** An element such as {@code p}, or with classes {@code p.note.small}. */
  static Element of(String selector) {
    int dot = selector.indexOf('.');
    return dot < 0
        ? new Element(selector)
        : new Element(selector.substring(0, dot))
            .set("class", selector.substring(dot + 1).replace('.', ' '));
  }

  static Element of(String selector, String text) {
    return of(selector).text(text);
  }

  /** A table with a row of headings, in a box that scrolls. */
  static Element table(String style, List<String> columns, Element body) {
    Element head = of("tr");
    columns.forEach(column -> head.add(of("th", column).set("scope", "col")));
    return of("div.scroll").add(of("table." + style).add(of("thead").add(head), body));
  }

  /** A route whose lines break between its knobs, and not after their dashes. */
  static Element route(String route) {
    Element code = of("code.route");
    for (String knob : route.split(" ", -1)) {
      code.text(code.content.isEmpty() ? "" : " ").add(of("span", knob));
    }
    return code;
  }

  /** A style sheet or script of our own, which HTML takes unescaped. */
  static Element ownCode(String name, String code) {
    Element element = new Element(name);
    element.content.append(code);
    return element;
  }

  Element set(String attribute, String value) {
    escape(value, attributes.append(' ').append(attribute).append("=\"")).append('"');
    return this;
  }

  /** Sets a coordinate. */
  Element set(String attribute, double value) {
    return set(attribute, coordinate(value));
  }

  Element text(String text) {
    escape(text, content);
    return this;
  }

  /** Adds children as they are now. */
  Element add(Element... children) {
    Stream.of(children).forEach(content::append);
    return this;
  }

  static String coordinate(double value) {
    return Double.toString(Math.round(value * 10) / 10.0);
  }

  @Override
  public String toString() {
    return "<" + name + attributes + ">" + (VOID.contains(name) ? "" : content + "</" + name + ">");
  }

  private static StringBuilder escape(String given, StringBuilder out) {
    String text =
        given.replace('\t', ' ').lines().map(Printable::line).collect(Collectors.joining("\n"));
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      switch (c) {
        case '&' -> out.append("&amp;");
        case '<' -> out.append("&lt;");
        case '>' -> out.append("&gt;");
        case '"' -> out.append("&quot;");
        default -> out.append(c);
      }
    }
    return out;
  }
}
