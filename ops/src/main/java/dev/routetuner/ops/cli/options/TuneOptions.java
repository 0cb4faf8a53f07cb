package dev.routetuner.ops.cli.options;

import dev.routetuner.client.input.PairFiles;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Shapes;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A {@code tune} line, read and checked. Paths are absolute, and null where their flag is absent.
 */
public final class TuneOptions {
  private final FlagGroups flags = new FlagGroups();
  private final Path folder;
  private final List<String> notes = new ArrayList<>();
  private final Map<String, Path> profileFiles = new LinkedHashMap<>();

  private TuneOptions(Path folder) {
    this.folder = folder;
  }

  /** Reads the arguments that follow {@code tune}, typed in the current folder. */
  public static TuneOptions parse(List<String> args) {
    return parse(args, Path.of(""));
  }

  /**
   * Reads arguments that were typed in {@code workingDirectory}. No file is opened.
   *
   * @throws BadRequestException if a flag, a value or their combination is wrong
   */
  public static TuneOptions parse(List<String> args, Path workingDirectory) {
    TuneOptions options = new TuneOptions(workingDirectory.toAbsolutePath());
    if (args.contains(FlagNames.HELP) || args.contains("-h")) {
      options.flags.general.help = true;
      return options;
    }
    Arguments line = options.flags.read(args, options.folder);
    options.notes.addAll(line.notes());
    options.notes.addAll(CrossRules.check(options.flags, line, options));
    options.flags.files.profileFiles().forEach(options::addProfileFile);
    return options;
  }

  private void addProfileFile(String flag, String name) {
    if (name.isEmpty()) {
      notes.add(flag + " is ignored: it names no file.");
    } else {
      profileFiles.put(flag, Values.path(folder, name));
    }
  }

  /** The text of {@code tune --help}. */
  public static String usage() {
    return new FlagGroups().usage();
  }

  /** What {@code tune --listFlags} prints. */
  public static String flagList() {
    return new FlagGroups().list();
  }

  /** Sentences for the user, about flags that have no effect. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** Whether help was asked for, in which case no other flag was read. */
  public boolean help() {
    return flags.general.help;
  }

  public boolean verbose() {
    return flags.general.verbose;
  }

  public boolean dryRun() {
    return flags.search.dryRun;
  }

  /** Whether {@code --continue} was given, in which case {@link #tuningCacheFile} was too. */
  public boolean resume() {
    return flags.files.resume;
  }

  /** The knob to describe: empty for all of them, null without {@code --helpBuildRoute}. */
  public @Nullable String helpBuildRoute() {
    return flags.search.knobHelp;
  }

  /**
   * The search. The first call reads the route file, so a resumed job can do without that file.
   *
   * @throws BadRequestException if the route file is unreadable
   */
  public Search search() {
    return search(List.of());
  }

  /** The same, given the routes that {@link #startFrom} holds. */
  public Search search(List<String> earlierRoutes) {
    return flags.search.search(earlierRoutes);
  }

  public @Nullable Path startFrom() {
    return flags.search.startFrom;
  }

  public Accuracy accuracy() {
    return flags.accuracy.accuracy(
        validatorCommands().keySet(), flags.data.metrics(metricCommands().keySet()));
  }

  public Timing timing() {
    return flags.timing.timing(flags.search.mode().automatic());
  }

  public @Nullable Path traffic() {
    return flags.serving.traffic;
  }

  /** How the engine will be served, given what {@link #traffic} holds; null if no flag says. */
  public @Nullable Serving serving(List<Serving.TrafficShape> traffic) {
    return flags.serving.serving(traffic, flags.timing.byThroughput());
  }

  public PoolChoice poolChoice() {
    return flags.target.poolChoice();
  }

  /** The builder flags, given the stored content of {@link #calib}. */
  public BuilderOptions builderOptions(@Nullable Artifact calibrationCache) {
    return flags.builder.options(
        flags.precision, this::searchLowersPrecision, calibrationCache, poolChoice().backend());
  }

  private boolean searchLowersPrecision() {
    Search search = search();
    return search.coversEveryKnob()
        ? !search.keepPrecision() && accuracy().checked()
        : !PrecisionKnobs.lowered(search.expression()).isEmpty();
  }

