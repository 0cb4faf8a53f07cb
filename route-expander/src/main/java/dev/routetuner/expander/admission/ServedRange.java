package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.files.tensor.Batches;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.onnx.io.Symbols;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The range of shapes that a served engine takes, the mix on which it is timed, and what is
 * searched.
 */
final class ServedRange {
  /** The greatest batch that is searched without {@code --maxShapes}. */
  private static final long USUAL_GREATEST_BATCH = 32;

  /** Routes are compared at this batch in place of 1, where few kernels show their throughput. */
  private static final long USUAL_BATCH = 8;

  final List<String> batched;
  final List<TrafficShape> mix;
  final List<Profile> profiles;
  final List<Integer> batches;
  final List<List<InputDimension>> dimensions;
  private final ModelSignature model;

  /** {@code plan} covers the timed shapes, the pairs and the samples. */
  ServedRange(JobSpec spec, ModelSignature model, ServedShapes asked, ShapePlan plan) {
    this.model = model;
    List<Map<String, List<Long>>> shapes = new ArrayList<>(List.of(plan.timed()));
    asked
        .traffic()
        .forEach(each -> shapes.addAll(List.of(each.shapes(), each.least(), each.greatest())));
    List<Map<String, List<Long>>> needed = List.copyOf(shapes);
    plan.profiles().forEach(profile -> shapes.addAll(ends(profile)));
    batched = OpenDimensions.batched(model, shapes);
    boolean searchesBatch = spec.byThroughput() && asked.traffic().isEmpty() && !batched.isEmpty();
    boolean fixed = asked.profilesFixed() || plan.profiles().isEmpty();
    List<Profile> range = fixed ? plan.profiles() : List.of(whole(asked, shapes, searchesBatch));
    ShapePlan covering = new ShapePlan(plan.timed(), List.of(), range);
    covering.requireCovered("The timed shapes", plan.timed());
    needed.forEach(each -> covering.requireCovered("Shapes of the traffic", each));
    shapes.forEach(each -> covering.requireCovered("Inputs of the pairs or samples", each));

    long timedBatch = OpenDimensions.rows(model, batched, plan.timed());
    batches = searchesBatch ? batches(range, plan.timed(), timedBatch) : List.of();
    Map<String, List<Long>> timed =
        fixed || timedBatch > 1 || batches.isEmpty()
            ? plan.timed()
            : atBatch(plan.timed(), Math.min(USUAL_BATCH, batches.get(batches.size() - 1)));
    mix =
        asked.traffic().isEmpty()
            ? List.of(new TrafficShape(timed, 1, timed, timed))
            : asked.traffic();
    Map<String, List<Long>> opt = ServedShapes.costliest(mix).shapes();
    profiles =
        fixed ? range : List.of(profile(ends(range.get(0)).get(0), opt, ends(range.get(0)).get(1)));
    profiles.forEach(profile -> shapes.addAll(ends(profile)));
    boolean searched =
        !fixed
            && spec.pool().backend().equals(PoolChoice.TENSORRT)
            && (mix.size() > 1 || batches.size() > 1);
    dimensions = searched ? OpenDimensions.groups(model, shapes) : List.of();
  }

  private Profile whole(
      ServedShapes asked, List<Map<String, List<Long>>> shapes, boolean searchesBatch) {
    Map<String, List<Long>> greatest = extreme(shapes, Math::max);
    if (searchesBatch) {
      greatest =
          atBatch(
              greatest,
              Math.max(USUAL_GREATEST_BATCH, OpenDimensions.rows(model, batched, greatest)));
    }
    Map<String, List<Long>> least = extreme(shapes, Math::min);
    if (!batched.isEmpty() && requireNonNull(least.get(batched.get(0))).get(0) > 1) {
      least = atBatch(least, 1);
    }
    return profile(
        bounded(least, asked.least()), shapes.get(0), bounded(greatest, asked.greatest()));
  }

  /**
   * An input that a flag leaves out follows it in the batch and in the dimensions that they share.
   */
  private Map<String, List<Long>> bounded(
      Map<String, List<Long>> otherwise, Map<String, List<Long>> flag) {
    Symbols symbols = new Symbols(model, flag);
    Map<String, List<Long>> shapes =
        batched.stream()
            .filter(flag::containsKey)
            .findFirst()
            .map(input -> atBatch(otherwise, requireNonNull(flag.get(input)).get(0)))
            .orElse(new LinkedHashMap<>(otherwise));
    shapes.replaceAll(
        (input, shape) ->
            flag.getOrDefault(input, symbols.apply(model.input(input).orElseThrow(), shape)));
    return shapes;
  }

  /** Four sizes for each doubling, with the timed one and each profile's greatest. */
  private List<Integer> batches(
      List<Profile> range, Map<String, List<Long>> timed, long timedBatch) {
    List<Long> ends =
        range.stream()
            .map(profile -> OpenDimensions.rows(model, batched, ends(profile).get(1)))
            .toList();
    if (ends.stream().anyMatch(greatest -> greatest > BatchChoice.MAX_BATCH)) {
      throw new BadRequestException(
          "The batch is searched up to %d at most. Give a smaller one in --maxShapes."
              .formatted(BatchChoice.MAX_BATCH));
    }
    return IntStream.rangeClosed(1, BatchChoice.MAX_BATCH)
        .filter(
            size ->
                size / Integer.lowestOneBit(size) < 8
                    || size == timedBatch
                    || ends.contains((long) size))
        .filter(size -> Profile.serving(range, atBatch(timed, size)).isPresent())
        .boxed()
        .toList();
  }

  private Map<String, List<Long>> atBatch(Map<String, List<Long>> shapes, long batch) {
    Map<String, List<Long>> resized = new LinkedHashMap<>(shapes);
    batched.forEach(
        input -> resized.computeIfPresent(input, (name, shape) -> Batches.withRows(shape, batch)));
    return resized;
  }

  private static Map<String, List<Long>> extreme(
      List<Map<String, List<Long>>> shapes, BinaryOperator<Long> pick) {
    Map<String, List<Long>> extreme = new LinkedHashMap<>();
    shapes.forEach(
        each ->
            each.forEach(
                (input, shape) ->
                    extreme.merge(input, shape, (a, b) -> ShapePlan.combine(a, b, pick))));
    return extreme;
  }

  private Profile profile(
      Map<String, List<Long>> min, Map<String, List<Long>> opt, Map<String, List<Long>> max) {
    return new Profile(
        model.inputs().stream()
            .filter(Port::isDynamic)
            .map(Port::name)
            .map(
                input ->
                    new ShapeRange(
                        input,
                        requireNonNull(min.get(input)),
                        requireNonNull(opt.get(input)),
                        requireNonNull(max.get(input))))
            .toList());
  }

  /** Its min and its max, each with every input. */
  private List<Map<String, List<Long>>> ends(Profile profile) {
    return Stream.of(
            ShapePlan.end(profile, ShapeRange::min), ShapePlan.end(profile, ShapeRange::max))
        .map(end -> ServedShapes.complete(model, end))
        .toList();
  }
}
