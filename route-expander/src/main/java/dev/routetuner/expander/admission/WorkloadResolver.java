package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.DataSet;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Sample;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.NodeRanges;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.expander.admission.InputGenerator.Wanted;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.GivenShapes;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.onnx.precision.NamedPrecisions;
import dev.routetuner.onnx.precision.PrecisionClasses;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a request from any client into a workload with nothing left open. */
public final class WorkloadResolver {
  private static final String GIVEN = "the given reference outputs";
  private static final String COMPUTED = "the unoptimised model on ONNX Runtime's CPU";
  private static final Pair NOTHING_GIVEN = new Pair(List.of(), List.of());

  private final JobSpec spec;
  private final ArtifactStore store;
  private final ModelSignature model;

  private WorkloadResolver(JobSpec spec, ArtifactStore store, ModelSignature model) {
    this.spec = spec;
    this.store = store;
    this.model = model;
  }

  /**
   * Checks a request and stores the inputs that it does not give.
   *
   * @throws BadRequestException if the request is wrong
   * @throws MachineException if the store fails
   */
  public static Resolution resolve(JobSpec spec, ArtifactStore store) {
    Limits.checkNumbers(spec);
    DataSetOptions.check(spec);
    try {
      return new WorkloadResolver(spec, store, ModelFiles.signature(spec.model(), store)).resolve();
    } catch (IOException e) {
      throw storeFailed(e);
    }
  }

  /**
   * The workload of an engine that exists, to be judged on a new data set. Every sample is checked
   * against the engine's profiles, and is in the search part and in the held-out part.
   *
   * @throws BadRequestException if a sample is wrong
   * @throws MachineException if the store fails
   */
  public static Workload wholeDataSet(
      Workload saved, Artifact manifest, long seed, ArtifactStore store) {
    try {
      ModelSignature model = ModelFiles.signature(saved.model(), store);
      return saved.withData(
          DataSetPlan.whole(saved, manifest, seed, model, store).storeParts(seed, store));
    } catch (IOException e) {
      throw storeFailed(e);
    }
  }

  private static MachineException storeFailed(IOException cause) {
    return new MachineException("The artifact store failed: " + Errors.describe(cause), cause);
  }

  private Resolution resolve() throws IOException {
    Serving serving = spec.serving();
    ServedShapes served = serving == null ? null : ServedShapes.of(spec, serving, model);
    GivenShapes given = served == null ? GivenShapes.of(model, spec.shapes()) : served.given();
    checkFiles();
    DataSet dataSet = spec.dataSet();
    DataSetPlan data = dataSet == null ? null : DataSetPlan.of(spec, dataSet, model, given, store);
    ShapePlan plan = data == null ? ShapePlan.of(model, given, spec.pairs()) : data.shapes();
    ServedRange range = served == null ? null : new ServedRange(spec, model, served, plan);
    List<Pair> pairs = new ArrayList<>(spec.pairs());
    List<Map<String, List<Long>>> shapes = new ArrayList<>(plan.pairs());
    boolean computed =
        spec.accuracy().checked() && pairs.stream().anyMatch(pair -> pair.references().isEmpty());
    if (data == null && !shapes.contains(plan.timed()) && (pairs.isEmpty() || computed)) {
      pairs.add(NOTHING_GIVEN);
      shapes.add(plan.timed());
    }
    TimedInputs timed = timedInputs(plan, data);
    List<Integer> sources = data == null ? CalibrationCheck.sources(spec, pairs) : List.of();
    List<List<Tensor>> calibration =
        new ArrayList<>(
            data == null
                ? spec.calibration()
                : data.storeCalibration(model, spec.calibration().size(), store));
    int repeated = Workload.samplesOf(sources.stream().map(pairs::get).toList()).size();
    Limits.checkListing(spec, model, pairs, plan.profiles().size(), calibration.size(), repeated);

    Set<Wanted> wanted = new LinkedHashSet<>(missing(timed.given(), plan.timed()));
    for (int i = 0; i < pairs.size(); i++) {
      wanted.addAll(missing(pairs.get(i), shapes.get(i)));
    }
    Map<Wanted, Tensor> generated = InputGenerator.generate(wanted, spec.seed(), store);
    List<Pair> complete =
        IntStream.range(0, pairs.size())
            .mapToObj(
                i ->
                    new Pair(
                        inputs(pairs.get(i), shapes.get(i), generated), pairs.get(i).references()))
            .toList();

    calibration.addAll(Workload.samplesOf(sources.stream().map(complete::get).toList()));
    Workload workload =
        new Workload(
            spec.model(),
            plan.profiles(),
            complete,
            inputs(timed.given(), plan.timed(), generated),
            spec.accuracy(),
            spec.builder(),
            spec.buildTimeOutSeconds(),
            List.copyOf(calibration),
            spec.keepOnnx(),
            data == null ? null : data.storeParts(spec.seed(), store),
            null);
    String timedInput = timed.source() + ": " + Messages.shapes(plan.timed());
    List<String> aboutServing = List.of();
    if (range != null) {
      ServingResolver resolver =
          new ServingResolver(spec, model, range, realInputs(timed, data), store);
      workload = resolver.complete(workload);
      timedInput = resolver.describe();
      aboutServing = resolver.warnings();
    }
    return new Resolution(
        workload,
        model.outputs(),
        oracle(workload.pairs(), data == null ? List.of() : data.judged()),
        timedInput,
        Stream.concat(warnings(workload, data, wanted).stream(), aboutServing.stream()).toList(),
        precisionNodes());
  }

