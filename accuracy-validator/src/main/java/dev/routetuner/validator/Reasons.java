package dev.routetuner.validator;

import java.util.regex.Pattern;

/** Keeps reasons fit for a table and a record, whoever wrote them. */
final class Reasons {
  private static final int MAX_LENGTH = 300;
  private static final Pattern BLANKS = Pattern.compile("[\\s\\p{Cc}]+");

  private Reasons() {}

  /** One line of at most 300 characters. */
  static String bounded(String text) {
    String line = BLANKS.matcher(text).replaceAll(" ").strip();
    if (line.length() <= MAX_LENGTH) {
      return line;
    }
    int end = MAX_LENGTH - 3;
    return line.substring(0, Character.isLowSurrogate(line.charAt(end)) ? end - 1 : end) + "...";
  }
}
