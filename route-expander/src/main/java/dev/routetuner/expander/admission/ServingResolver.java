package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Workload;
import dev.routetuner.expander.admission.InputGenerator.Wanted;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Adds a mix to a workload, with a pair at each of its shapes. Every profile that the search can
 * choose has one of those shapes as its opt, or is the only one, so each is validated.
 */
final class ServingResolver {
  private final JobSpec spec;
  private final ModelSignature model;
  private final ServedRange range;
  private final ArtifactStore store;
  private final List<Tensor> real;
  private final List<Pair> pairs = new ArrayList<>();
  private final Set<String> tiled = new TreeSet<>();
  private long bytesLeft = Limits.MAX_GENERATED_BYTES;

  /** {@code real} has the user's inputs, of which the first of each name is cut or repeated. */
  ServingResolver(
      JobSpec spec,
      ModelSignature model,
      ServedRange range,
      List<Tensor> real,
      ArtifactStore store) {
    this.spec = spec;
    this.model = model;
    this.range = range;
    this.real = real;
    this.store = store;
  }

  Workload complete(Workload plain) throws IOException {
    pairs.addAll(plain.pairs());
    List<TimedShape> mix = new ArrayList<>();
    for (TrafficShape shape : range.mix) {
      mix.add(
          new TimedShape(
              inputsAt(shape.shapes()),
              shape.weight(),
              OpenDimensions.rows(model, range.batched, shape.shapes()),
              shape.least().equals(shape.greatest()),
              shape.least(),
              shape.greatest()));
    }
    for (int i = 0; i < range.profiles.size(); i++) {
      OptionalInt profile = OptionalInt.of(i);
      if (pairs.stream()
          .noneMatch(
              pair ->
                  Profile.serving(range.profiles, ShapePlan.shapesOf(pair.inputs()))
                      .equals(profile))) {
        inputsAt(
            ServedShapes.complete(model, ShapePlan.end(range.profiles.get(i), ShapeRange::opt)));
      }
    }
    // The new pairs must not take part in calibration, which they are there to judge.
    List<List<Tensor>> calibration =
        CalibrationCheck.mayQuantise(spec) ? plain.calibrationSamples() : plain.calibration();
    // The mix lists each input with two more shapes.
    int repeated = 3 * mix.size() + calibration.size();
    Limits.checkListing(
        spec, model, pairs, Math.max(range.profiles.size(), mix.size()), 0, repeated);
    return new Workload(
        plain.model(),
        range.profiles,
        List.copyOf(pairs),
        plain.timedInputs(),
        plain.accuracy(),
        plain.builder(),
        plain.buildTimeOutSeconds(),
        calibration,
        plain.keepOnnx(),
        plain.data(),
        new ServingPlan(List.copyOf(mix), range.batched, range.dimensions, range.batches));
  }

  /** What engines are timed on, in words. */
  String describe() {
    return range.mix.size() == 1
        ? Messages.shapes(range.mix.get(0).shapes())
            + (range.batches.size() > 1 ? ", and at other batch sizes" : "")
        : "a mix of %d shapes".formatted(range.mix.size());
  }

  /** Call it after {@link #complete}. */
  List<String> warnings() {
    List<String> warnings = new ArrayList<>();
    if (!tiled.isEmpty()) {
      warnings.add(
          "Where no pair has a timed shape, these inputs were cut or repeated to fit it: %s. Give pairs of those shapes if their values depend on the shape."
              .formatted(Messages.list(tiled)));
    }
    if (!spec.pool().backend().equals(PoolChoice.TENSORRT)) {
      return warnings;
    }
    if (overlap(range.profiles)) {
      warnings.add(
          "The given profiles overlap. Engines are timed with the one whose opt is nearest, and Triton may take another. Give ranges that do not overlap.");
    }
    // The fold holds searched profiles to the relative error of the one that they replace.
    boolean unjudged =
        range.profiles.size() > 1
            || (range.mix.size() > 1
                && !range.dimensions.isEmpty()
                && !spec.accuracy().algorithm().equals("rel"));
    if (unjudged && spec.accuracy().metricsAlone()) {
      warnings.add(
          "A metric judges only the profiles that its samples fall in. The others are checked for their outputs' shapes and finite values alone, unless you add --accuracyThreshold.");
    }
    return warnings;
  }

  /** Those of a pair with these shapes, which is added if there is none. */
  private List<Tensor> inputsAt(Map<String, List<Long>> shapes) throws IOException {
    Optional<Pair> known =
        pairs.stream().filter(pair -> ShapePlan.shapesOf(pair.inputs()).equals(shapes)).findFirst();
    if (known.isPresent()) {
      return known.get().inputs();
    }
    List<Tensor> inputs = new ArrayList<>();
    for (Port input : model.inputs()) {
      inputs.add(make(input, requireNonNull(shapes.get(input.name()))));
    }
    pairs.add(new Pair(List.copyOf(inputs), List.of()));
    return List.copyOf(inputs);
  }

  private Tensor make(Port input, List<Long> shape) throws IOException {
    bytesLeft -= input.type().bytes(shape);
    if (bytesLeft < 0) {
      throw new BadRequestException(
          "The inputs at the timed shapes pass the limit of %d GiB. Give smaller or fewer shapes."
              .formatted(Limits.MAX_GENERATED_BYTES >> 30));
    }
    Optional<Tensor> source =
        real.stream()
            .filter(each -> each.name().equals(input.name()) && Tiling.canTile(each))
            .findFirst();
    if (source.isEmpty()) {
      Wanted wanted = new Wanted(input, shape);
      return requireNonNull(
          InputGenerator.generate(Set.of(wanted), spec.seed(), store).get(wanted));
    }
    if (!source.get().shape().equals(shape)) {
      tiled.add(input.name());
    }
    return Tiling.to(shape, source.get(), store);
  }

  private static boolean overlap(List<Profile> profiles) {
    return IntStream.range(0, profiles.size())
        .anyMatch(
            i -> profiles.stream().limit(i).anyMatch(earlier -> overlap(earlier, profiles.get(i))));
  }

  /** Two boxes overlap if both have the greater of their least corners. */
  private static boolean overlap(Profile one, Profile other) {
    Map<String, List<Long>> corner = new LinkedHashMap<>(ShapePlan.end(one, ShapeRange::min));
    other
        .ranges()
        .forEach(
            each ->
                corner.merge(
                    each.input(), each.min(), (a, b) -> ShapePlan.combine(a, b, Math::max)));
    return one.covers(corner) && other.covers(corner);
  }
}
