package dev.routetuner.ops.cli.jobs;

import dev.routetuner.client.export.EngineProfiles;
import dev.routetuner.client.export.JobLogFile;
import dev.routetuner.client.export.OutputPaths;
import dev.routetuner.client.export.SavedOnnx;
import dev.routetuner.client.report.HtmlReport;
import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.triton.TritonExport;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Shell;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.Rejudging;
import dev.routetuner.core.result.Results;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.SafeNames;
import dev.routetuner.ops.check.Provenance;
import dev.routetuner.ops.check.Receipts;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.Flags;
import dev.routetuner.ops.command.Settings;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.command.TritonHandOff;
import dev.routetuner.ops.setup.ClusterFlags;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Folds a job's log again. */
@Command(
    name = "routetuner replay",
    description = "Recomputes a job's result from its log, with no GPU.")
public final class ReplayCommand {
  @Parameters(paramLabel = "JOB|FILE", description = "A job id, or a file that --exportLog wrote.")
  private String job = "";

  @Option(
      names = FlagNames.ACCURACY_THRESHOLD,
      paramLabel = "X",
      description = "Says which route would have won under this threshold.")
  private @Nullable Double threshold;

  @Option(
      names = FlagNames.EXPORT_RESULT,
      paramLabel = "FILE",
      description = "Writes the result as JSON.")
  private @Nullable Path exportResult;

  @Option(
      names = FlagNames.EXPORT_REPORT,
      paramLabel = "FILE",
      description = "Writes a report as one HTML page.")
  private @Nullable Path exportReport;

  @Option(
      names = FlagNames.EXPORT_PROFILE,
      paramLabel = "FILE",
      description = "Writes the time of each of the winner's layers, if it is still stored.")
  private @Nullable Path exportProfile;

  @Option(
      names = FlagNames.EXPORT_LAYER_INFO,
      paramLabel = "FILE",
      description = "Writes the winner's layers, with their types and formats.")
  private @Nullable Path exportLayerInfo;

  @Option(
      names = FlagNames.EXPORT_LOG,
      paramLabel = "FILE",
      description = "Writes the log to a file that replays without a broker.")
  private @Nullable Path exportLog;

  @Option(
      names = FlagNames.SAVE_ENGINE,
      paramLabel = "FILE",
      description = "Saves the winner's engine, if it is still stored.")
  private @Nullable Path saveEngine;

  @Option(
      names = FlagNames.SAVE_ONNX,
      paramLabel = "FILE",
      description = "Saves the winner's ONNX model, if it is still stored.")
  private @Nullable Path saveOnnx;

  @Option(
      names = FlagNames.EXPORT_TRITON,
      paramLabel = "REPOSITORY/NAME",
      description =
          "Saves the winner as the next version of a model in a Triton repository, with its receipt and config.pbtxt.")
  private @Nullable Path exportTriton;

  @Mixin private Resubmission resubmission = new Resubmission();

  @Mixin private ClusterFlags flags = new ClusterFlags();

  private ReplayCommand() {}

  public static int run(List<String> args, Terminal terminal) throws IOException {
    ReplayCommand command = new ReplayCommand();
    return Flags.parse(Settings.parser(command, args, System.getenv()), args, terminal)
        ? command.replay(terminal)
        : ExitCode.OK;
  }

