package dev.routetuner.ops.cli.options;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.BuilderFlagNames;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rules that span groups of flags. */
final class CrossRules {
  private CrossRules() {}

  /** Refuses a line that cannot run, and returns notes on what it asks for in vain. */
  static List<String> check(FlagGroups flags, Arguments line, TuneOptions options) {
    if (flags.files.resume) {
      flags.files.checkResume(line.given());
      flags.search.checkTimeOut();
      return List.of();
    }
    flags.files.check();
    Accuracy accuracy = options.accuracy();
    flags.search.check(accuracy.checked());
    flags.timing.check();
    flags.operator.check();
    // A metric judges the samples of a data set, and no pair.
    flags.tensors.check(accuracy.threshold() != null || !accuracy.validators().isEmpty());
    if (options.cluster() != null) {
      checkNoOperatorFlag(line.among(flags.names(flags.operator)));
    }
    flags.data.check(accuracy, flags.search.mode().automatic() && !flags.search.noAccuracyCheck);
    checkPartsDiffer(options);
    List<String> notes = new ArrayList<>(checkBackend(flags, line, options));
    notes.addAll(flags.serving.check(options.shapes()));
    checkNothingIsOverwritten(options);
    if (options.onnx() == null && !options.dryRun() && options.helpBuildRoute() == null) {
      throw new BadRequestException("There is no model to tune. Add --onnx=FILE.");
    }
    notes.addAll(flags.accuracy.notes());
    notes.addAll(
        flags.precision.notes(
            line.among(flags.names(flags.precision)), options.builderOptions(null)));
    return notes;
  }

  private static void checkNoOperatorFlag(List<String> given) {
    if (!given.isEmpty()) {
      throw new BadRequestException(
          "A cluster's operator installs programs and plug-ins and sets up the builders, so --bootstrapServers does not go with %s. Ask the operator, and pick an installed validator or metric with --validator=NAME or --metric=NAME."
              .formatted(String.join(", ", given)));
    }
  }

  private static List<String> checkBackend(FlagGroups flags, Arguments line, TuneOptions options) {
    String backend = options.poolChoice().backend();
    if (!backend.equals(PoolChoice.ONNXRUNTIME)) {
      options.builderOptions(null).check(backend);
      return flags.builder.notes();
    }
    Set<String> tensorRtOnly = new HashSet<>(OperatorFlags.PLUGINS);
    tensorRtOnly.addAll(flags.names(flags.builder));
    tensorRtOnly.addAll(flags.names(flags.precision));
    tensorRtOnly.remove(FlagNames.STRONGLY_TYPED);
    tensorRtOnly.remove(BuilderFlagNames.LAYER_PRECISIONS);
    tensorRtOnly.remove(BuilderFlagNames.PROFILING_VERBOSITY);
    if (!line.among(tensorRtOnly).isEmpty()) {
      throw BuilderOptions.tensorRtOnly(line.among(tensorRtOnly), backend);
    }
    return Stream.concat(
            line.among(OperatorFlags.GPU_SETTINGS).stream(),
            line.among(List.of(BuilderFlagNames.PROFILING_VERBOSITY)).stream())
        .map(flag -> flag + " is ignored: the onnxruntime back end runs on the CPU.")
        .toList();
  }

  private static void checkNothingIsOverwritten(TuneOptions options) {
    Map<String, @Nullable Path> files = new LinkedHashMap<>();
    files.put(FlagNames.ONNX, options.onnx());
    files.put(FlagNames.TUNE_BUILD_ROUTE_FILE, options.routeFile());
    files.put(FlagNames.KNOB_DATABASE, options.knobDatabase());
    files.put(FlagNames.TRAFFIC, options.traffic());
    files.put(BuilderFlagNames.CALIB, options.calib());
    files.put(FlagNames.TIMING_CACHE_FILE, options.timingCacheFile());
    files.put(FlagNames.SAVE_ENGINE, options.saveEngine());
    files.put(FlagNames.SAVE_ONNX, options.saveOnnx());
    files.put(FlagNames.TUNING_CACHE_FILE, options.tuningCacheFile());
    files.put(FlagNames.EXPORT_RESULT, options.exportResult());
    files.put(FlagNames.EXPORT_REPORT, options.exportReport());
    files.put(FlagNames.EXPORT_TRITON, options.exportTriton());
    checkDiffer(files, "Give each its own file.");
  }

  private static void checkPartsDiffer(TuneOptions options) {
    Map<String, @Nullable Path> parts = new LinkedHashMap<>();
    parts.put(FlagNames.DATA_SET, options.dataSet());
    parts.put(FlagNames.HOLD_OUT, options.holdOutPath());
    parts.put(FlagNames.CALIBRATION_DATA, options.calibrationData());
    checkDiffer(
        parts,
        "Calibration, search and held-out samples must differ; --dataSet alone is split into all three.");
  }

  private static void checkDiffer(Map<String, @Nullable Path> files, String advice) {
    Map<Path, String> flagOf = new HashMap<>();
    for (Map.Entry<String, @Nullable Path> file : files.entrySet()) {
      Path path = file.getValue();
      String other = path == null ? null : flagOf.put(path.normalize(), file.getKey());
      if (other != null) {
        throw new BadRequestException(
            "%s and %s both name %s. %s".formatted(other, file.getKey(), path, advice));
      }
    }
  }
}