  public @Nullable Path calib() {
    return flags.precision.calib();
  }

  /** The shapes as given: no bound of a profile is filled in from another. */
  public Shapes shapes() {
    return flags.tensors.shapes();
  }

  /** The tensor files of each pair, spelled so that they are found from the current folder. */
  public List<PairFiles> pairs() {
    return flags.tensors.pairs(folder);
  }

  public @Nullable Path loadTestData() {
    return flags.tensors.testData;
  }

  public @Nullable Path calibrationData() {
    return flags.tensors.calibrationData;
  }

  public @Nullable Path dataSet() {
    return flags.data.dataSet;
  }

  /** The samples to hold out, if {@code --holdOut} names some in place of a share. */
  public @Nullable Path holdOutPath() {
    return flags.data.holdOutPath(folder);
  }

  public double holdOutShare() {
    return flags.data.holdOutShare();
  }

  public long seed() {
    return flags.tensors.seed;
  }

  /** {@code --tuningTimeOut} as it was typed, or null if it was not. */
  public @Nullable Integer typedTimeOut() {
    return flags.search.timeOut;
  }

  public int buildTimeOutSeconds() {
    return flags.search.buildTimeOut;
  }

  /** Null only on a line that builds nothing, or that resumes a job. */
  public @Nullable Path onnx() {
    return flags.files.onnx;
  }

  public @Nullable Path routeFile() {
    return flags.search.routeFile;
  }

  public @Nullable Path knobDatabase() {
    return flags.search.knobDatabase;
  }

  public @Nullable Path saveEngine() {
    return flags.files.saveEngine;
  }

  public @Nullable Path saveOnnx() {
    return flags.files.saveOnnx;
  }

  public boolean saveAllEngines() {
    return flags.files.saveAllEngines;
  }

  public @Nullable Path tuningCacheFile() {
    return flags.files.tuningCacheFile;
  }

  public @Nullable Path exportResult() {
    return flags.files.exportResult;
  }

  public @Nullable Path exportReport() {
    return flags.files.exportReport;
  }

  public @Nullable Path exportTriton() {
    return flags.files.exportTriton;
  }

  /** The files of {@code --exportProfile} and {@code --exportLayerInfo}, by flag. */
  public Map<String, Path> profileFiles() {
    return new LinkedHashMap<>(profileFiles);
  }

  /** Leaves out one of the {@link #profileFiles}, which cannot be written. */
  public void dropProfileFile(String flag) {
    profileFiles.remove(flag);
  }

  public @Nullable String jobId() {
    return flags.files.jobId;
  }

  public @Nullable Path dataDir() {
    return flags.target.dataDir;
  }

  /** The cluster that takes the job; null for a local job. */
  public @Nullable ClusterChoice cluster() {
    return flags.target.cluster(folder);
  }

  public @Nullable Path tensorrtHome() {
    return flags.operator.tensorrtHome;
  }

  /** GPU ordinals; empty without {@code --device}. */
  public List<Integer> devices() {
    return flags.operator.devices.stream().distinct().toList();
  }

  public @Nullable Integer maxWorkers() {
    return flags.operator.maxWorkers;
  }

  public @Nullable Path timingCacheFile() {
    return flags.operator.timingCacheFile;
  }

  /** A bare name that is not in the working directory stays bare, for the loader to find. */
  public List<Path> staticPlugins() {
    return OperatorFlags.libraries(folder, flags.operator.staticPlugins);
  }

  /** Found as {@link #staticPlugins} are. */
  public List<Path> dynamicPlugins() {
    return OperatorFlags.libraries(folder, flags.operator.dynamicPlugins);
  }

  /** Each validator's program and arguments, as they were typed. */
  public Map<String, String> validatorCommands() {
    return flags.operator.commands();
  }

  /** Each metric's program and arguments, as they were typed. */
  public Map<String, String> metricCommands() {
    return flags.operator.metricCommands();
  }

  public @Nullable Path validatorFolder() {
    return flags.operator.validatorFolder;
  }

  public Duration validatorTimeOut() {
    return Duration.ofSeconds(flags.operator.validatorTimeOut);
  }
}
