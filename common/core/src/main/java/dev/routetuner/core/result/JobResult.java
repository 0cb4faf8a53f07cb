package dev.routetuner.core.result;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.MetricChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.KeptNode;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Verdict;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The document that {@code --exportResult} writes. A figure that was not measured is null.
 *
 * @param message why the job was rejected, failed or cancelled
 * @param speedup the winner's over the default, from the final alone
 * @param precisionGain null unless the final compared precisions that the search itself chose
 * @param setting null for a job that was never accepted
 * @param serving null unless the request said how the engine will be served, and there is a winner
 */
public record JobResult(
    int formatVersion,
    String jobId,
    String stage,
    @Nullable String message,
    String verdict,
    @Nullable Double speedup,
    @Nullable Speedup interval,
    @Nullable PrecisionGain precisionGain,
    @Nullable Winner winner,
    @Nullable Double defaultMs,
    @Nullable AccuracySummary accuracy,
    @Nullable Setting setting,
    List<String> warnings,
    List<Finalist> finalists,
    List<SideCheck> sideChecks,
    List<Row> candidates,
    @Nullable ServingResult serving) {
  public JobResult(
      int formatVersion,
      String jobId,
      String stage,
      @Nullable String message,
      String verdict,
      @Nullable Double speedup,
      @Nullable Speedup interval,
      @Nullable PrecisionGain precisionGain,
      @Nullable Winner winner,
      @Nullable Double defaultMs,
      @Nullable AccuracySummary accuracy,
      @Nullable Setting setting,
      List<String> warnings,
      List<Finalist> finalists,
      List<SideCheck> sideChecks,
      List<Row> candidates) {
    this(
        formatVersion,
        jobId,
        stage,
        message,
        verdict,
        speedup,
        interval,
        precisionGain,
        winner,
        defaultMs,
        accuracy,
        setting,
        warnings,
        finalists,
        sideChecks,
        candidates,
        null);
  }

  public static final int FORMAT_VERSION = 1;

  /**
   * The engine to deploy, and the outputs on which it was judged.
   *
   * @param contributions for each change that the search timed a route with and without
   * @param sessionOptions null unless it is an engine of ONNX Runtime
   */
  public record Winner(
      String candidateId,
      String route,
      String changes,
      String engineDigest,
      long engineBytes,
      Map<String, String> runSettings,
      @Nullable Long deviceMemoryBytes,
      @Nullable Double timeMs,
      Map<String, Double> losses,
      List<List<Tensor>> outputs,
      List<Contribution> contributions,
      List<KeptNode> keptNodes,
      @Nullable SessionOptions sessionOptions) {
    /** A result of release 0.1.0 has no {@code keptNodes}. */
    public Winner {
      keptNodes = requireNonNullElse(keptNodes, List.of());
    }

    public Route changedKnobs() {
      return Route.parse(changes);
    }

    public Artifact engine() {
      return new Artifact(engineDigest, engineBytes);
    }
  }

  /**
   * What one of the winner's changes gives.
   *
   * @param fromFinal whether the final timed the winner without it; otherwise {@code speedup} is
   *     the ratio of two single timings, which includes their noise
   */
  public record Contribution(String change, double speedup, boolean fromFinal) {}

  /**
   * What a lower precision gave in the final, against the safer finalist that came closest to it.
   *
   * @param precision with {@code saferPrecision}, {@code int8}, {@code bf16}, {@code fp16}, or
   *     {@code keep} for the model's own
   * @param won whether the lossier engine is the winner; otherwise it is the fastest that is
   *     lossier than the winner
   */
  public record PrecisionGain(
      String candidateId,
      String changes,
      String precision,
      String saferCandidateId,
      String saferChanges,
      String saferPrecision,
      Speedup speedup,
      boolean won) {}

  /**
   * What "valid" meant in this job.
   *
   * @param dataSet null without one
   * @param heldOut what the held-out samples said of the winner; null if they did not judge it
   */
  public record AccuracySummary(
      boolean checked,
      String summary,
      @Nullable String oracle,
      @Nullable String algorithm,
      @Nullable Double threshold,
      List<Accuracy.ValidatorChoice> validators,
      List<MetricChoice> metrics,
      @Nullable DataSetSizes dataSet,
      @Nullable PartResult heldOut) {
    /** A result of release 0.1.0 has no {@code metrics}. */
    public AccuracySummary {
      metrics = requireNonNullElse(metrics, List.of());
    }
  }

  /** How many samples each part of a data set has. The screen's are among the search's. */
  public record DataSetSizes(int screen, int search, int heldOut) {}

  /** What was tuned, where, and what a time covers. */
  public record Setting(
      String modelDigest,
      String backend,
      String device,
      Map<String, String> versions,
      String search,
      String expression,
      long seed,
      String timedInput,
      @Nullable String timingBoundary,
      String rankedBy) {}

  /** The winner against the default in another {@code way} than they were ranked. */
  public record SideCheck(String way, @Nullable Speedup speedup, @Nullable String failure) {}

  /** One engine's part in the final. One that fails on the held-out samples is dropped untimed. */
  public record Finalist(
      String candidateId,
      String route,
      @Nullable Double timeMs,
      List<Double> loadsMs,
      @Nullable Speedup speedup,
      @Nullable String dropped,
      @Nullable PartResult heldOut) {}

  /**
   * One candidate's part in the search.
   *
   * @param searchSpeedup the ratio of two single timings, which includes their noise
   * @param search null unless the engine could win, and so ran the search part of a data set
   * @param heldOut null unless it was a finalist
   * @param profiles empty unless the search gave it other profiles than the job began with
   */
  public record Row(
      String id,
      @Nullable Integer iter,
      int phase,
      boolean baseline,
      String route,
      String changes,
      String outcome,
      @Nullable String reason,
      @Nullable Latency latency,
      @Nullable Double searchSpeedup,
      Map<String, Double> losses,
      List<Verdict.Check> checks,
      @Nullable Double buildSeconds,
      @Nullable String engineDigest,
      @Nullable String sameEngineAs,
      @Nullable PartResult search,
      @Nullable PartResult heldOut,
      List<Profile> profiles) {
    public Row(
        String id,
        @Nullable Integer iter,
        int phase,
        boolean baseline,
        String route,
        String changes,
        String outcome,
        @Nullable String reason,
        @Nullable Latency latency,
        @Nullable Double searchSpeedup,
        Map<String, Double> losses,
        List<Verdict.Check> checks,
        @Nullable Double buildSeconds,
        @Nullable String engineDigest,
        @Nullable String sameEngineAs,
        @Nullable PartResult search,
        @Nullable PartResult heldOut) {
      this(
          id,
          iter,
          phase,
          baseline,
          route,
          changes,
          outcome,
          reason,
          latency,
          searchSpeedup,
          losses,
          checks,
          buildSeconds,
          engineDigest,
          sameEngineAs,
          search,
          heldOut,
          List.of());
    }

    /** A result of release 0.1.0 has no {@code profiles}. */
    public Row {
      profiles = requireNonNullElse(profiles, List.of());
    }

    public Route changedKnobs() {
      return Route.parse(changes);
    }
  }

  public byte[] toJson() throws IOException {
    return (Json.MAPPER.writeValueAsString(this) + "\n").getBytes(UTF_8);
  }

  public static JobResult parse(byte[] json) throws IOException {
    return Json.MAPPER.readValue(json, JobResult.class);
  }

  private static final class Json {
    static final ObjectMapper MAPPER =
        new ObjectMapper()
            .enable(SerializationFeature.INDENT_OUTPUT)
            .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
  }
}
