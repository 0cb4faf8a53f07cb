package dev.routetuner.ops.command;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import java.util.List;
import picocli.CommandLine;

/** Reads the flags of a command into an object that picocli's annotations describe. */
public final class Flags {
  private Flags() {}

  /**
   * Fills {@code flags}, and says whether the command is to run: it is not if help was printed.
   *
   * @throws BadRequestException if the arguments do not fit
   */
  public static boolean parse(Object flags, List<String> args, Terminal terminal) {
    return parse(new CommandLine(flags), args, terminal);
  }

  /** As {@link #parse(Object, List, Terminal)}, with a parser that the caller has set up. */
  public static boolean parse(CommandLine parser, List<String> args, Terminal terminal) {
    parser
        .setExpandAtFiles(false)
        .setOverwrittenOptionsAllowed(true)
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(30);
    parser.getCommandSpec().usageMessage().abbreviateSynopsis(true).sortOptions(false);
    if (args.contains(FlagNames.HELP) || args.contains("-h")) {
      parser.usage(terminal.out(), CommandLine.Help.Ansi.OFF);
      return false;
    }
    if (args.contains(FlagNames.LIST_FLAGS)) {
      terminal.out().print(FlagList.json(parser.getCommandSpec()));
      return false;
    }
    try {
      parser.parseArgs(args.toArray(String[]::new));
      return true;
    } catch (CommandLine.ParameterException e) {
      throw new BadRequestException(
          "%s. See %s --help.".formatted(Errors.describe(e), parser.getCommandName()), e);
    }
  }
}
