package dev.routetuner.ops.cli.options;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.files.store.SafeNames;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The model, and what a job writes. */
final class FileFlags {
  @Option(names = FlagNames.ONNX, paramLabel = "FILE", description = "The model to tune.")
  @Nullable Path onnx;

  @Option(
      names = FlagNames.SAVE_ENGINE,
      paramLabel = "FILE",
      description = "Save the winning engine.")
  @Nullable Path saveEngine;

  @Option(
      names = "--saveAllEngines",
      description = "Also save each route's engine, as <engine>.iter<N>.")
  boolean saveAllEngines;

  @Option(
      names = FlagNames.TUNING_CACHE_FILE,
      paramLabel = "FILE",
      description = "Record the job and each route's outcome, as JSON Lines.")
  @Nullable Path tuningCacheFile;

  @Option(
      names = FlagNames.CONTINUE,
      description =
          "Resume the job of --tuningCacheFile. Only --verbose and a new --tuningTimeOut may be added.")
  boolean resume;

  @Option(
      names = FlagNames.SAVE_ONNX,
      paramLabel = "FILE",
      description = "Save the winner's ONNX model, with any external weights beside it.")
  @Nullable Path saveOnnx;

  @Option(
      names = FlagNames.EXPORT_RESULT,
      paramLabel = "FILE",
      description = "Save the result as JSON.")
  @Nullable Path exportResult;

  @Option(
      names = FlagNames.EXPORT_REPORT,
      paramLabel = "FILE",
      description = "Save a report as one HTML page.")
  @Nullable Path exportReport;

  @Option(
      names = FlagNames.EXPORT_TRITON,
      paramLabel = "REPOSITORY/NAME",
      description =
          "Save the winner as the next version of a model in a Triton repository, with its receipt and config.pbtxt.")
  @Nullable Path exportTriton;

  // Release 0.1.0 ignored these two, with a file or without, so neither may refuse a line.
  @Option(
      names = FlagNames.EXPORT_PROFILE,
      arity = "0..1",
      paramLabel = "FILE",
      description = "Save the time of each of the winner's layers as JSON, from a separate run.")
  @Nullable String exportProfile;

  @Option(
      names = FlagNames.EXPORT_LAYER_INFO,
      arity = "0..1",
      paramLabel = "FILE",
      description = "Save the winner's layers, with their types and formats, as JSON.")
  @Nullable String exportLayerInfo;

  @Option(
      names = FlagNames.JOB_ID,
      paramLabel = "ID",
      description = "The job's name. Default: generated.")
  @Nullable String jobId;

  /** What was typed after each of the two flags for profiles that the line has. */
  Map<String, String> profileFiles() {
    Map<String, String> files = new LinkedHashMap<>();
    if (exportProfile != null) {
      files.put(FlagNames.EXPORT_PROFILE, exportProfile);
    }
    if (exportLayerInfo != null) {
      files.put(FlagNames.EXPORT_LAYER_INFO, exportLayerInfo);
    }
    return files;
  }

  void check() {
    if (saveAllEngines && saveEngine == null) {
      throw new BadRequestException(
          "--saveAllEngines names its files after the engine. Add --saveEngine=FILE.");
    }
    if (jobId != null) {
      SafeNames.requireSafe(FlagNames.JOB_ID, jobId);
    }
  }

  /** Refuses a resumed job that is given a flag which would make it another job. */
  void checkResume(Set<String> given) {
    if (tuningCacheFile == null) {
      throw new BadRequestException(
          "--continue needs the job's cache file. Add --tuningCacheFile=FILE.");
    }
    List<String> others = new ArrayList<>(given);
    others.removeAll(
        Set.of(
            FlagNames.CONTINUE,
            FlagNames.TUNING_CACHE_FILE,
            FlagNames.TUNING_TIME_OUT,
            FlagNames.VERBOSE));
    if (!others.isEmpty()) {
      throw new BadRequestException(
          "--continue takes the job from --tuningCacheFile. Leave out %s."
              .formatted(String.join(", ", others)));
    }
  }
}
