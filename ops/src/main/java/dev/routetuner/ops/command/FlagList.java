package dev.routetuner.ops.command;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** A command's flags as JSON, from which the Python package takes its keywords. Not public. */
public final class FlagList {
  private static final Map<Class<?>, String> TYPES =
      Map.of(
          boolean.class, "bool",
          int.class, "int",
          Integer.class, "int",
          long.class, "int",
          double.class, "float",
          Double.class, "float",
          Path.class, "path");

  private record Flag(
      String name,
      List<String> aliases,
      String type,
      boolean repeatable,
      boolean valueOptional,
      String label,
      String group,
      String description) {}

  private FlagList() {}

  /** The flags in the order of the help text, on one line. */
  public static String json(CommandSpec command) {
    Map<OptionSpec, Flag> flags = new LinkedHashMap<>();
    command
        .mixins()
        .forEach(
            (heading, group) ->
                options(group).forEach(option -> flags.put(option, flag(option, heading))));
    options(command).forEach(option -> flags.putIfAbsent(option, flag(option, "")));
    return new ObjectMapper().valueToTree(flags.values()) + "\n";
  }

  private static Stream<OptionSpec> options(CommandSpec group) {
    return group.options().stream()
        .filter(option -> !option.longestName().equals(FlagNames.HELP))
        .sorted(Comparator.comparingInt(OptionSpec::order));
  }

  private static Flag flag(OptionSpec option, String group) {
    List<String> names = List.of(option.names());
    return new Flag(
        names.get(0),
        names.subList(1, names.size()),
        TYPES.getOrDefault(option.auxiliaryTypes()[0], "str"),
        // A method sees every occurrence.
        option.isMultiValue() || option.userObject() instanceof Method,
        !option.typeInfo().isBoolean() && option.arity().min() == 0,
        option.paramLabel(),
        group,
        String.join(" ", option.description()));
  }
}
