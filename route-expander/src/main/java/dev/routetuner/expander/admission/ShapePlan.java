package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Shell;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.onnx.io.GivenShapes;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.onnx.io.Symbols;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Every shape that a job uses. Each map has every input of the model, in the model's order.
 *
 * @param pairs the input shapes of each pair that the request gave
 */
record ShapePlan(
    Map<String, List<Long>> timed, List<Map<String, List<Long>>> pairs, List<Profile> profiles) {

  static ShapePlan of(ModelSignature model, GivenShapes given, List<Pair> pairs) {
    return of(model, given, pairs, timedShapes(model, given, pairs, List.of()), Map.of());
  }

  /** {@code calls} has the shapes in which a data set runs, each with a sample's name. */
  static ShapePlan of(
      ModelSignature model,
      GivenShapes given,
      List<Pair> pairs,
      Map<String, List<Long>> timed,
      Map<Map<String, List<Long>>, String> calls) {
    List<Map<String, List<Long>>> complete =
        pairs.stream().map(pair -> complete(model, shapesOf(pair.inputs()), timed)).toList();
    List<Map<String, List<Long>>> all =
        Stream.concat(complete.stream(), calls.keySet().stream()).toList();
    ShapePlan plan = new ShapePlan(timed, complete, profiles(model, given, timed, all));
    plan.requireCovered("The timed shapes", timed);
    for (int i = 0; i < complete.size(); i++) {
      plan.requireCovered("The inputs of pair " + i, complete.get(i));
    }
    calls.forEach(
        (shapes, sample) -> plan.requireCovered("The inputs of sample '" + sample + "'", shapes));
    return plan;
  }

  static Map<String, List<Long>> shapesOf(List<Tensor> inputs) {
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    inputs.forEach(input -> shapes.put(input.name(), input.shape()));
    return shapes;
  }

  /** One end of a profile, by input. */
  static Map<String, List<Long>> end(Profile profile, Function<ShapeRange, List<Long>> bound) {
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    profile.ranges().forEach(range -> shapes.put(range.input(), bound.apply(range)));
    return shapes;
  }

  /** Each input's shape is the first that the flags, the pairs or {@code samples} give. */
  static Map<String, List<Long>> timedShapes(
      ModelSignature model,
      GivenShapes given,
      List<Pair> pairs,
      List<Map<String, List<Long>>> samples) {
    List<Map<String, List<Long>>> loaded =
        Stream.concat(pairs.stream().map(pair -> shapesOf(pair.inputs())), samples.stream())
            .toList();
    Map<String, List<Long>> asked = new HashMap<>(given.timed());
    // The opt shapes come from a profile that agrees with --shapes, if there is one.
    given.profiles().stream()
        .sorted(Comparator.comparing(profile -> !covers(profile.values(), given.timed())))
        .forEach(profile -> profile.forEach((name, range) -> asked.putIfAbsent(name, range.opt())));
    Map<String, List<Long>> known = new HashMap<>(asked);
    for (Map<String, List<Long>> pair : loaded) {
      Symbols symbols = new Symbols(model, known);
      pair.forEach(
          (name, shape) ->
              known.putIfAbsent(name, symbols.apply(model.input(name).orElseThrow(), shape)));
    }
    List<Port> unset =
        model.inputs().stream()
            .filter(input -> input.isDynamic() && !known.containsKey(input.name()))
            .toList();
    if (!unset.isEmpty()) {
      throw unsetDimensions(model, unset, known, given.timed().keySet());
    }
    Map<String, List<Long>> timed = new LinkedHashMap<>();
    model
        .inputs()
        .forEach(input -> timed.put(input.name(), known.getOrDefault(input.name(), input.dims())));
    return timed;
  }

  private static BadRequestException unsetDimensions(
      ModelSignature model, List<Port> unset, Map<String, List<Long>> known, Set<String> inFlag) {
    Symbols symbols = new Symbols(model, known);
    StringJoiner flag = new StringJoiner(",", "--shapes=", "");
    for (Port input : model.inputs()) {
      if (unset.contains(input) || inFlag.contains(input.name())) {
        List<Long> guess =
            symbols.apply(input, input.dims()).stream().map(dim -> dim < 0 ? 1 : dim).toList();
        flag.add(GivenShapes.spell(input.name(), known.getOrDefault(input.name(), guess)));
      }
    }
    return new BadRequestException(
        "Nothing sets the dynamic dimensions of %s. Add %s with the sizes that you will run."
            .formatted(
                Messages.list(
                    unset.stream()
                        .map(input -> "input '" + input.name() + "' " + input.describeShape())
                        .toList()),
                Shell.quote(flag.toString())));
  }

  /**
   * A missing input has its timed shape, but follows the pair in the dimensions that they share.
   */
  private static Map<String, List<Long>> complete(
      ModelSignature model, Map<String, List<Long>> loaded, Map<String, List<Long>> timed) {
    Symbols symbols = new Symbols(model, loaded);
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    for (Port input : model.inputs()) {
      List<Long> otherwise = symbols.apply(input, requireNonNull(timed.get(input.name())));
      shapes.put(input.name(), loaded.getOrDefault(input.name(), otherwise));
    }
    return shapes;
  }

  private static List<Profile> profiles(
      ModelSignature model,
      GivenShapes given,
      Map<String, List<Long>> timed,
      List<Map<String, List<Long>>> pairs) {
    List<ShapeRange> smallest = new ArrayList<>();
    for (Port input : model.inputs()) {
      if (input.isDynamic()) {
        List<Long> opt = requireNonNull(timed.get(input.name()));
        List<Long> min = opt;
        List<Long> max = opt;
        for (Map<String, List<Long>> pair : pairs) {
          List<Long> shape = requireNonNull(pair.get(input.name()));
          min = combine(min, shape, Math::min);
          max = combine(max, shape, Math::max);
        }
        smallest.add(new ShapeRange(input.name(), min, opt, max));
      }
    }
    if (given.profiles().isEmpty()) {
      return smallest.isEmpty() ? List.of() : List.of(new Profile(List.copyOf(smallest)));
    }
    return given.profiles().stream()
        .map(
            ranges ->
                smallest.stream().map(range -> ranges.getOrDefault(range.input(), range)).toList())
        .map(Profile::new)
        .toList();
  }

  static List<Long> combine(List<Long> a, List<Long> b, BinaryOperator<Long> pick) {
    return IntStream.range(0, a.size()).mapToObj(i -> pick.apply(a.get(i), b.get(i))).toList();
  }

  static boolean covers(Collection<ShapeRange> ranges, Map<String, List<Long>> shapes) {
    return ranges.stream()
        .allMatch(range -> range.covers(shapes.getOrDefault(range.input(), range.opt())));
  }

  void requireCovered(String subject, Map<String, List<Long>> shapes) {
    if (!profiles.isEmpty()
        && profiles.stream().noneMatch(profile -> covers(profile.ranges(), shapes))) {
      throw new BadRequestException(
          "%s (%s) are outside %s: %s. Widen --minShapes and --maxShapes, or use shapes between them."
              .formatted(
                  subject,
                  Messages.shapes(shapes),
                  profiles.size() == 1 ? "the profile" : "every profile",
                  profiles.stream()
                      .map(
                          profile ->
                              "from %s to %s"
                                  .formatted(
                                      Messages.shapes(end(profile, ShapeRange::min)),
                                      Messages.shapes(end(profile, ShapeRange::max))))
                      .collect(Collectors.joining("; "))));
    }
  }
}
