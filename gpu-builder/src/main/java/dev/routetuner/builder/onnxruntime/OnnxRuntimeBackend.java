package dev.routetuner.builder.onnxruntime;

import static java.util.Objects.requireNonNull;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.OrtSession.SessionOptions;
import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.LayerTimes;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.GraphReader;
import dev.routetuner.onnx.io.ModelSignature;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * ONNX Runtime on the CPU. An engine is the optimised ONNX file with its weights inside, or a
 * {@link Bundle} where they do not fit. It is loaded with optimisation off, so loading the original
 * model with no settings gives the references.
 */
public final class OnnxRuntimeBackend implements Backend {
  static final String CACHE_FOLDER = "cacheFolder";

  /** The option for the size of model, weights included, above which an engine is a bundle. */
  static final String BUNDLE_ABOVE = "bundleAboveBytes";

  /**
   * The option for a worker that runs models beside a GPU's builds: how many threads it may use.
   * They do not spin, which would take the builds' cores.
   */
  static final String BACKGROUND_THREADS = "backgroundThreads";

  private static final Pattern NO_MEMORY =
      Pattern.compile("bad_alloc|bad allocation|Failed to allocate memory");

  private static final Pattern TOO_LARGE = Pattern.compile("serialization failed|2 ?GB");

  /** Just under the 2 GiB that protobuf can hold. */
  private static final long LARGEST_FILE = Integer.MAX_VALUE - (1L << 20);

  private final OrtEnvironment environment;
  private final OrtTensors tensors;
  private final RunThread flushing;
  private final long bundleAbove;
  private final Map<String, String> defaultSettings;

  public OnnxRuntimeBackend(Map<String, String> options)
      throws OrtException, ReflectiveOperationException {
    NativeLibrary.keepIn(Path.of(requireNonNull(options.get(CACHE_FOLDER))));
    environment = OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR);
    environment.setTelemetry(false);
    tensors = new OrtTensors(environment);
    flushing = RunThread.flushing(environment);
    String threads = options.get(BACKGROUND_THREADS);
    defaultSettings = threads == null ? Map.of() : Map.of("threads", threads, "spinning", "off");
    bundleAbove = Long.parseLong(options.getOrDefault(BUNDLE_ABOVE, Long.toString(LARGEST_FILE)));
  }

  @Override
  public PoolEvent.PoolOffer describe() {
    String version = environment.getVersion();
    return new PoolEvent.PoolOffer(
        Pool.of(PoolChoice.ONNXRUNTIME, Cpu.describe(), Map.of(PoolChoice.ONNXRUNTIME, version)),
        PoolChoice.ONNXRUNTIME + "-" + version,
        Stream.concat(KnobCatalog.onnxRuntime().stream(), PrecisionKnobs.onnxRuntime().stream())
            .toList(),
        List.of());
  }

  @Override
  public BuiltEngine build(BuildOrder order) throws BackendException, IOException {
    SessionSettings options = new SessionSettings(order.knobs());
    Map<String, String> settings = options.runSettings();
    Path folder = Files.createTempDirectory(order.engineFile().getParent(), "optimised-");
    try {
      boolean external = !ModelSignature.read(order.model()).weights().isEmpty();
      if (external || !savedWhole(order, options)) {
        SplitModel split = saveSplit(order.model(), options, folder);
        if (split.size() <= bundleAbove) {
          split.writeWhole(order.engineFile());
        } else {
          split.writeBundle(order.engineFile());
          settings.put(Bundle.SETTING, Bundle.ZIP);
        }
      }
    } catch (OrtException e) {
      throw failure("optimise the model", e);
    } finally {
      SafeFiles.deleteTree(folder);
    }
    return new BuiltEngine(settings, checksum(order.engineFile()), null);
  }

  @Override
  public LoadedEngine load(Path engineFile, Map<String, String> settings)
      throws BackendException, IOException {
    return open(engineFile, settings, null);
  }

  @Override
  public LayerTimes profile(
      Path engineFile, Map<String, String> settings, List<TensorFile> inputs, Path folder)
      throws BackendException, IOException {
    try (LoadedSession session = open(engineFile, settings, folder.resolve("trace"))) {
      Stopwatch stopwatch = session.prepare(inputs, false, false);
      stopwatch.time(1);
      int iterations = LayerTimes.repeat(() -> stopwatch.time(1));
      return Trace.read(
          session.endProfiling(), GraphReader.read(session.model(engineFile)), iterations);
    }
  }

  /** With a {@code trace}, the session times its nodes into a file whose name begins so. */
  private LoadedSession open(Path engineFile, Map<String, String> settings, @Nullable Path trace)
      throws BackendException, IOException {
    SessionSettings options = new SessionSettings(settings.isEmpty() ? defaultSettings : settings);
    RunThread thread = options.flushesDenormals() ? flushing : RunThread.CALLER;
    Path unpacked =
        Bundle.ZIP.equals(settings.get(Bundle.SETTING))
            ? Files.createTempDirectory("engine-")
            : null;
    LoadedSession loaded = null;
    try {
      Path model = unpacked == null ? engineFile : Bundle.unpack(engineFile, unpacked);
      loaded = new LoadedSession(() -> session(model, options, trace), tensors, thread, unpacked);
      return loaded;
    } catch (OrtException e) {
      throw failure("load the model", e);
    } finally {
      if (loaded == null && unpacked != null) {
        SafeFiles.deleteTree(unpacked);
      }
    }
  }

  private OrtSession session(Path model, SessionSettings options, @Nullable Path trace)
      throws OrtException {
    try (SessionOptions session = new SessionOptions()) {
      options.applyToRun(session);
      if (trace != null) {
        session.enableProfiling(trace.toString());
      }
      return environment.createSession(model.toString(), session);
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

  /** Saves the optimised model as one file, unless folding constants has made it too large. */
  private boolean savedWhole(BuildOrder order, SessionSettings options) throws OrtException {
    try (SessionOptions session = new SessionOptions()) {
      options.applyToBuild(session);
      session.setOptimizedModelFilePath(order.engineFile().toString());
      environment.createSession(order.model().toString(), session).close();
      return true;
    } catch (OrtException e) {
      if (TOO_LARGE.matcher(Errors.describe(e)).find()) {
        return false;
      }
      throw e;
    }
  }

  /** Saves the optimised model with a weights file of its own, instead of the original's. */
  private SplitModel saveSplit(Path model, SessionSettings options, Path folder)
      throws OrtException, IOException {
    try (SessionOptions session = new SessionOptions()) {
      options.applyToBuild(session);
      session.setOptimizedModelFilePath(folder.resolve(Bundle.MODEL).toString());
      session.addConfigEntry(
          "session.optimized_model_external_initializers_file_name", Bundle.WEIGHTS);
      environment.createSession(model.toString(), session).close();
    }
    return new SplitModel(folder);
  }

  /** Two CRCs, since SHA-256 is slow without the optimising compiler, which a worker turns off. */
  private static String checksum(Path file) throws IOException {
    CRC32 first = new CRC32();
    CRC32C second = new CRC32C();
    try (InputStream in =
        new CheckedInputStream(new CheckedInputStream(Files.newInputStream(file), first), second)) {
      long size = in.transferTo(OutputStream.nullOutputStream());
      return "%d-%08x%08x".formatted(size, first.getValue(), second.getValue());
    }
  }
}