  /** The user's inputs, the timed ones first. None is held out. */
  private List<Tensor> realInputs(TimedInputs timed, @Nullable DataSetPlan data) {
    Stream<Sample> samples =
        data == null ? Stream.empty() : data.split().search().stream().limit(1);
    return Stream.concat(
            Stream.concat(Stream.of(timed.given()), spec.pairs().stream()).map(Pair::inputs),
            samples.map(Sample::inputs))
        .flatMap(List::stream)
        .toList();
  }

  private TimedInputs timedInputs(ShapePlan plan, @Nullable DataSetPlan data) throws IOException {
    int pair = plan.pairs().indexOf(plan.timed());
    if (pair >= 0) {
      return new TimedInputs(spec.pairs().get(pair), "pair " + pair);
    }
    TimedInputs generated = new TimedInputs(NOTHING_GIVEN, "generated from seed " + spec.seed());
    return data == null ? generated : data.storeTimedInputs(store).orElse(generated);
  }

  private Map<String, String> precisionNodes() throws IOException {
    if (!spec.searchesPrecision()) {
      return Map.of();
    }
    Map<String, BitSet> positions = new TreeMap<>();
    for (PrecisionClasses.Node node : classedNodes()) {
      positions
          .computeIfAbsent(node.precisionClass().label(), unused -> new BitSet())
          .set(node.position());
      if (node.inStem()) {
        positions.computeIfAbsent(Fact.Accepted.STEM, unused -> new BitSet()).set(node.position());
      }
    }
    Map<String, String> spelled = new TreeMap<>();
    positions.forEach((group, nodes) -> spelled.put(group, NodeRanges.format(nodes)));
    // The search tries only the options that can change this model.
    for (Knob option : PrecisionClasses.applicableKnobs(store.fetch(spec.model().file()))) {
      spelled.put(option.name().substring(PrecisionKnobs.PREFIX.length()), NodeRanges.NONE);
    }
    return spelled;
  }

  private List<PrecisionClasses.Node> classedNodes() throws IOException {
    return PrecisionClasses.read(store.fetch(spec.model().file()));
  }

  private void checkFiles() throws IOException {
    TensorCheck check = new TensorCheck(model, spec.accuracy(), store);
    for (int i = 0; i < spec.pairs().size(); i++) {
      check.check(i, spec.pairs().get(i));
    }
    CalibrationCheck.check(spec, model, check);
    BitSet excepted = PrecisionKnobs.excepted(spec.search().expression());
    if (!excepted.isEmpty()) {
      PrecisionKnobs.requireNodes(excepted, classedNodes().size());
    }
    NamedPrecisions named = NamedPrecisions.of(spec.builder().keptNodePatterns());
    if (!named.isEmpty()) {
      named.requireMatches(classedNodes());
    }
    Artifact calibration = spec.builder().calibrationCache();
    if (calibration != null) {
      TensorCheck.fetch("The calibration cache", calibration, store);
    }
  }

  private List<Wanted> missing(Pair pair, Map<String, List<Long>> shapes) {
    return model.inputs().stream()
        .filter(input -> find(pair, input).isEmpty())
        .map(input -> wanted(input, shapes))
        .toList();
  }

  /** Every input, in the model's order. */
  private List<Tensor> inputs(
      Pair pair, Map<String, List<Long>> shapes, Map<Wanted, Tensor> generated) {
    return model.inputs().stream()
        .map(
            input ->
                find(pair, input)
                    .orElseGet(() -> requireNonNull(generated.get(wanted(input, shapes)))))
        .toList();
  }

  private static Wanted wanted(Port input, Map<String, List<Long>> shapes) {
    return new Wanted(input, requireNonNull(shapes.get(input.name())));
  }

  private static Optional<Tensor> find(Pair pair, Port input) {
    return pair.inputs().stream().filter(tensor -> tensor.name().equals(input.name())).findFirst();
  }

  private @Nullable String oracle(List<Pair> pairs, List<Sample> samples) {
    if (!spec.accuracy().checked()) {
      return null;
    }
    long given =
        pairs.stream().filter(pair -> !pair.references().isEmpty()).count()
            + samples.stream().filter(sample -> !sample.references().isEmpty()).count();
    if (given == 0) {
      return COMPUTED;
    }
    return given == pairs.size() + samples.size()
        ? GIVEN
        : "%s, and for %s without them %s"
            .formatted(GIVEN, samples.isEmpty() ? "pairs" : "samples", COMPUTED);
  }

  private List<String> warnings(
      Workload workload, @Nullable DataSetPlan data, Set<Wanted> generated) {
    Set<String> names = new LinkedHashSet<>();
    generated.forEach(wanted -> names.add(wanted.input().name()));
    List<String> warnings = new ArrayList<>(Warnings.aboutInputs(spec, model, names));
    if (spec.accuracy().checked()) {
      warnings.addAll(
          Warnings.aboutCoverage(workload, data == null ? List.of() : data.judged(), model));
      if (data != null) {
        warnings.addAll(UnjudgedOutputs.warnings(spec.accuracy(), data.judged(), model.outputs()));
      }
      FedBackOutputs.warning(model).ifPresent(warnings::add);
    }
    (data == null ? CalibrationCheck.warning(spec) : Warnings.aboutSplit(data.split()))
        .ifPresent(warnings::add);
    return List.copyOf(warnings);
  }
}
