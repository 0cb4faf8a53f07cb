package dev.routetuner.builder.onnxruntime;

import static java.util.Objects.requireNonNull;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession.SessionOptions;
import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.common.artifact.Artifact;
import dev.routetuner.common.artifact.SafeFiles;
import dev.routetuner.common.error.Errors;
import dev.routetuner.common.onnx.ModelSignature;
import dev.routetuner.common.pool.Pool;
import dev.routetuner.common.pool.PoolEvent;
import dev.routetuner.common.request.PoolChoice;
import dev.routetuner.common.route.KnobCatalog;
import dev.routetuner.common.work.FailureKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * ONNX Runtime on the CPU. An engine is the optimised ONNX file with its weights inside, or a
 * {@link Bundle} where they do not fit. It is loaded with optimisation off, so loading the original
 * model with no settings gives the references.
 */
public final class OnnxRuntimeBackend implements Backend {
  static final String CACHE_FOLDER = "cacheFolder";

  /** The option for the size of model, weights included, above which an engine is a bundle. */
  static final String BUNDLE_ABOVE = "bundleAboveBytes";

  private static final Pattern NO_MEMORY =
      Pattern.compile("bad_alloc|bad allocation|Failed to allocate memory");

  private final OrtEnvironment environment;
  private final OrtTensors tensors;
  private final RunThread flushing;
  private final long bundleAbove;

  public OnnxRuntimeBackend(Map<String, String> options)
      throws OrtException, ReflectiveOperationException {
    NativeLibrary.keepIn(Path.of(requireNonNull(options.get(CACHE_FOLDER))));
    environment = OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR);
    environment.setTelemetry(false);
    tensors = new OrtTensors(environment);
    flushing = RunThread.flushing(environment);
    bundleAbove =
        Long.parseLong(options.getOrDefault(BUNDLE_ABOVE, Integer.toString(Integer.MAX_VALUE)));
  }

  @Override
  public PoolEvent.PoolOffer describe() {
    String version = environment.getVersion();
    return new PoolEvent.PoolOffer(
        Pool.of(PoolChoice.ONNXRUNTIME, Cpu.describe(), Map.of(PoolChoice.ONNXRUNTIME, version)),
        PoolChoice.ONNXRUNTIME + "-" + version,
        KnobCatalog.onnxRuntime(),
        List.of());
  }

  @Override
  public BuiltEngine build(BuildOrder order) throws BackendException, IOException {
    Options options = new Options(order.knobs());
    Map<String, String> settings = options.runSettings();
    Path folder = Files.createTempDirectory(order.engineFile().getParent(), "optimised-");
    try {
      if (sizeWithWeights(order.model()) <= bundleAbove && fitsOneFile(order, options, folder)) {
        Files.move(
            folder.resolve(Bundle.MODEL), order.engineFile(), StandardCopyOption.REPLACE_EXISTING);
      } else {
        optimise(order.model(), options, folder, 1024);
        Bundle.pack(folder, order.engineFile());
        settings.put(Bundle.SETTING, Bundle.ZIP);
      }
    } catch (OrtException e) {
      throw failure("optimise the model", e);
    } finally {
      SafeFiles.deleteTree(folder);
    }
    return new BuiltEngine(settings, Artifact.of(order.engineFile()).digest(), null);
  }

  @Override
  public LoadedEngine load(Path engineFile, Map<String, String> settings)
      throws BackendException, IOException {
    Options options = new Options(settings);
    RunThread thread = options.flushesDenormals() ? flushing : RunThread.CALLER;
    Path unpacked =
        Bundle.ZIP.equals(settings.get(Bundle.SETTING))
            ? Files.createTempDirectory("engine-")
            : null;
    LoadedEngine loaded = null;
    try (SessionOptions session = new SessionOptions()) {
      options.applyToRun(session);
      Path model = unpacked == null ? engineFile : Bundle.unpack(engineFile, unpacked);
      loaded =
          new LoadedSession(
              environment.createSession(model.toString(), session), tensors, thread, unpacked);
      return loaded;
    } catch (OrtException e) {
      throw failure("load the model", e);
    } finally {
      if (loaded == null && unpacked != null) {
        SafeFiles.deleteTree(unpacked);
      }
    }
  }

  static BackendException failure(String action, OrtException error) {
    String message =
        Errors.describe(error)
            .replaceFirst("^Error code - \\w+ - message: ", "")
            .replaceFirst("^Load model from .*? failed:", "")
            .replaceAll("\\s+", " ")
            .strip();
    FailureKind kind = FailureKind.REFUSED;
    if (NO_MEMORY.matcher(message).find()) {
      kind = FailureKind.OUT_OF_MEMORY;
    } else if (message.contains("No space left")) {
      kind = FailureKind.MACHINE;
    }
    return new BackendException(kind, "ONNX Runtime cannot " + action + ": " + message);
  }

  /** Writes one file with all weights inside, unless folding constants has made it too large. */
  private boolean fitsOneFile(BuildOrder order, Options options, Path folder) throws OrtException {
    try {
      optimise(order.model(), options, folder, Long.MAX_VALUE);
      return true;
    } catch (OrtException e) {
      if (Errors.describe(e).contains("serialization failed")) {
        return false;
      }
      throw e;
    }
  }

  /**
   * Saves the optimised model, with each weight of {@code externalBytes} or more in a second file.
   * Unless that file is named, the saved model may point to the original's weight files.
   */
  private void optimise(Path model, Options options, Path folder, long externalBytes)
      throws OrtException {
    try (SessionOptions session = new SessionOptions()) {
      options.applyToBuild(session);
      session.setOptimizedModelFilePath(folder.resolve(Bundle.MODEL).toString());
      session.addConfigEntry(
          "session.optimized_model_external_initializers_file_name", Bundle.WEIGHTS);
      session.addConfigEntry(
          "session.optimized_model_external_initializers_min_size_in_bytes",
          Long.toString(externalBytes));
      environment.createSession(model.toString(), session).close();
    }
  }

  private static long sizeWithWeights(Path model) throws IOException {
    long size = Files.size(model);
    for (ModelSignature.Weights weights : ModelSignature.read(model).weights()) {
      size += weights.minimumBytes();
    }
    return size;
  }
}
