package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Dims;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.core.request.Shapes;
import dev.routetuner.core.request.Shapes.ProfileBounds;
import dev.routetuner.onnx.io.GivenShapes;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The shapes of a request that says how it will be served, checked against the model.
 *
 * @param traffic with every input in each map, and weights that sum to 1
 * @param least with {@code greatest}, what {@code --minShapes} and {@code --maxShapes} bound
 * @param given the shapes that pairs and samples are planned by; it has profiles if flags fix them
 */
record ServedShapes(
    List<TrafficShape> traffic,
    Map<String, List<Long>> least,
    Map<String, List<Long>> greatest,
    GivenShapes given) {
  static ServedShapes of(JobSpec spec, Serving serving, ModelSignature model) {
    serving.check();
    double most = serving.traffic().stream().mapToDouble(TrafficShape::weight).max().orElse(1);
    double total = serving.traffic().stream().mapToDouble(shape -> shape.weight() / most).sum();
    List<TrafficShape> traffic =
        serving.traffic().stream()
            .map(shape -> checked(model, shape, shape.weight() / most / total))
            .toList();
    GivenShapes given = GivenShapes.of(model, spec.shapes());
    List<ProfileBounds> flags = spec.shapes().profiles();
    if (!given.profiles().isEmpty() && (flags.size() > 1 || !flags.get(0).opt().isEmpty())) {
      return new ServedShapes(traffic, Map.of(), Map.of(), given);
    }
    Map<String, List<Long>> timed = new HashMap<>(given.timed());
    if (spec.dataSet() == null) {
      Map<String, List<Long>> fallback = new HashMap<>();
      given
          .profiles()
          .forEach(ranges -> ranges.forEach((input, range) -> fallback.put(input, range.opt())));
      if (!traffic.isEmpty()) {
        fallback.putAll(costliest(traffic).shapes());
      }
      spec.pairs().forEach(pair -> pair.inputs().forEach(input -> fallback.remove(input.name())));
      fallback.forEach(timed::putIfAbsent);
    }
    ProfileBounds bounds =
        flags.size() == 1 ? flags.get(0) : new ProfileBounds(Map.of(), Map.of(), Map.of());
    return new ServedShapes(
        traffic,
        expand(model, bounds.min()),
        expand(model, bounds.max()),
        new GivenShapes(timed, List.of()));
  }

  boolean profilesFixed() {
    return !given.profiles().isEmpty();
  }

  /** The shape that probably takes the most of a mix's time. */
  static TrafficShape costliest(List<TrafficShape> mix) {
    return Collections.max(mix, Comparator.comparingDouble(ServedShapes::work));
  }

  private static double work(TrafficShape shape) {
    return shape.weight()
        * shape.shapes().values().stream()
            .mapToDouble(
                dims -> dims.stream().mapToDouble(Long::doubleValue).reduce(1, (a, b) -> a * b))
            .sum();
  }

  private static Map<String, List<Long>> expand(
      ModelSignature model, Map<String, List<Long>> bound) {
    return GivenShapes.of(model, new Shapes(bound, List.of())).timed();
  }

  private static TrafficShape checked(ModelSignature model, TrafficShape given, double weight) {
    Map<String, List<Long>> shapes = complete(model, given.shapes());
    Map<String, List<Long>> least =
        given.least().isEmpty() ? shapes : complete(model, given.least());
    Map<String, List<Long>> greatest =
        given.greatest().isEmpty() ? shapes : complete(model, given.greatest());
    Profile box =
        new Profile(
            shapes.entrySet().stream()
                .map(
                    each ->
                        new ShapeRange(
                            each.getKey(),
                            requireNonNull(least.get(each.getKey())),
                            each.getValue(),
                            requireNonNull(greatest.get(each.getKey()))))
                .toList());
    if (!box.covers(shapes)) {
      throw new BadRequestException(
          "A shape of the traffic (%s) is not between its least (%s) and its greatest (%s)."
              .formatted(
                  Messages.shapes(shapes), Messages.shapes(least), Messages.shapes(greatest)));
    }
    return new TrafficShape(shapes, weight, least, greatest);
  }

  /** Every input's shape, from those of the dynamic ones. */
  static Map<String, List<Long>> complete(ModelSignature model, Map<String, List<Long>> given) {
    for (String name : given.keySet()) {
      if (model.input(name).isEmpty()) {
        throw new BadRequestException(
            "The traffic names '%s', which is no input of the model. %s"
                .formatted(
                    name, Errors.suggest(name, model.inputs().stream().map(Port::name).toList())));
      }
    }
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    for (Port input : model.inputs()) {
      List<Long> shape = given.getOrDefault(input.name(), input.dims());
      if (!input.accepts(shape)) {
        throw new BadRequestException(
            "The traffic gives input '%s' %s, but the model takes %s."
                .formatted(
                    input.name(),
                    given.containsKey(input.name())
                        ? "the shape " + Dims.format(shape)
                        : "no shape",
                    input.describeShape()));
      }
      shapes.put(input.name(), shape);
    }
    return shapes;
  }
}
