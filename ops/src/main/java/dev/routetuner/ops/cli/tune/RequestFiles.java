package dev.routetuner.ops.cli.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.export.SavedOnnx;
import dev.routetuner.client.input.DataSetFiles;
import dev.routetuner.client.input.PairLoader;
import dev.routetuner.client.input.PairSources;
import dev.routetuner.client.traffic.TrafficFile;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.BuilderFlagNames;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.DataSet;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Serving;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The files that a {@code tune} line reads. */
final class RequestFiles {
  private RequestFiles() {}

  /** Checks the files, copies them into the store, and returns the request that names them. */
  static JobSpec store(Invocation job, ArtifactStore store, Terminal terminal) throws IOException {
    TuneOptions options = job.options();
    KnobQueries.precheck(options);
    // A resumed job has these in its log, and may have replaced the file with its own.
    Path earlier = job.resumed() ? null : options.startFrom();
    Search search = options.search(earlier == null ? List.of() : StartFrom.routes(earlier));
    Path onnx = requireNonNull(options.onnx());
    ModelSignature signature = ModelSignature.read(onnx);
    Path calib = options.calib();
    if (calib != null && !Files.isRegularFile(calib)) {
      throw new BadRequestException(
          BuilderFlagNames.CALIB
              + "="
              + calib
              + " is no file. It must name an existing calibration cache.");
    }
    BuilderOptions builder = options.builderOptions(calib == null ? null : store.put(calib));
    boolean allowNan = options.accuracy().allowMatchingNan();
    Path testData = options.loadTestData();
    List<String> warnings = new ArrayList<>();
    Path traffic = options.traffic();
    Serving serving =
        options.serving(
            traffic == null ? List.of() : TrafficFile.read(traffic, signature, terminal::note));
    List<Pair> pairs =
        testData != null
            ? PairLoader.loadTestData(testData, signature, allowNan, store)
            : PairLoader.load(
                signature,
                options.shapes(),
                options.pairs(),
                builder.inputFormats(),
                builder.outputFormats(),
                allowNan,
                store,
                warnings::add);
    Model stored = ModelFiles.store(onnx, store);
    Model model = new Model(stored.file(), stored.weights(), modelName(onnx));
    SavedOnnx.requireRoom(model, options.saveOnnx());
    return new JobSpec(
        model,
        options.poolChoice(),
        search,
        options.shapes(),
        pairs,
        options.accuracy(),
        options.timing(),
        builder,
        options.seed(),
        options.buildTimeOutSeconds(),
        options.saveAllEngines(),
        options.dataSet() == null
            ? CalibrationFiles.store(options.calibrationData(), signature, store)
            : CalibrationFiles.storeBesideDataSet(options.calibrationData(), signature, store),
        options.saveOnnx() != null,
        List.copyOf(warnings),
        dataSet(options, signature, store),
        serving);
  }

  private static @Nullable DataSet dataSet(
      TuneOptions options, ModelSignature model, ArtifactStore store) throws IOException {
    Path samples = options.dataSet();
    Path holdOut = options.holdOutPath();
    return samples == null
        ? null
        : new DataSet(
            DataSetFiles.store(FlagNames.DATA_SET, samples, model, store),
            options.holdOutShare(),
            holdOut == null ? null : DataSetFiles.store(FlagNames.HOLD_OUT, holdOut, model, store));
  }

  /**
   * Model hubs and Triton call every file model.onnx, so the folders above it belong to its name.
   */
  private static String modelName(Path onnx) {
    Path path = onnx.normalize();
    int parts = path.getNameCount();
    return path.subpath(Math.max(0, parts - (path.endsWith("model.onnx") ? 3 : 1)), parts)
        .toString();
  }

  /** Every file that the job reads and may not overwrite. It may replace what it starts from. */
  static List<Path> read(TuneOptions options) throws IOException {
    Path onnx = requireNonNull(options.onnx());
    Path testData = options.loadTestData();
    List<Path> files = new ArrayList<>(List.of(onnx));
    files.addAll(ModelFiles.weightFiles(onnx).values());
    files.addAll(
        testData != null
            ? PairLoader.testDataFiles(testData)
            : PairLoader.files(ModelSignature.read(onnx), options.pairs()));
    if (options.dataSet() == null) {
      files.addAll(CalibrationFiles.files(options.calibrationData()));
    } else {
      files.addAll(CalibrationFiles.filesBesideDataSet(options.calibrationData()));
      files.addAll(DataSetFiles.files(FlagNames.DATA_SET, options.dataSet()));
    }
    if (options.holdOutPath() != null) {
      files.addAll(DataSetFiles.files(FlagNames.HOLD_OUT, options.holdOutPath()));
    }
    for (Path other :
        Arrays.asList(
            options.calib(), options.routeFile(), options.knobDatabase(), options.traffic())) {
      if (other != null) {
        files.add(other);
      }
    }
    return files;
  }

  /** The paths that a cache file's header names. */
  static Map<String, Object> forHeader(TuneOptions options) {
    Map<String, Object> files = new LinkedHashMap<>();
    files.put("onnx", requireNonNull(options.onnx()));
    Optional.ofNullable(options.saveEngine()).ifPresent(path -> files.put("save_engine", path));
    Optional.ofNullable(options.saveOnnx()).ifPresent(path -> files.put("save_onnx", path));
    Optional.ofNullable(options.exportResult()).ifPresent(path -> files.put("export_result", path));
    Optional.ofNullable(options.dataSet()).ifPresent(path -> files.put("data_set", path));
    Optional.ofNullable(options.holdOutPath()).ifPresent(path -> files.put("hold_out", path));
    PairSources first = RequestSources.pairs(options).stream().findFirst().orElse(PairSources.NONE);
    if (!first.inputs().isEmpty()) {
      files.put("inputs", first.inputs());
    }
    if (!first.references().isEmpty()) {
      files.put("ref_outputs", first.references());
    }
    return files;
  }
}
