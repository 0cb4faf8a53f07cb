package dev.routetuner.ops.check;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.input.PairSources;
import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.DataSet;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.ops.check.Receipt.Data;
import dev.routetuner.ops.check.Receipt.Origin;
import dev.routetuner.ops.check.Receipt.Source;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the receipt of a job's winner. */
public final class Receipts {
  /** What messages about output files call a receipt. */
  public static final String OUTPUT = "the receipt of --saveEngine";

  private static final Pair NOT_GIVEN = new Pair(List.of(), List.of());

  private final JobState state;
  private final JobSpec spec;
  private final JobResult result;
  private final Trial winner;
  private final Provenance from;
  private final @Nullable JudgingSetup setup;

  private Receipts(
      JobState state, JobResult result, Provenance from, @Nullable JudgingSetup setup) {
    this.state = state;
    this.spec = requireNonNull(state.spec());
    this.result = result;
    this.winner = requireNonNull(state.trials().get(requireNonNull(result.winner()).candidateId()));
    this.from = from;
    this.setup = setup;
  }

  /** Where an engine's receipt goes; null without an engine, and for a device or a pipe. */
  public static @Nullable Path beside(@Nullable Path engine) {
    if (engine == null || (Files.exists(engine) && !Files.isRegularFile(engine))) {
      return null;
    }
    // /dev/stdout and its like are links, which may lead to a plain file.
    Path folder = engine.toAbsolutePath().normalize().getParent();
    return folder == null || folder.toString().matches("/dev(/fd)?|/proc/.*")
        ? null
        : Path.of(engine + ReceiptFile.SUFFIX);
  }

  /**
   * The changes of a receipt's engine and then of its other finalists.
   *
   * @param path a receipt, or the engine beside it
   * @throws BadRequestException if it is missing or damaged
   */
  public static List<String> routes(Path path) {
    Receipt.BuildRecord build = ReceiptFile.read(ReceiptFile.of(path)).build();
    return Stream.concat(Stream.of(build.changes()), build.finalists().stream()).toList();
  }

  /** Writes the receipt for the winner, which has been saved as {@code engine}, and says so. */
  public static void save(
      Path engine, JobState state, JobResult result, Provenance from, PrintStream out)
      throws IOException {
    save(engine, state, result, from, null, out);
  }

  /** The same, by a client that knows the job's data folders and validators. */
  public static void save(
      Path engine,
      JobState state,
      JobResult result,
      Provenance from,
      @Nullable JudgingSetup setup,
      PrintStream out)
      throws IOException {
    Path file = beside(engine);
    if (file != null) {
      ReceiptFile.write(new Receipts(state, result, from, setup).receipt(engine), file);
      out.println("Receipt: " + file);
    }
  }

  private Receipt receipt(Path engine) {
    Fact.Accepted accepted = requireNonNull(state.accepted());
    Path onnx = from.onnx();
    Path folder = from.workingFolder();
    List<Receipt.RecordedPair> pairs =
        IntStream.range(0, state.workload().pairs().size()).mapToObj(this::pair).toList();
    return new Receipt(
        Receipt.FORMAT_VERSION,
        state.jobId(),
        Instant.now().truncatedTo(ChronoUnit.SECONDS).toString(),
        Source.of(engine.toAbsolutePath().normalize(), winner.engine().file()),
        winner.engine().settings(),
        Source.of(onnx, spec.model().file()),
        spec.model().weights().stream()
            .map(
                each ->
                    new Receipt.Weights(
                        each.location(),
                        Source.of(
                            onnx == null ? null : onnx.resolveSibling(each.location()),
                            each.file())))
            .toList(),
        build(accepted.pool()),
        spec.seed(),
        pairs,
        IntStream.range(0, spec.calibration().size()).mapToObj(this::sample).toList(),
        dataSet(),
        setup == null
            ? null
            : new Receipt.Folders(absolute(setup.calibrationData()), absolute(setup.testData())),
        accuracy(accepted),
        Receipt.Machine.of(accepted.pool(), accepted.tunerVersion()),
        folder == null
            ? null
            : new Receipt.Command(
                Stream.concat(
                        Stream.of("routetuner", "tune"), Secrets.scrub(from.arguments()).stream())
                    .toList(),
                folder.toString()),
        timing(accepted, pairs),
        new Receipt.ResultRecord(
            result.stage(),
            result.verdict(),
            requireNonNull(result.winner()).timeMs(),
            result.defaultMs(),
            result.speedup(),
            result.interval(),
            result.warnings()),
        result.serving());
  }

  private Receipt.BuildRecord build(Pool pool) {
    Artifact cache = spec.builder().calibrationCache();
    return new Receipt.BuildRecord(
        winner.candidate().route(),
        winner.candidate().changes(),
        Decision.of(state).standings().stream()
            .filter(
                finalist ->
                    !finalist.loads().isEmpty() && !finalist.trial().id().equals(winner.id()))
            .sorted(Comparator.comparingDouble(finalist -> Latency.medianOf(finalist.loads())))
            .map(finalist -> finalist.trial().candidate().changes())
            .toList(),
        "This is the route as requested. %s may adjust it, and a rebuild may give another engine."
            .formatted(pool.backend().equals(PoolChoice.TENSORRT) ? "TensorRT" : "ONNX Runtime"),
        state.workloadOf(winner).profiles(),
        spec.builder(),
        cache == null ? null : Source.of(from.calibrationCache(), cache));
  }

