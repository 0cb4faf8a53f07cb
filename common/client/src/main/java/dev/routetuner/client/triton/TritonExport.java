package dev.routetuner.client.triton;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Printable;
import dev.routetuner.core.error.Shell;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.ModelSignature;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Writes a job's winner as the next version of a model in a Triton repository. */
public final class TritonExport {
  private static final String PLAN = "model.plan";
  private static final String ONNX = "model.onnx";

  /** A CPU engine over 2 GiB. Triton loads what it holds, and the receipt speaks of the zip. */
  private static final String ZIP = "model.zip";

  private TritonExport() {}

  /** Writes the receipt of an engine that has been saved. */
  @FunctionalInterface
  public interface ReceiptWriter {
    void writeFor(Path engine) throws IOException;
  }

  /**
   * Makes sure, without touching it, that a model's folder can be written.
   *
   * @throws BadRequestException if it cannot
   */
  public static void check(Path folder) {
    new ModelFolder(folder).check();
  }

  /**
   * Exports the winner of {@code result}, and says what the server needs.
   *
   * @throws BadRequestException if the engine or the model is no longer stored
   */
  public static void write(
      Path folder,
      JobState state,
      JobResult result,
      ArtifactStore store,
      ReceiptWriter receipt,
      PrintStream out)
      throws IOException {
    Trial winner =
        requireNonNull(state.trials().get(requireNonNull(result.winner()).candidateId()));
    ArtifactStore scope = store.scope(state.jobId(), winner.id());
    Artifact original = state.workload().model().file();
    boolean plan = requireNonNull(state.accepted()).pool().backend().equals(PoolChoice.TENSORRT);
    if (!scope.contains(winner.engine().file()) || (plan && !store.contains(original))) {
      throw new BadRequestException(
          "There is nothing for --exportTriton: the engine or its model is not in the artifact store. Build and validate it again with tune %s."
              .formatted(Shell.quote("--setBuildRoute=" + winner.route())));
    }
    String engine = plan ? PLAN : winner.engine().settings().containsKey("container") ? ZIP : ONNX;
    ModelFolder model = new ModelFolder(folder);
    Path staged = model.stage();
    try {
      scope.export(winner.engine().file(), staged.resolve(engine));
      if (engine.equals(ZIP)) {
        unpack(staged);
      }
      Deployment tuned =
          Deployment.of(
              state,
              winner,
              result.serving(),
              ModelSignature.read(plan ? store.fetch(original) : staged.resolve(ONNX)));
      Batching batching = Batching.of(tuned);
      Path config = model.configure(ModelConfig.of(model.name(), tuned, batching));
      Path version = model.publish(staged);
      out.println("Triton model: " + version.resolve(plan ? PLAN : ONNX));
      receipt.writeFor(version.resolve(engine));
      out.println("Triton config: " + config);
      advise(new ServerAdvice(tuned, batching), model, version, config, out);
    } finally {
      SafeFiles.deleteTree(staged);
    }
  }

  private static void unpack(Path folder) throws IOException {
    try (ZipFile zip = new ZipFile(folder.resolve(ZIP).toFile())) {
      for (String name : List.of(ONNX, ONNX + ".data")) {
        ZipEntry entry = zip.getEntry(name);
        if (entry != null) {
          try (InputStream in = zip.getInputStream(entry)) {
            Files.copy(in, folder.resolve(name));
          }
        }
      }
    }
  }

  private static void advise(
      ServerAdvice advice, ModelFolder model, Path version, Path config, PrintStream out) {
    if (!config.endsWith(ModelFolder.CONFIG)) {
      out.println(
          "Warning: The config.pbtxt that was there differs, and was kept. Triton applies it to the new version too, so merge the two before it loads that.");
    }
    advice.warnings().forEach(warning -> out.println("Warning: " + Printable.line(warning)));
    out.println(Printable.line(advice.needs()));
    out.println(
        "Check it with: " + advice.perfAnalyzer(model.name(), version.getFileName().toString()));
  }
}
