package dev.routetuner.ops.check;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.PartResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.trial.Latency;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that it takes to reproduce the claim made for one saved engine. What is unknown is null.
 *
 * @param calibration the samples of {@code --calibrationData}
 * @param dataSet null without one
 * @param folders null if they are not known
 * @param command null if the engine was saved from the job's log
 * @param serving as in the result; null unless the engine was tuned for a server
 */
record Receipt(
    int formatVersion,
    String jobId,
    String savedAt,
    Source engine,
    Map<String, String> runSettings,
    Source model,
    List<Weights> weights,
    BuildRecord build,
    long seed,
    List<RecordedPair> pairs,
    List<List<Data>> calibration,
    @Nullable DataSetRecord dataSet,
    @Nullable Folders folders,
    AccuracyRecord accuracy,
    Machine machine,
    @Nullable Command command,
    TimingRecord timing,
    ResultRecord result,
    @Nullable ServingResult serving) {

  static final int FORMAT_VERSION = 1;

  Receipt {
    if (serving != null && timing != null && timing.mix().isEmpty()) {
      throw new IllegalArgumentException("receipt.timing.mix is missing");
    }
  }

  /** A file's content, and the absolute path that it had. */
  record Source(@Nullable String path, String sha256, long bytes) {
    static Source of(@Nullable Path path, Artifact content) {
      return new Source(path == null ? null : path.toString(), content.digest(), content.size());
    }

    Source {
      new Artifact(sha256, bytes);
    }

    Artifact content() {
      return new Artifact(sha256, bytes);
    }
  }

  /** External weights, under the relative path by which the model names them. */
  record Weights(String location, Source file) {}

  /**
   * What the builder was asked for.
   *
   * @param finalists the changes of the final's other engines, the fastest first
   */
  record BuildRecord(
      String route,
      String changes,
      List<String> finalists,
      String note,
      List<Profile> profiles,
      BuilderOptions options,
      @Nullable Source calibrationCache) {
    /** A receipt of release 0.1.0 has no {@code finalists}. */
    BuildRecord {
      finalists = Objects.requireNonNullElse(finalists, List.of());
    }
  }

  /** Where a tensor came from. */
  enum Origin {
    GIVEN,
    SEED,
    ORACLE,
    ENGINE,
    /** A timed input of a job with a data set: from its samples, or the seed if none fits. */
    DATA_SET,
    /** An input at a shape of the mix: cut or repeated from a given one or a sample, if any. */
    RESIZED
  }

  /** A tensor. Its digest is that of the bare elements, whatever format its file has. */
  record Data(String name, ElementType type, List<Long> shape, Origin origin, Source elements) {
    Tensor tensor() {
      return new Tensor(name, type, shape, elements.content());
    }
  }

  /** Inputs, what was expected of them, and what the engine gave. */
  record RecordedPair(List<Data> inputs, List<Data> references, List<Data> outputs) {}

  /**
   * What "valid" meant.
   *
   * @param losses each output's worst loss over the pairs
   */
  record AccuracyRecord(
      boolean checked,
      @Nullable String oracle,
      String comparator,
      @Nullable Double threshold,
      double atol,
      double rtol,
      boolean allowMatchingNan,
      List<Scored> validators,
      List<MetricRecord> metrics,
      Map<String, Double> losses) {
    /** A receipt of release 0.1.0 has no {@code metrics}. */
    AccuracyRecord {
      metrics = Objects.requireNonNullElse(metrics, List.of());
    }
  }

  /**
   * A task metric and its limit.
   *
   * @param installed null for a built-in one, and where it is not known
   */
  record MetricRecord(
      String name,
      Map<String, String> parameters,
      @Nullable Double keep,
      @Nullable Double maxDrop,
      @Nullable String better,
      @Nullable Installed installed) {}

  /**
   * The job's data set. Each digest is that of a manifest, which covers the samples' names, tensors
   * and labels.
   *
   * @param holdOut the samples that {@code --holdOut} named in place of a share
   * @param heldOutPart the held-out samples, which the job's data folder keeps
   * @param heldOut what they said of the engine; null if they did not judge it
   */
  record DataSetRecord(
      Source samples,
      double holdOutShare,
      @Nullable Source holdOut,
      JobResult.DataSetSizes sizes,
      Source heldOutPart,
      @Nullable PartResult heldOut) {}

  /** The folders of {@code --calibrationData} and {@code --loadTestData}, where they were given. */
  record Folders(@Nullable String calibration, @Nullable String testData) {}

  /**
   * A validator that passed the engine.
   *
   * @param installed null for a built-in one, and where it is not known
   */
  record Scored(
      String name,
      Map<String, String> parameters,
      @Nullable Double score,
      @Nullable Installed installed) {}

  /** A validator's program with its arguments, or else its folder of jars. */
  record Installed(@Nullable List<Word> command, @Nullable Contents jars) {}

  /** A program or one of its arguments, and the file or folder that it names. */
  record Word(String text, @Nullable Contents contents) {}

  /** A file, or the files in a folder; null if it is not known what they were when it mattered. */
  record Contents(String path, @Nullable List<Source> files) {}

  /**
   * Where the engine was built and timed.
   *
   * @param cuda the newest CUDA that the driver supports
   * @param plugins a digest of the plug-in libraries that were loaded
   */
  record Machine(
      String backend,
      String device,
      @Nullable String driver,
      @Nullable String cuda,
      @Nullable String tensorrt,
      @Nullable String onnxruntime,
      @Nullable String plugins,
      String tuner,
      @Nullable String routetuner) {

    static Machine of(Pool pool, String tuner) {
      Map<String, String> versions = pool.versions();
      return new Machine(
          pool.backend(),
          pool.device(),
          versions.get("driver"),
          versions.get("cuda"),
          versions.get(PoolChoice.TENSORRT),
          versions.get(PoolChoice.ONNXRUNTIME),
          versions.get("plugins"),
          tuner,
          Receipt.class.getPackage().getImplementationVersion());
    }
  }

  /** The job's command line, for people to read. Nothing is ever run or opened from it. */
  record Command(List<String> arguments, String workingFolder) {}

  /**
   * How the engine was timed.
   *
   * @param inFinal whether the loads are the final's brief ones, or the search's single timing
   * @param loads each fresh load, with its warm-up and measured iterations
   * @param mix the shapes that were timed in place of {@code inputs}; empty without {@code serving}
   * @param load the closed loop that it ran in; null for one stream
   */
  record TimingRecord(
      String input,
      List<Data> inputs,
      @Nullable String boundary,
      Timing requested,
      boolean inFinal,
      List<Latency> loads,
      List<MixShape> mix,
      @Nullable Load load) {
    /** A receipt of release 0.1.0 has no {@code mix}. */
    TimingRecord {
      mix = Objects.requireNonNullElse(mix, List.of());
    }

    boolean hadCudaGraph() {
      return loads.stream().allMatch(Latency::cudaGraph);
    }
  }

  /**
   * One shape of a mix.
   *
   * @param rows the samples in one inference
   * @param cudaGraph whether it may have one
   */
  record MixShape(List<Data> inputs, double weight, long rows, boolean cudaGraph) {}

  /** The job's result. */
  record ResultRecord(
      String stage,
      String verdict,
      @Nullable Double timeMs,
      @Nullable Double defaultMs,
      @Nullable Double speedup,
      @Nullable Speedup interval,
      List<String> warnings) {}
}
