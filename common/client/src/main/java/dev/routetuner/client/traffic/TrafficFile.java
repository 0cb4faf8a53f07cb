package dev.routetuner.client.traffic;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.files.UserFiles;
import dev.routetuner.onnx.io.ModelSignature;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** A CSV file with a row for each request, or for each shape and its weight. */
public final class TrafficFile {
  private static final long MAX_BYTES = 1L << 30;
  private static final int MAX_DISTINCT = 1_000_000;
  private static final int MAX_TITLE_LINES = 50;

  private final OpenDimensions dimensions;
  private final SortedMap<long[], Double> weights = new TreeMap<>(Arrays::compare);
  private final String subject;
  private long line;

  private record Header(char delimiter, Columns columns) {}

  private TrafficFile(Path file, ModelSignature model) {
    subject = "--traffic=" + file;
    dimensions = new OpenDimensions(model);
  }

  /**
   * The shapes that stand for the file's requests, from the smallest on. Their weights add up to 1.
   *
   * @param warnings hears of columns that are not read
   * @throws BadRequestException with the line, if the file does not fit the model
   */
  public static List<TrafficShape> read(
      Path file, ModelSignature model, Consumer<String> warnings) {
    TrafficFile traffic = new TrafficFile(file, model);
    try {
      traffic.read(file, warnings);
    } catch (IOException e) {
      throw UserFiles.unreadable(traffic.subject, e);
    }
    return traffic.reduce();
  }

  private void read(Path file, Consumer<String> warnings) throws IOException {
    if (dimensions.count() == 0) {
      throw refusal("has nothing to set, since the model has no dynamic input. Leave it out.");
    }
    if (UserFiles.head(file, subject).indexOf('\0') >= 0) {
      throw refusal("is UTF-16, a workbook or an archive. Save it as a CSV file in UTF-8.");
    }
    if (Files.size(file) > MAX_BYTES) {
      throw refusal("is larger than 1 GiB. Give a sample of it, or each shape once with a weight.");
    }
    try (BufferedReader in =
        new BufferedReader(new InputStreamReader(Files.newInputStream(file), UTF_8))) {
      Header header = header(in);
      atLine(header.columns()::check);
      rows(in, header);
      if (!header.columns().unread().isEmpty()) {
        warnings.accept(
            "%s has columns that are no dynamic input, dimension or weight, and are not read: %s."
                .formatted(subject, Errors.list(header.columns().unread(), 8)));
      }
    }
  }

  /** Reads up to the first line that names every open dimension, whatever its delimiter. */
  private Header header(BufferedReader in) throws IOException {
    Comparator<Header> fit =
        Comparator.comparingInt((Header each) -> each.columns().known())
            .thenComparingInt(each -> each.columns().width());
    Header best = split("", ',');
    long bestLine = 1;
    for (String text; line < MAX_TITLE_LINES && (text = in.readLine()) != null; ) {
      line++;
      String plain = text.replace("\uFEFF", "");
      Header header =
          Stream.of(',', ';', '\t', '|').map(each -> split(plain, each)).max(fit).orElseThrow();
      if (header.columns().complete()) {
        return header;
      }
      if (fit.compare(header, best) > 0) {
        best = header;
        bestLine = line;
      }
    }
    if (line == 0) {
      throw refusal("is empty. Start it with a header such as " + dimensions.example() + ".");
    }
    line = bestLine;
    return best;
  }

  private Header split(String text, char delimiter) {
    List<String> cells;
    try (CSVParser parser = CSVParser.parse(text, format(delimiter))) {
      cells = parser.stream().flatMap(CSVRecord::stream).toList();
    } catch (IOException | UncheckedIOException openQuote) {
      cells = List.of();
    }
    return new Header(delimiter, new Columns(cells, dimensions, delimiter == ';'));
  }

  private void rows(BufferedReader in, Header header) throws IOException {
    long headerLine = line;
    CSVParser parser = CSVParser.parse(in, format(header.delimiter()));
    try {
      for (CSVRecord row : parser) {
        line = headerLine + parser.getCurrentLineNumber();
        atLine(() -> add(row.toList(), header.columns()));
      }
    } catch (UncheckedIOException e) {
      if (!(e.getCause() instanceof CSVException)) {
        throw e.getCause();
      }
      throw new BadRequestException(
          "Line %d of %s: a quote is never closed.".formatted(line + 1, subject), e);
    }
  }

  private void add(List<String> row, Columns columns) {
    if (!columns.holdsRequest(row)) {
      return;
    }
    weights.merge(columns.sizes(row), columns.weight(row), Double::sum);
    if (weights.size() > MAX_DISTINCT) {
      throw new BadRequestException(
          String.format(
              Locale.ROOT,
              "there are more than %,d different shapes. Give a sample of the requests.",
              MAX_DISTINCT));
    }
  }

  private List<TrafficShape> reduce() {
    if (weights.isEmpty()) {
      throw refusal("has a header and no request. Add a row for each request, or each shape.");
    }
    if (weights.values().stream().allMatch(weight -> weight == 0)) {
      throw refusal("has no weight above 0.");
    }
    return ShapeGroups.of(weights).stream()
        .map(
            group ->
                new TrafficShape(
                    dimensions.shapes(group.typical()),
                    group.share(),
                    group.exact() ? Map.of() : dimensions.shapes(group.least()),
                    group.exact() ? Map.of() : dimensions.shapes(group.greatest())))
        .toList();
  }

  private static CSVFormat format(char delimiter) {
    return CSVFormat.EXCEL
        .builder()
        .setDelimiter(delimiter)
        .setIgnoreSurroundingSpaces(true)
        .setTrim(true)
        .setLenientEof(false)
        .get();
  }

  private void atLine(Runnable step) {
    try {
      step.run();
    } catch (BadRequestException e) {
      throw new BadRequestException(
          "Line %d of %s: %s".formatted(line, subject, e.getMessage()), e);
    }
  }

  private BadRequestException refusal(String why) {
    return new BadRequestException(subject + " " + why);
  }
}
