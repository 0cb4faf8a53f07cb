package dev.routetuner.builder.tensorrt;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reduces the engine inspector's report to what equal builds have in common. */
final class Kernels {
  /** Not read as JSON: the report may hold a bare {@code inf} or an unescaped name. */
  private static final Pattern FIELD =
      Pattern.compile(
          "\"(LayerType|TacticName|TacticValue|Format/Datatype|Format|Datatype|StreamId)\""
              + "\\s*:\\s*(?:\"([^\"]*)\"|(\\d+))");

  private Kernels() {}

  /** One line for each layer, without names; empty if the report has no details. */
  static String summarise(String report) {
    return FIELD
        .matcher(report)
        .results()
        .map(
            field ->
                (field.group(1).equals("LayerType") ? "\n" : " | ")
                    + requireNonNullElse(field.group(2), field.group(3)))
        .collect(Collectors.joining())
        .strip();
  }
}
