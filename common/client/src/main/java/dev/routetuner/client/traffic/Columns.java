package dev.routetuner.client.traffic;

import dev.routetuner.client.text.Text;
import dev.routetuner.client.traffic.OpenDimensions.Source;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** What a traffic file's header says of its rows. A refusal's message follows a line's number. */
final class Columns {
  private static final String WEIGHT = "weight";
  private static final Pattern NOISE = Pattern.compile("[^\\p{L}\\p{N}]");

  /** To ignore one of these would give every shape the same weight. */
  private static final Pattern LIKE_WEIGHT =
      Pattern.compile("weight.+|counts?|share|freq(uency)?|percent(age)?|requests|probability");

  private final List<String> names;
  private final OpenDimensions dimensions;
  private final boolean decimalComma;
  private final Map<Integer, Source> sources = new LinkedHashMap<>();
  private final List<Integer> weights = new ArrayList<>();
  private final List<String> unread = new ArrayList<>();
  private final List<String> ambiguous = new ArrayList<>();

  /** With {@code decimalComma}, the file may come from where a point groups digits. */
  Columns(List<String> names, OpenDimensions dimensions, boolean decimalComma) {
    this.names = names;
    this.dimensions = dimensions;
    this.decimalComma = decimalComma;
    List<Source> all = dimensions.sources();
    for (int column = 0; column < names.size(); column++) {
      String name = names.get(column);
      String plain = plain(name);
      List<Source> meant = all.stream().filter(each -> each.name().equals(name)).limit(1).toList();
      if (meant.isEmpty() && !plain.isEmpty()) {
        meant = all.stream().filter(each -> plain(each.name()).equals(plain)).toList();
      }
      if (meant.size() > 1) {
        ambiguous.add(name);
      }
      if (!meant.isEmpty()) {
        sources.put(column, meant.get(0));
      } else if (plain.equals(WEIGHT)) {
        weights.add(column);
      } else if (!name.isEmpty()) {
        unread.add(Text.line(name, 40));
      }
    }
  }

  /** A name without its case, spaces and punctuation. */
  private static String plain(String name) {
    return NOISE.matcher(name).replaceAll("").toLowerCase(Locale.ROOT);
  }

  int width() {
    return names.size();
  }

  int known() {
    return sources.size() + weights.size();
  }

  List<String> unread() {
    return unread;
  }

  /** Whether a row sets every open dimension. */
  boolean complete() {
    return missing().isEmpty();
  }

  private List<String> missing() {
    Set<Integer> set = new HashSet<>();
    sources.values().forEach(source -> set.addAll(source.axes()));
    return IntStream.range(0, dimensions.count())
        .filter(dimension -> !set.contains(dimension))
        .mapToObj(dimensions::column)
        .distinct()
        .toList();
  }

  /** Refuses a header by which the rows cannot be read, or might be misread. */
  void check() {
    if (!complete()) {
      throw new BadRequestException(
          "the header has no column for %s%s. Name the model's dynamic inputs or its dimensions, as in %s."
              .formatted(
                  Errors.list(missing(), 8),
                  unread.isEmpty() ? "" : ", and the model has no " + Errors.list(unread, 4),
                  Text.line(dimensions.example(), 200)));
    }
    if (!ambiguous.isEmpty()) {
      throw new BadRequestException(
          "the column '%s' fits several of the model's names. Spell it exactly."
              .formatted(ambiguous.get(0)));
    }
    if (weights.size() > 1) {
      throw new BadRequestException("there are two columns named weight. Keep one.");
    }
    for (String name : unread) {
      if (weights.isEmpty() && LIKE_WEIGHT.matcher(plain(name)).matches()) {
        throw new BadRequestException(
            "the column '%s' may be the weight. Name it weight, or else remove it."
                .formatted(name));
      }
    }
  }

  /** False for a blank row, a comment, and the header again, as in logs that were joined. */
  boolean holdsRequest(List<String> row) {
    int first = sources.keySet().iterator().next();
    return !row.stream().allMatch(String::isBlank)
        && !(row.get(0).startsWith("#") && (row.size() < names.size() || first == 0))
        && !cell(row, first).replace("\uFEFF", "").equals(names.get(first));
  }

  /** The size of each open dimension. */
  long[] sizes(List<String> row) {
    if (row.stream().skip(names.size()).anyMatch(cell -> !cell.isBlank())) {
      throw new BadRequestException(
          "it has %d cells, and the header has %d. Write a shape as 8x128, and a weight as 0.5."
              .formatted(row.size(), names.size()));
    }
    long[] sizes = new long[dimensions.count()];
    Arrays.fill(sizes, -1);
    sources.forEach(
        (column, source) -> {
          List<Long> shape = shape(source, cell(row, column));
          for (int axis = 0; axis < shape.size(); axis++) {
            int dimension = source.axes().get(axis);
            if (dimension == OpenDimensions.FIXED) {
              continue;
            }
            if (sizes[dimension] >= 0 && sizes[dimension] != shape.get(axis)) {
              throw new BadRequestException(
                  "%s is both %d and %d. The model has one size for it."
                      .formatted(dimensions.column(dimension), sizes[dimension], shape.get(axis)));
            }
            sizes[dimension] = shape.get(axis);
          }
        });
    return sizes;
  }

  double weight(List<String> row) {
    return weights.isEmpty() ? 1 : Cells.weight(cell(row, weights.get(0)), decimalComma);
  }

  private static List<Long> shape(Source source, String cell) {
    Port input = source.input();
    if (input == null) {
      return List.of(Cells.size(source.name(), cell));
    }
    List<Long> shape = Cells.shape(source.name(), cell);
    if (!input.accepts(shape)) {
      throw Cells.refusal(
          source.name(),
          cell,
          "The model takes %s: give every dimension, and keep the fixed ones."
              .formatted(input.describeShape()));
    }
    return shape;
  }

  private static String cell(List<String> row, int column) {
    return column < row.size() ? row.get(column) : "";
  }
}
