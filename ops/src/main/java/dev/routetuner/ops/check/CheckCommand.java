package dev.routetuner.ops.check;

import dev.routetuner.builder.BackendSurvey;
import dev.routetuner.builder.LocalBuilder;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.error.Printable;
import dev.routetuner.core.error.Shell;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.ops.check.Finding.Kind;
import dev.routetuner.ops.command.Events;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.Flags;
import dev.routetuner.ops.command.Logging;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.setup.Closer;
import dev.routetuner.ops.setup.DataFolder;
import dev.routetuner.platform.device.DeviceLock;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.LoggerFactory;

/** Compares a receipt with the present machine and files. */
public final class CheckCommand {
  private final CheckFlags flags;
  private final Receipt receipt;
  private final DataFolder data;
  private final PrintStream out;
  private final Events events;
  private final CheckReport report;

  private CheckCommand(CheckFlags flags, Terminal terminal) {
    this.flags = flags;
    this.receipt = ReceiptFile.read(flags.receiptFile());
    this.data = DataFolder.of(flags.dataDir).create();
    this.out = terminal.out();
    this.events = terminal.events();
    this.report = new CheckReport(receipt, flags.strict, out);
  }

  public static int run(List<String> args, Terminal terminal) throws IOException {
    CheckReport.removeEarlier(args);
    CheckFlags flags = new CheckFlags();
    if (!Flags.parse(flags, args, terminal)) {
      return ExitCode.OK;
    }
    flags.check();
    Logging.configure(flags.verbose, false);
    return new CheckCommand(flags, terminal).conclude();
  }

  private int conclude() throws IOException {
    try {
      check();
    } catch (MachineException | IOException e) {
      export(new CheckReport.Conclusion("machine-failed", ExitCode.MACHINE, Errors.describe(e)));
      throw e;
    }
    CheckReport.Conclusion conclusion = report.conclusion();
    out.println(conclusion.message());
    if (report.has(Kind.RETUNE)) {
      out.println(
          Printable.line(
              "To try its route and its finalists first, add this to the tune command: "
                  + Shell.quote("--startFrom=" + flags.receiptFile())));
    }
    export(conclusion);
    return conclusion.exitCode();
  }

  private void export(CheckReport.Conclusion conclusion) throws IOException {
    events.result(report.export(conclusion, flags.exportResult));
  }

  private void check() throws IOException {
    String backend = receipt.machine().backend();
    if (!PoolChoice.BACKENDS.contains(backend)) {
      throw new BadRequestException(
          "The receipt's back end '%s' needs a later routetuner."
              .formatted(Printable.line(backend)));
    }
    out.println(Printable.line("Job %s, saved %s:".formatted(receipt.jobId(), receipt.savedAt())));
    Path scratch = Files.createTempDirectory(data.root(), "check-");
    Thread sweeper = new Thread(() -> sweep(scratch), "check-sweeper");
    Runtime.getRuntime().addShutdownHook(sweeper);
    try {
      FileCheck.Result files = FileCheck.run(receipt, flags.receiptFile(), flags.onnx, scratch);
      files.findings().forEach(report::add);
      Locator locator = new Locator(receipt, flags.receiptFile());
      ArtifactStore store = new FolderStore(scratch.resolve("store"));
      Receipt.DataSetRecord dataSet = receipt.dataSet();
      if (dataSet != null && flags.dataSet == null) {
        Path model = files.unchanged().get(receipt.model().content());
        DataSetCheck.compare(dataSet, model, locator, store).forEach(report::add);
      }
      if (dataSet != null && !flags.revalidate) {
        report.add(DataSetCheck.recordedVerdict(dataSet));
      }
      ValidatorCheck.run(receipt, locator, flags).forEach(report::add);
      examine(files, store, scratch);
    } catch (BadRequestException e) {
      report.add(Kind.NEEDED.because(Errors.describe(e)));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new MachineException("The check was interrupted.", e);
    } finally {
      sweep(scratch);
    }
  }

  private void examine(FileCheck.Result files, ArtifactStore store, Path scratch)
      throws IOException, InterruptedException {
    BackendSurvey survey = flags.backends(data).survey(receipt.machine().backend());
    if (survey.problem() != null) {
      throw new BadRequestException(
          "The back end %s is not usable here, so the machine was not compared. %s"
              .formatted(receipt.machine().backend(), survey.problem()));
    }
    try (Closer closer = new Closer()) {
      LocalBuilder builder;
      PoolEvent.PoolOffer offer;
      try (DeviceLock.Held held = DeviceLock.of(survey.devices().get(0)).shared()) {
        builder = closer.add(survey.launch(1, scratch));
        offer = builder.offers().get(0);
      } catch (BadRequestException noWorker) {
        throw new MachineException(Errors.describe(noWorker), noWorker);
      }
      MachineCheck.compare(
              receipt.machine(),
              Receipt.Machine.of(offer.pool(), offer.tunerVersion()),
              receipt.build().options())
          .forEach(report::add);
      if (!flags.revalidate) {
        report.add(
            Kind.UNCHECKED.because("Accuracy and speed. Add --revalidate to run the engine."));
      } else if (report.has(Kind.NEEDED)
          || !files.unchanged().containsKey(receipt.engine().content())) {
        report.add(Kind.UNCHECKED.because("Accuracy and speed, since the engine was not loaded."));
      } else {
        RecordedData recorded =
            new RecordedData(receipt, files.unchanged(), new FolderStore(data.artifacts()), store);
        new Revalidation(receipt, flags, recorded, builder, report).run(scratch);
      }
    }
  }

  private static void sweep(Path scratch) {
    try {
      SafeFiles.deleteTree(scratch);
    } catch (IOException e) {
      LoggerFactory.getLogger(CheckCommand.class)
          .warn("Cannot remove {}: {}", scratch, Errors.describe(e));
    }
  }
}
