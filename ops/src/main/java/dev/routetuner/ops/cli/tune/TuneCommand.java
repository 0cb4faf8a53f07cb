package dev.routetuner.ops.cli.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.export.OutputPaths;
import dev.routetuner.client.triton.TritonExport;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.ops.check.Receipts;
import dev.routetuner.ops.cli.options.ClusterChoice;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.Logging;
import dev.routetuner.ops.command.Terminal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Decides what a {@code tune} line asks for. */
public final class TuneCommand {
  private TuneCommand() {}

  public static int run(List<String> args, Terminal terminal) throws IOException {
    if (args.contains(FlagNames.LIST_FLAGS)) {
      terminal.out().print(TuneOptions.flagList());
      return ExitCode.OK;
    }
    Path here = Path.of("").toAbsolutePath();
    TuneOptions options = TuneOptions.parse(args, here);
    if (options.help()) {
      terminal.out().print(TuneOptions.usage());
      return ExitCode.OK;
    }
    options.notes().forEach(terminal::note);
    if (options.helpBuildRoute() != null) {
      return KnobQueries.describe(options, options.helpBuildRoute(), terminal);
    }
    if (options.dryRun()) {
      return KnobQueries.dryRun(options, terminal);
    }
    Logging.configure(options.verbose(), false);
    Invocation job =
        options.resume()
            ? Invocation.fromCacheFile(
                requireNonNull(options.tuningCacheFile()), options.typedTimeOut(), terminal)
            : Invocation.fresh(args, here, options);
    checkOutputs(job.options(), terminal);
    ClusterChoice cluster = job.options().cluster();
    return cluster == null
        ? new LocalJob(job, terminal).run()
        : new RemoteJob(job, cluster, terminal).run();
  }

  private static void checkOutputs(TuneOptions options, Terminal terminal) throws IOException {
    OutputPaths outputs =
        new OutputPaths()
            .add(FlagNames.SAVE_ENGINE, options.saveEngine())
            .add(Receipts.OUTPUT, Receipts.beside(options.saveEngine()))
            .add("the best engine so far", BestSoFar.beside(options.saveEngine()))
            .add(FlagNames.SAVE_ONNX, options.saveOnnx())
            .add(FlagNames.TUNING_CACHE_FILE, options.tuningCacheFile())
            .add(FlagNames.EXPORT_RESULT, options.exportResult())
            .add(FlagNames.EXPORT_REPORT, options.exportReport())
            .add(FlagNames.TIMING_CACHE_FILE, options.timingCacheFile());
    outputs.check(RequestFiles.read(options));
    Optional.ofNullable(options.exportTriton()).ifPresent(TritonExport::check);
    options
        .profileFiles()
        .forEach(
            (flag, file) -> {
              try {
                outputs.claim(flag, file);
              } catch (BadRequestException e) {
                options.dropProfileFile(flag);
                terminal.note(flag + " is ignored. " + e.getMessage());
              }
            });
  }
}