  private int replay(Terminal terminal) throws IOException {
    PrintStream out = terminal.out();
    if (threshold != null && !(threshold >= 0 && Double.isFinite(threshold))) {
      throw new BadRequestException(
          "--accuracyThreshold must be a number of 0 or more, not " + threshold + ".");
    }
    if (resubmission.wanted()
        && Stream.of(
                exportResult,
                exportReport,
                exportProfile,
                exportLayerInfo,
                saveEngine,
                saveOnnx,
                exportTriton)
            .anyMatch(Objects::nonNull)) {
      throw new BadRequestException(
          "--resubmit does not wait for the new job, so it has no result, report, engine or model to save. Replay that job once it has ended.");
    }
    boolean isFile = Files.isRegularFile(Path.of(job)) || !SafeNames.isSafe(job);
    new OutputPaths()
        .add(FlagNames.EXPORT_RESULT, exportResult)
        .add(FlagNames.EXPORT_REPORT, exportReport)
        .add(FlagNames.EXPORT_PROFILE, exportProfile)
        .add(FlagNames.EXPORT_LAYER_INFO, exportLayerInfo)
        .add(FlagNames.EXPORT_LOG, exportLog)
        .add(FlagNames.SAVE_ENGINE, saveEngine)
        .add(FlagNames.SAVE_ONNX, saveOnnx)
        .add(Receipts.OUTPUT, Receipts.beside(saveEngine))
        .check(isFile ? List.of(Path.of(job)) : List.of());
    Optional.ofNullable(exportTriton).ifPresent(TritonExport::check);
    try (JobLookup jobs = new JobLookup(flags)) {
      List<JobEvent> log = isFile ? readFile() : jobs.log(job);
      String jobId = log.get(0).jobId();
      if (exportLog != null) {
        JobLogFile.write(exportLog, log);
      }
      JobState state =
          threshold == null ? JobState.fold(jobId, log) : Rejudging.under(threshold, jobId, log);
      if (resubmission.wanted()) {
        out.println(resubmission.submit(state, jobs));
        return ExitCode.OK;
      }
      JobResult result = Results.of(state);
      out.println(
          "Job "
              + jobId
              + " is "
              + result.stage()
              + (result.message() == null ? "." : ": " + result.message()));
      if (state.accepted() != null) {
        ResultTable.print(result, out);
      }
      if (exportResult != null) {
        SafeFiles.writeAtomically(exportResult, stream -> stream.write(result.toJson()));
      }
      if (exportReport != null) {
        HtmlReport.write(exportReport, result, log, flags.store());
      }
      if (result.winner() != null) {
        reportEngine(state, result, result.winner(), isFile, out);
        new EngineProfiles(jobId, log, flags.store())
            .export(result.winner().candidateId(), exportProfile, exportLayerInfo, out);
        if (saveOnnx != null) {
          SavedOnnx.export(state, result.winner().candidateId(), flags.store(), saveOnnx);
          out.println("Model: " + saveOnnx);
        }
      }
      if (exportTriton != null) {
        TritonHandOff.write(
            exportTriton,
            state,
            result,
            flags.store(),
            engine -> Receipts.save(engine, state, result, Provenance.UNKNOWN, out),
            out);
      }
      terminal.events().result(result, result.winner() == null ? null : saveEngine, exportReport);
      return ExitCode.of(result);
    }
  }

  private List<JobEvent> readFile() throws IOException {
    List<JobEvent> log =
        Files.isRegularFile(Path.of(job)) ? JobLogFile.read(Path.of(job)) : List.of();
    if (log.isEmpty()) {
      throw new BadRequestException(
          "'" + job + "' is neither a job id nor a file with a job's log.");
    }
    return log;
  }

  private void reportEngine(
      JobState state, JobResult result, JobResult.Winner winner, boolean fromFile, PrintStream out)
      throws IOException {
    boolean retimed =
        result.finalists().stream()
            .anyMatch(finalist -> finalist.candidateId().equals(winner.candidateId()));
    ArtifactStore scope = flags.store().scope(result.jobId(), winner.candidateId());
    boolean stored = scope.contains(winner.engine());
    String whereabouts =
        stored
            ? "is still stored"
            : fromFile
                ? "is not in "
                    + flags.storeLocation()
                    + "; --dataDir or --artifactStore names another store"
                : flags.hasStore()
                    ? "is no longer stored in " + flags.storeLocation()
                    : "may still be stored; add --artifactStore to find out";
    out.println(
        "The winner's engine "
            + (retimed ? "was" : "was not")
            + " re-timed in the final, and "
            + whereabouts
            + ".");
    if (saveEngine != null && !stored) {
      throw new BadRequestException(
          "There is no engine for --saveEngine. Build and validate it again with tune %s."
              .formatted(Shell.quote(FlagNames.SET_BUILD_ROUTE + "=" + winner.route())));
    }
    if (saveEngine != null) {
      scope.export(winner.engine(), saveEngine);
      out.println("Engine: " + saveEngine);
      Receipts.save(saveEngine, state, result, Provenance.UNKNOWN, out);
    }
  }
}
