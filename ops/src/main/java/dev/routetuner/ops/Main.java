package dev.routetuner.ops;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.Printable;
import dev.routetuner.ops.check.CheckCommand;
import dev.routetuner.ops.cli.clean.CleanCommand;
import dev.routetuner.ops.cli.demo.Demo;
import dev.routetuner.ops.cli.doctor.Doctor;
import dev.routetuner.ops.cli.jobs.CancelCommand;
import dev.routetuner.ops.cli.jobs.ReplayCommand;
import dev.routetuner.ops.cli.jobs.StatusCommand;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.cli.options.Typography;
import dev.routetuner.ops.cli.tune.TuneCommand;
import dev.routetuner.ops.command.Addresses;
import dev.routetuner.ops.command.Events;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.ProductHome;
import dev.routetuner.ops.command.SnappyLibrary;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.server.Serve;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Picks the command, and turns what goes wrong into a message and an exit code. */
public final class Main {
  private static final String USAGE =
      """
      routetuner finds the fastest inference engine for an ONNX model that is still accurate enough.

      Usage: routetuner COMMAND [FLAGS]

        demo       Tune all-MiniLM-L6-v2, with TensorRT where it is usable and else on the CPU
        tune       Run one job and wait. The word may be left out, as on a trtexec line
        serve      Keep a broker, a registry and the services running
        status     List jobs, or follow one
        cancel     Stop a job and keep its best so far
        replay     Recompute a job's result from its log
        check      Say whether a saved engine still fits this machine and its files
        clean      List what can go from the data folder, and remove it with --yes
        doctor     Say which back ends are usable, and how to get what is missing

      routetuner COMMAND --help lists a command's flags, and --version prints the version.
      With --events=FILE, a command also writes its progress, result and errors as JSON Lines.
      Exit codes: 0 there is a winner, 1 no valid engine, 2 wrong request, 3 the machine failed.
      """;

  private Main() {}

  public static void main(String[] args) {
    // Kafka changes the case of its settings by the locale, and scripts read our numbers.
    Locale.setDefault(Locale.ROOT);
    SnappyLibrary.load();
    System.exit(run(List.of(args), Terminal.system()));
  }

  /** Runs a command line and returns its exit code. */
  public static int run(List<String> args, Terminal terminal) {
    Events events = Events.NONE;
    try {
      events = events(args);
      // Who listens is no part of a job, so no receipt or cache file records the flag.
      int exitCode =
          dispatch(args.stream().filter(arg -> !namesEvents(arg)).toList(), terminal.with(events));
      events.requireWhole();
      return exitCode;
    } catch (IOException | RuntimeException | Error e) {
      int exitCode = e instanceof BadRequestException ? ExitCode.BAD_REQUEST : ExitCode.MACHINE;
      terminal.err().println("error: " + Printable.line(Errors.describe(e)));
      if (args.contains(FlagNames.VERBOSE)) {
        terminal.err().print(Printable.trace(e));
      }
      events.error(Errors.describe(e), exitCode);
      return exitCode;
    } finally {
      terminal.out().flush();
      events.close();
    }
  }

  private static boolean namesEvents(String arg) {
    return arg.equals(FlagNames.EVENTS) || arg.startsWith(FlagNames.EVENTS + "=");
  }

  private static Events events(List<String> args) {
    List<String> given = args.stream().filter(Main::namesEvents).toList();
    if (given.isEmpty()) {
      return Events.NONE;
    }
    String file = given.get(0).replaceFirst("[^=]*=?", "");
    if (file.isEmpty() || given.size() > 1) {
      throw new BadRequestException("--events takes one file or pipe. Write --events=FILE, once.");
    }
    return Events.open(Path.of(file));
  }

  private static int dispatch(List<String> args, Terminal terminal) throws IOException {
    if (args.isEmpty()) {
      terminal.err().print(USAGE);
      return ExitCode.BAD_REQUEST;
    }
    args.forEach(Addresses::refuseCredentials);
    args.forEach(Typography::checkArgument);
    String command = args.get(0);
    List<String> rest = args.subList(1, args.size());
    return switch (command) {
      case FlagNames.HELP, "-h", "help" -> print(terminal, USAGE + "\n" + TuneOptions.usage());
      case "--version" -> print(terminal, "routetuner " + ProductHome.version() + "\n");
      case "tune" -> TuneCommand.run(rest, terminal);
      case "demo" -> Demo.run(rest, terminal);
      case "serve" -> Serve.run(rest, terminal);
      case "status" -> StatusCommand.run(rest, terminal);
      case "cancel" -> CancelCommand.run(rest, terminal);
      case "replay" -> ReplayCommand.run(rest, terminal);
      case "check" -> CheckCommand.run(rest, terminal);
      case "clean" -> CleanCommand.run(rest, terminal);
      case "doctor" -> Doctor.run(rest, terminal);
      default -> {
        if (!command.startsWith("-")) {
          throw new BadRequestException(
              "Unknown command '%s'. %s"
                  .formatted(
                      command,
                      Errors.suggest(
                          command,
                          List.of(
                              "demo", "tune", "serve", "status", "cancel", "replay", "check",
                              "clean", "doctor"))));
        }
        yield TuneCommand.run(args, terminal);
      }
    };
  }

  private static int print(Terminal terminal, String text) {
    terminal.out().print(text);
    return ExitCode.OK;
  }
}
