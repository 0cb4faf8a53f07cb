package dev.routetuner.client.traffic;

import dev.routetuner.client.text.Text;
import dev.routetuner.core.error.BadRequestException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How a traffic file spells sizes, shapes and weights. */
final class Cells {
  private static final Pattern PLAIN = Pattern.compile("\\d{1,9}");

  /** Data frames write a whole number as 128.0, and NumPy as 1.280000e+02. */
  private static final Pattern NUMBER =
      Pattern.compile("\\+?(\\d{1,30}([.,]\\d{0,30})?|[.,]\\d{1,30})([eE][-+]?\\d{1,2})?");

  private static final Pattern GROUPED =
      Pattern.compile("([1-9]\\d{0,2}([,.'\\h])\\d{3}(?:\\2\\d{3}){0,4})(?:(?!\\2)[.,](\\d+))?");
  private static final Pattern ONE_GROUP = Pattern.compile("[1-9]\\d{0,2}[.,]\\d{3}");
  private static final Pattern BRACKETED =
      Pattern.compile("(?:torch\\.Size\\()?[\\[(](.*?),?[])]+");
  private static final Pattern TIMES = Pattern.compile("[xX*\u00d7]");
  private static final Pattern SPACE = Pattern.compile("^\\h+|\\h+$");

  private Cells() {}

  static long size(String column, String cell) {
    long size = whole(cell);
    if (size < 0) {
      throw refusal(
          column,
          cell,
          "Write a whole number in plain digits, from 0 to " + Integer.MAX_VALUE + ".");
    }
    return size;
  }

  /** Such as 8x128, or [8, 128] as a program prints it. */
  static List<Long> shape(String column, String cell) {
    Matcher list = BRACKETED.matcher(cell);
    List<Long> shape =
        Stream.of(list.matches() ? list.group(1).split(",", -1) : TIMES.split(cell, -1))
            .map(Cells::whole)
            .toList();
    if (shape.contains(-1L)) {
      throw refusal(column, cell, "Write the input's sizes joined by x, as in 8x128.");
    }
    return shape;
  }

  /** A count, a share or a percentage. */
  static double weight(String cell, boolean decimalComma) {
    boolean percent = cell.endsWith("%");
    String text = strip(percent ? cell.substring(0, cell.length() - 1) : cell);
    boolean oneGroup = ONE_GROUP.matcher(text).matches();
    if (oneGroup && !percent && (decimalComma || text.contains(","))) {
      throw refusal(
          "weight",
          cell,
          "That may be a thousand times more or less: write %s, or %s0."
              .formatted(text.replaceAll("\\D", ""), text));
    }
    double weight = number(oneGroup ? text : ungroup(text));
    if (Double.isNaN(weight)) {
      throw refusal("weight", cell, "Write a number of 0 or more, such as 120, 0.3 or 30%.");
    }
    return percent ? weight / 100 : weight;
  }

  static BadRequestException refusal(String column, String cell, String advice) {
    return new BadRequestException(
        "%s is %s. %s"
            .formatted(column, cell.isEmpty() ? "empty" : "'" + Text.line(cell, 60) + "'", advice));
  }

  /** -1 unless it is a size. 1,024 can only be one number, but 1.000 can be two. */
  private static long whole(String cell) {
    // A log has millions of these.
    if (PLAIN.matcher(cell).matches()) {
      return Long.parseLong(cell);
    }
    String text = strip(cell);
    boolean unclear = text.endsWith("000") && ONE_GROUP.matcher(text).matches();
    double size = unclear ? Double.NaN : number(ungroup(text));
    return size == Math.rint(size) && size <= Integer.MAX_VALUE ? (long) size : -1;
  }

  private static String ungroup(String text) {
    Matcher grouped = GROUPED.matcher(text);
    return grouped.matches()
        ? grouped.group(1).replace(grouped.group(2), "")
            + (grouped.group(3) == null ? "" : "." + grouped.group(3))
        : text;
  }

  private static double number(String text) {
    return NUMBER.matcher(text).matches() ? Double.parseDouble(text.replace(',', '.')) : Double.NaN;
  }

  private static String strip(String text) {
    return text.length() > 100 ? text : SPACE.matcher(text).replaceAll("");
  }
}
