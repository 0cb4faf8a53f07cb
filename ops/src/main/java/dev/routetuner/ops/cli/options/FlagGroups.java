package dev.routetuner.ops.cli.options;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.ops.command.FlagList;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The flags of {@code tune} by subject, and the picocli command that fills them in. */
final class FlagGroups {
  private static final int WIDTH = 100;
  private static final int NAME_WIDTH = 36;

  final FileFlags files = new FileFlags();
  final SearchFlags search = new SearchFlags();
  final TensorFlags tensors = new TensorFlags();
  final AccuracyFlags accuracy = new AccuracyFlags();
  final DataSetFlags data = new DataSetFlags();
  final TimingFlags timing = new TimingFlags();
  final ServingFlags serving = new ServingFlags();
  final BuilderFlags builder = new BuilderFlags();
  final PrecisionFlags precision = new PrecisionFlags();
  final TargetFlags target = new TargetFlags();
  final OperatorFlags operator = new OperatorFlags();
  final GeneralFlags general = new GeneralFlags();

  private final CommandSpec spec = CommandSpec.create().name("routetuner tune");

  /** The flags that every command has. */
  static final class GeneralFlags {
    @Option(names = FlagNames.VERBOSE, description = "Show logs, and stack traces of errors.")
    boolean verbose;

    // With a short flag, picocli would not take a value such as -h_fusion=on.
    @Option(names = FlagNames.HELP, description = "Show this text, as -h does.")
    boolean help;
  }

  FlagGroups() {
    add("Model and results", files);
    add("Search", search);
    add("Shapes and tensors", tensors);
    add("Accuracy", accuracy);
    add("Data set and task metrics", data);
    add("Timing", timing);
    add("Traffic and throughput", serving);
    add("TensorRT's builder, for every route", builder);
    add("Precision, on TensorRT 10", precision);
    add("Where the job runs", target);
    add("This machine; a cluster's operator sets these", operator);
    add("General", general);
  }

  /** Fills in the groups, with relative paths taken from {@code folder}. */
  Arguments read(List<String> args, Path folder) {
    Arguments arguments = new Arguments(args, spec);
    try {
      new CommandLine(spec)
          .setExpandAtFiles(false)
          .setPosixClusteredShortOptionsAllowed(false)
          .setOverwrittenOptionsAllowed(true)
          .registerConverter(Path.class, text -> Values.path(folder, text))
          .registerConverter(Double.class, Values::amount)
          .registerConverter(double.class, Values::amount)
          .registerConverter(Integer.class, Values::integer)
          .registerConverter(int.class, Values::integer)
          .parseArgs(arguments.kept().toArray(String[]::new));
    } catch (UnmatchedArgumentException e) {
      String stray = e.getUnmatched().isEmpty() ? e.getMessage() : e.getUnmatched().get(0);
      throw new BadRequestException(
          "'%s' belongs to no flag. Write --flag=value, and put a value with spaces in quotes: --tuneBuildRoutes='-a=[x|y] -b=z'."
              .formatted(stray),
          e);
    } catch (ParameterException e) {
      throw e.getCause() instanceof BadRequestException refusal
          ? refusal
          : new BadRequestException(Errors.describe(e), e);
    }
    return arguments;
  }

  /** Every spelling of every flag. */
  Set<String> names() {
    return spec.optionsMap().keySet();
  }

  /** Every spelling of the flags of one of the groups. */
  Set<String> names(Object group) {
    return spec.mixins().values().stream()
        .filter(mixin -> mixin.userObject().equals(group))
        .flatMap(mixin -> mixin.optionsMap().keySet().stream())
        .collect(Collectors.toSet());
  }

  String list() {
    return FlagList.json(spec);
  }

  String usage() {
    StringBuilder text =
        new StringBuilder(
            """
            Usage: routetuner tune --onnx=FILE --tuneBuildRoutes=EXPRESSION --saveEngine=FILE [flags]

            Builds the model by each route, rejects the inaccurate engines and keeps the fastest.
            A trtexec line works with only the program's name changed; see docs/trtexec.md.
            """);
    spec.mixins()
        .forEach(
            (heading, group) ->
                text.append('\n').append(heading).append('\n').append(table(group)));
    return text.toString();
  }

  private void add(String heading, Object group) {
    spec.addMixin(heading, CommandSpec.forAnnotatedObject(group));
  }

  private static String table(CommandSpec group) {
    Help.TextTable table =
        Help.TextTable.forColumns(
            Help.defaultColorScheme(Help.Ansi.OFF),
            new Help.Column(NAME_WIDTH, 2, Help.Column.Overflow.SPAN),
            new Help.Column(WIDTH - NAME_WIDTH, 1, Help.Column.Overflow.WRAP));
    table.indentWrappedLines = 0;
    group.options().stream()
        .sorted(Comparator.comparingInt(OptionSpec::order))
        .forEach(option -> table.addRowValues(synopsis(option), option.description()[0]));
    return table.toString();
  }

  private static String synopsis(OptionSpec option) {
    String names = String.join(", ", option.names());
    if (option.typeInfo().isBoolean()) {
      return names;
    }
    String value = "=" + option.paramLabel();
    return names + (option.arity().min() == 0 ? "[" + value + "]" : value);
  }
}
