package dev.routetuner.common.route;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.error.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads route expressions: {@code -knob=[a|b|c]} varies a knob and {@code -knob=a} fixes it. */
public final class Expression {
  private static final int MAX_FILE_BYTES = 1 << 20;
  private static final Pattern INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,9}");

  private Expression() {}

  /**
   * The axes of {@code text}, in its order.
   *
   * @throws BadRequestException if it is empty or malformed, or {@code knobs} do not allow it
   */
  public static List<Axis> parse(String text, List<Knob> knobs) {
    List<Term> terms = Term.split(text);
    if (terms.isEmpty()) {
      throw new BadRequestException("The expression is empty. Name a knob, as in -knob=[a|b].");
    }
    Map<String, Knob> byName = new LinkedHashMap<>();
    knobs.forEach(knob -> byName.putIfAbsent(knob.name(), knob));
    return terms.stream().map(term -> axis(term, byName)).toList();
  }

  /** The knobs that a well-formed expression names, whether or not a back end has them. */
  public static List<String> knobNames(String text) {
    return Term.split(text).stream().map(Term::knob).toList();
  }

  /**
   * The expression in a route file, on one line. The file is UTF-8, or UTF-16 with a byte order
   * mark; {@code #} starts a comment.
   */
  public static String fromFile(Path file) {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_FILE_BYTES + 1);
    } catch (IOException e) {
      throw new BadRequestException(
          "Cannot read the route file %s (%s). Check --tuneBuildRouteFile."
              .formatted(file, Errors.describe(e)),
          e);
    }
    String text = decode(bytes);
    if (bytes.length > MAX_FILE_BYTES || text.indexOf('\0') >= 0) {
      throw new BadRequestException(
          "%s is no route file: give a UTF-8 text file of up to 1 MiB with one -knob=[a|b] a line."
              .formatted(file));
    }
    String expression =
        text.lines()
            .map(line -> line.contains("#") ? line.substring(0, line.indexOf('#')) : line)
            .map(String::strip)
            .filter(line -> !line.isEmpty())
            .collect(Collectors.joining(" "));
    if (expression.isEmpty()) {
      throw new BadRequestException(
          "The route file %s names no knob. Add lines such as -knob=[a|b].".formatted(file));
    }
    return expression;
  }

  private static String decode(byte[] bytes) {
    int mark = bytes.length < 2 ? 0 : Short.toUnsignedInt(ByteBuffer.wrap(bytes).getShort());
    // Files that were joined end to end have a mark at the start of each part.
    return new String(bytes, mark == 0xFEFF || mark == 0xFFFE ? UTF_16 : UTF_8)
        .replace("\uFEFF", "");
  }

  private static Axis axis(Term term, Map<String, Knob> knobs) {
    Knob knob = knobs.get(term.knob());
    if (knob == null) {
      throw term.refuse(
          "there is no knob %s. %s --helpBuildRoute describes them all."
              .formatted(term.knob(), Errors.suggest(term.knob(), knobs.keySet())));
    }
    for (String value : term.values()) {
      if (knob.name().equals(PrecisionKnobs.EXCEPT)) {
        continue;
      }
      if (knob.values().isEmpty()) {
        checkInteger(term, value);
      } else if (!knob.values().contains(value)) {
        throw term.refuse(
            "%s does not take %s. %s"
                .formatted(knob.name(), value, Errors.suggest(value, knob.values())));
      }
    }
    return new Axis(knob.name(), term.values(), knob.defaultValue(), term.varies());
  }

  /** Allows one spelling of each number, so that equal routes are equal as text. */
  private static void checkInteger(Term term, String value) {
    KnobCatalog.Range range = KnobCatalog.range(term.knob());
    if (!INTEGER.matcher(value).matches() || !range.contains(Long.parseLong(value))) {
      throw term.refuse(
          "%s does not take %s. Give whole numbers from %d to %d, with no '+' or leading zero."
              .formatted(term.knob(), value, range.min(), range.max()));
    }
  }
}