  private Receipt.RecordedPair pair(int index) {
    Pair whole = state.workload().pairs().get(index);
    Pair given = index < spec.pairs().size() ? spec.pairs().get(index) : NOT_GIVEN;
    PairSources files = at(from.pairs(), index);
    boolean added =
        spec.serving() != null
            && index >= spec.pairs().size()
            && (spec.dataSet() != null
                || spec.pairs().stream().anyMatch(pair -> !pair.inputs().isEmpty()));
    List<List<Tensor>> outputs = requireNonNull(winner.built()).outputs();
    return new Receipt.RecordedPair(
        data(whole.inputs(), given.inputs(), files.inputs(), added ? Origin.RESIZED : Origin.SEED),
        data(whole.references(), given.references(), files.references(), Origin.ORACLE),
        data(
            index < outputs.size() ? outputs.get(index) : List.of(),
            List.of(),
            Map.of(),
            Origin.ENGINE));
  }

  private List<Data> sample(int index) {
    List<Tensor> inputs = spec.calibration().get(index);
    return data(inputs, inputs, at(from.calibration(), index).inputs(), Origin.GIVEN);
  }

  private Receipt.AccuracyRecord accuracy(Fact.Accepted accepted) {
    Accuracy accuracy = state.workload().accuracy();
    Verdict verdict = requireNonNull(winner.verdict());
    List<Receipt.Scored> validators = new ArrayList<>();
    ValidatorFiles files =
        setup == null
            ? null
            : new ValidatorFiles(setup, requireNonNull(from.workingFolder()), winner.id());
    // A winner broke no structural rule, so its checks begin with the validators', in their order.
    Iterator<Verdict.Check> checks = verdict.checks().iterator();
    for (Accuracy.ValidatorChoice choice : accuracy.validators()) {
      validators.add(
          new Receipt.Scored(
              choice.name(),
              Secrets.scrub(choice.name(), choice.parameters()),
              checks.hasNext() ? checks.next().score() : null,
              files == null ? null : files.of(choice.name())));
    }
    return new Receipt.AccuracyRecord(
        accuracy.checked(),
        accepted.oracle(),
        accuracy.algorithm(),
        accuracy.threshold(),
        accuracy.atol(),
        accuracy.rtol(),
        accuracy.allowMatchingNan(),
        validators,
        accuracy.metrics().stream()
            .map(
                metric ->
                    new Receipt.MetricRecord(
                        metric.name(),
                        Secrets.scrub(metric.installedName(), metric.parameters()),
                        metric.keep(),
                        metric.maxDrop(),
                        metric.better(),
                        files == null ? null : files.ofMetric(metric.name())))
            .toList(),
        verdict.losses());
  }

  private Receipt.@Nullable DataSetRecord dataSet() {
    DataSet given = spec.dataSet();
    DataParts parts = state.workload().data();
    if (given == null || parts == null) {
      return null;
    }
    JobResult.AccuracySummary accuracy = requireNonNull(result.accuracy());
    Artifact holdOut = given.holdOut();
    return new Receipt.DataSetRecord(
        source(setup == null ? null : setup.dataSet(), given.samples()),
        given.holdOutShare(),
        holdOut == null ? null : source(setup == null ? null : setup.holdOut(), holdOut),
        requireNonNull(accuracy.dataSet()),
        source(null, parts.heldOut().manifest()),
        accuracy.heldOut());
  }

  private static Source source(@Nullable Path path, Artifact content) {
    return new Source(absolute(path), content.digest(), content.size());
  }

  private Receipt.TimingRecord timing(Fact.Accepted accepted, List<Receipt.RecordedPair> pairs) {
    List<Latency> loads =
        Decision.of(state).standingOf(winner).map(Decision.FinalistResult::loads).orElse(List.of());
    ServingPlan serving = state.workload().serving();
    List<TimedShape> mix = serving == null ? List.of() : serving.mix();
    return new Receipt.TimingRecord(
        accepted.timedInput(),
        timed(state.workload().timedInputs(), pairs),
        requireNonNull(result.setting()).timingBoundary(),
        spec.timing(),
        !loads.isEmpty(),
        loads.isEmpty() ? Stream.ofNullable(winner.latency()).toList() : loads,
        mix.stream()
            .map(
                shape ->
                    new Receipt.MixShape(
                        timed(shape.inputs(), pairs),
                        shape.weight(),
                        shape.rows(),
                        shape.cudaGraph()))
            .toList(),
        state.loadOf(winner));
  }

  /** Timed inputs, each with the origin that it has in a pair, if it is in one. */
  private List<Data> timed(List<Tensor> inputs, List<Receipt.RecordedPair> pairs) {
    Origin otherwise = spec.dataSet() == null ? Origin.SEED : Origin.DATA_SET;
    return inputs.stream()
        .map(
            timed ->
                pairs.stream()
                    .flatMap(pair -> pair.inputs().stream())
                    .filter(input -> input.tensor().equals(timed))
                    .findFirst()
                    .orElseGet(() -> data(timed, otherwise, null)))
        .toList();
  }

  private static @Nullable String absolute(@Nullable Path folder) {
    return folder == null ? null : folder.toAbsolutePath().normalize().toString();
  }

  private static PairSources at(List<PairSources> all, int index) {
    return index < all.size() ? all.get(index) : PairSources.NONE;
  }

  private static List<Data> data(
      List<Tensor> tensors, List<Tensor> given, Map<String, Path> files, Origin otherwise) {
    return tensors.stream()
        .map(
            tensor ->
                given.stream().anyMatch(each -> each.name().equals(tensor.name()))
                    ? data(tensor, Origin.GIVEN, files.get(tensor.name()))
                    : data(tensor, otherwise, null))
        .toList();
  }

  private static Data data(Tensor tensor, Origin origin, @Nullable Path file) {
    return new Data(
        tensor.name(), tensor.type(), tensor.shape(), origin, Source.of(file, tensor.data()));
  }
}
