package dev.routetuner.ops.cli.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.Shell;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.BuilderFlagNames;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.onnx.io.GivenShapes;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The trtexec command that builds a winner's route. trtexec knows only the compiler's knobs, so the
 * {@code -builder:} knobs become its flags, and the {@code -precision:} knobs a rewritten model.
 */
final class TrtexecLine {
  /** trtexec has had --setBuildRoute since 11.1. */
  private static final Pattern NO_ROUTE_FLAG = Pattern.compile("(10|11\\.0)(\\..*)?");

  private static final Map<String, String> TACTIC_SOURCES =
      Map.of(
          "none", "-EDGE_MASK_CONVOLUTIONS,-JIT_CONVOLUTIONS",
          "edge_mask", "+EDGE_MASK_CONVOLUTIONS,-JIT_CONVOLUTIONS",
          "jit", "-EDGE_MASK_CONVOLUTIONS,+JIT_CONVOLUTIONS");

  private final List<String> words = new ArrayList<>(List.of("trtexec"));

  private TrtexecLine() {}

  /** What to tell the user; nothing without a winner, or on another back end. */
  static Optional<String> advice(TuneOptions options, JobState state, JobResult result) {
    JobResult.Winner winner = result.winner();
    Pool pool = requireNonNull(state.accepted()).pool();
    if (winner == null || !pool.backend().equals(PoolChoice.TENSORRT)) {
      return Optional.empty();
    }
    ServingResult serving = result.serving();
    return Optional.of(
        of(
            options,
            serving == null ? state.workload().profiles() : serving.profiles(),
            serving == null ? 1 : serving.streams(),
            pool.versions().getOrDefault(PoolChoice.TENSORRT, ""),
            winner.changedKnobs()));
  }

  static String of(
      TuneOptions options, List<Profile> profiles, int streams, String version, Route changes) {
    boolean rewritten = !changes.lowered().isEmpty();
    if (rewritten && options.saveOnnx() == null) {
      return "With trtexec: this route needs its rewritten model. Run the line again with --saveOnnx=FILE, and with %s in place of the search."
          .formatted(Shell.quote(FlagNames.SET_BUILD_ROUTE + "=" + changes));
    }
    Map<String, String> knobs = changes.values();
    BuilderOptions builder = options.builderOptions(null);
    TrtexecLine line = new TrtexecLine();
    line.add(FlagNames.ONNX, rewritten ? options.saveOnnx() : options.onnx());
    line.shapes(profiles);
    line.add(FlagNames.INF_STREAMS, streams > 1 ? streams : null);
    line.types(builder, options.calib(), rewritten);
    line.settings(builder, knobs);
    options.staticPlugins().forEach(library -> line.add(FlagNames.STATIC_PLUGINS, library));
    options.dynamicPlugins().forEach(library -> line.add(FlagNames.DYNAMIC_PLUGINS, library));
    String route =
        changes
            .only(knob -> !PrecisionKnobs.isPrecision(knob) && !knob.startsWith("-builder:"))
            .toString();
    if (!route.isEmpty() && NO_ROUTE_FLAG.matcher(version).matches()) {
      return "With trtexec: __LUNOWUD=" + Shell.quote(route) + " " + Shell.join(line.words);
    }
    line.add(FlagNames.SET_BUILD_ROUTE, route);
    return "With trtexec: " + Shell.join(line.words);
  }

  private void shapes(List<Profile> profiles) {
    for (int i = 0; i < profiles.size(); i++) {
      add(FlagNames.PROFILE, profiles.size() > 1 ? i : null);
      add(FlagNames.MIN_SHAPES, bound(profiles.get(i), Profile.ShapeRange::min));
      add(FlagNames.OPT_SHAPES, bound(profiles.get(i), Profile.ShapeRange::opt));
      add(FlagNames.MAX_SHAPES, bound(profiles.get(i), Profile.ShapeRange::max));
    }
  }

  private static String bound(Profile profile, Function<Profile.ShapeRange, List<Long>> shape) {
    return profile.ranges().stream()
        .map(range -> GivenShapes.spell(range.input(), shape.apply(range)))
        .collect(Collectors.joining(","));
  }

  private void types(BuilderOptions builder, @Nullable Path calib, boolean rewritten) {
    boolean typedFormats =
        Stream.concat(builder.inputFormats().stream(), builder.outputFormats().stream())
            .anyMatch(format -> format.contains(":"));
    addIf(
        FlagNames.STRONGLY_TYPED,
        rewritten
            || (builder.precisions().isEmpty()
                && builder.precisionConstraints() == null
                && !typedFormats));
    builder.precisions().forEach(precision -> words.add("--" + precision));
    add(BuilderFlagNames.CALIB, calib);
    add(BuilderFlagNames.PRECISION_CONSTRAINTS, builder.precisionConstraints());
    // A rewritten model has its kept nodes' types already.
    if (builder.keptNodePatterns().isEmpty()) {
      add(BuilderFlagNames.LAYER_PRECISIONS, String.join(",", builder.layerPrecisions()));
    }
    add(BuilderFlagNames.INPUT_IO_FORMATS, String.join(",", builder.inputFormats()));
    add(BuilderFlagNames.OUTPUT_IO_FORMATS, String.join(",", builder.outputFormats()));
  }

  /** A setting comes from a flag or from a knob, never from both. */
  private void settings(BuilderOptions builder, Map<String, String> knobs) {
    add(BuilderFlagNames.BUILDER_OPTIMIZATION_LEVEL, builder.optimizationLevel());
    add(BuilderFlagNames.BUILDER_OPTIMIZATION_LEVEL, knobs.get(KnobCatalog.BUILDER_OPT_LEVEL));
    add(BuilderFlagNames.MAX_AUX_STREAMS, builder.maxAuxStreams());
    add(BuilderFlagNames.MAX_AUX_STREAMS, knobs.get(KnobCatalog.BUILDER_AUX_STREAMS));
    addIf(
        BuilderFlagNames.NO_TF32,
        builder.noTf32() || "off".equals(knobs.get(KnobCatalog.BUILDER_TF32)));
    add(BuilderFlagNames.TACTIC_SOURCES, builder.tacticSources());
    add(
        BuilderFlagNames.TACTIC_SOURCES,
        TACTIC_SOURCES.get(knobs.getOrDefault(KnobCatalog.BUILDER_TACTIC_SOURCES, "default")));
    List<String> pools = new ArrayList<>();
    builder.memoryPoolBytes().forEach((pool, bytes) -> pools.add(pool + ":" + bytes + "B"));
    Optional.ofNullable(knobs.get(KnobCatalog.BUILDER_WORKSPACE_MB))
        .ifPresent(size -> pools.add("workspace:" + size + "M"));
    add(BuilderFlagNames.MEM_POOL_SIZE, String.join(",", pools));
    add(BuilderFlagNames.SPARSITY, builder.sparsity());
    add(BuilderFlagNames.PROFILING_VERBOSITY, builder.profilingVerbosity());
    addIf(BuilderFlagNames.VERSION_COMPATIBLE, builder.versionCompatible());
    add(BuilderFlagNames.HARDWARE_COMPATIBILITY_LEVEL, builder.hardwareCompatibility());
  }

  /** Adds a flag unless its value is null or empty. */
  private void add(String flag, @Nullable Object value) {
    addIf(flag + "=" + value, value != null && !value.toString().isEmpty());
  }

  private void addIf(String word, boolean wanted) {
    if (wanted) {
      words.add(word);
    }
  }
}
