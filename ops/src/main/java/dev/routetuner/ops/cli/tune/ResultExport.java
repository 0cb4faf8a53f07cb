package dev.routetuner.ops.cli.tune;

import dev.routetuner.client.FollowedJob;
import dev.routetuner.client.export.EngineProfiles;
import dev.routetuner.client.export.SavedOnnx;
import dev.routetuner.client.report.HtmlReport;
import dev.routetuner.client.text.ResultTable;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.ops.check.JudgingSetup;
import dev.routetuner.ops.check.Receipts;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.command.TritonHandOff;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Hands a job's result to the user: the files, the table and the exit code. */
final class ResultExport {
  private ResultExport() {}

  static int deliver(Invocation job, FollowedJob followed, ArtifactStore store, Terminal terminal)
      throws IOException {
    JobState state = followed.state();
    JobResult result = followed.result(store);
    if (state.stage() == JobStatus.Stage.REJECTED) {
      throw new BadRequestException(String.valueOf(result.message()));
    }
    JobResult.Winner confirmed =
        job.resumed() ? new LastFinal(job).standing(state, job.options().saveEngine()) : null;
    if (confirmed == null) {
      export(job, state, followed.log(), result, store, terminal.out());
    } else {
      ResultTable.printRoutes(result, terminal.out());
      terminal
          .out()
          .printf(
              "%nThe winner of the last final stands until a new final replaces it, and its files were left as they are: %s%n",
              Text.route(confirmed.changes()));
    }
    BestSoFar.remove(job.options().saveEngine());
    terminal
        .events()
        .result(
            result,
            result.winner() == null && confirmed == null ? null : job.options().saveEngine(),
            confirmed == null ? job.options().exportReport() : null);
    // Until the job has begun, a cache file of that name is another job's.
    String hint =
        state.hasBegun() ? job.hint() : " It had not begun yet, so run its command again.";
    if (state.stage() == JobStatus.Stage.FAILED) {
      throw new MachineException(
          Errors.sentence("The job failed: " + result.message())
              + (job.options().cluster() == null ? hint : ""));
    }
    if (!state.stage().ended()) {
      terminal.say(
          job.options().cluster() == null
              ? "The job is suspended." + hint
              : "Job %s goes on in the cluster.%s"
                  .formatted(
                      job.jobId(),
                      state.hasBegun()
                          ? hint
                          : " 'routetuner status " + job.jobId() + "' follows it."));
    } else if (state.cutShort() && job.options().cluster() == null) {
      terminal.say("Not every route was tried." + job.hint());
      if (!job.hint().isEmpty()) {
        terminal
            .err()
            .println("For another time limit, add --tuningTimeOut=SECONDS, or -1 for none.");
      }
    }
    return ExitCode.of(result);
  }

  private static void export(
      Invocation job,
      JobState state,
      List<JobEvent> log,
      JobResult result,
      ArtifactStore store,
      PrintStream out)
      throws IOException {
    if (state.accepted() != null) {
      ResultTable.print(result, out);
      save(job, state, log, result, store, out);
      saveOnnx(job.options(), state, result, store, out);
      if (result.winner() != null) {
        Map<String, Path> files = job.options().profileFiles();
        new EngineProfiles(result.jobId(), log, store)
            .export(
                result.winner().candidateId(),
                files.get(FlagNames.EXPORT_PROFILE),
                files.get(FlagNames.EXPORT_LAYER_INFO),
                out);
      }
      TrtexecLine.advice(job.options(), state, result).ifPresent(out::println);
    }
    Path report = job.options().exportReport();
    if (report != null) {
      HtmlReport.write(report, result, log, store);
      out.println("Report: " + report);
    }
    Path model = job.options().exportTriton();
    if (model != null) {
      TritonHandOff.write(
          model,
          state,
          result,
          store,
          engine -> saveReceipt(engine, job, state, log, result, out),
          out);
    }
  }

  private static void save(
      Invocation job,
      JobState state,
      List<JobEvent> log,
      JobResult result,
      ArtifactStore store,
      PrintStream out)
      throws IOException {
    TuneOptions options = job.options();
    JobResult.Winner winner = result.winner();
    Path engine = options.saveEngine();
    if (winner != null && engine != null) {
      store.scope(result.jobId(), winner.candidateId()).export(winner.engine(), engine);
      out.println("Engine: " + engine);
      saveReceipt(engine, job, state, log, result, out);
    } else if (winner != null && options.exportTriton() == null) {
      out.println("The engine was not saved. Add --saveEngine=FILE to keep it.");
    }
    Path export = options.exportResult();
    if (export != null) {
      SafeFiles.writeAtomically(export, stream -> stream.write(result.toJson()));
      out.println("Result: " + export);
    }
  }

  private static void saveReceipt(
      Path engine,
      Invocation job,
      JobState state,
      List<JobEvent> log,
      JobResult result,
      PrintStream out)
      throws IOException {
    TuneOptions options = job.options();
    JudgingSetup setup =
        new JudgingSetup(
            options.calibrationData(),
            options.loadTestData(),
            options.dataSet(),
            options.holdOutPath(),
            options.validatorCommands(),
            options.metricCommands(),
            options.validatorFolder(),
            log);
    Receipts.save(engine, state, result, RequestSources.of(job), setup, out);
  }

  private static void saveOnnx(
      TuneOptions options, JobState state, JobResult result, ArtifactStore store, PrintStream out)
      throws IOException {
    JobResult.Winner winner = result.winner();
    Path file = options.saveOnnx();
    if (winner != null && file != null) {
      SavedOnnx.export(state, winner.candidateId(), store, file);
      out.println("Model: " + file);
    }
  }
}
