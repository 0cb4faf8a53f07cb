package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.onnx.io.Symbols;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a model's open dimensions are to each other, by their names and by the shapes of a job. */
final class OpenDimensions {
  private OpenDimensions() {}

  /** The inputs whose first dimension is the batch. One that the outputs lack may count frames. */
  static List<String> batched(ModelSignature model, List<Map<String, List<Long>>> shapes) {
    List<Port> open = model.inputs().stream().filter(OpenDimensions::startsOpen).toList();
    boolean isBatch =
        open.stream()
                .anyMatch(input -> BatchChoice.BATCH_NAME.matcher(input.symbols().get(0)).matches())
            || model.outputs().stream().allMatch(OpenDimensions::startsOpen);
    boolean alike =
        open.stream()
                .map(input -> sizes(new InputDimension(input.name(), 0), shapes))
                .distinct()
                .count()
            == 1;
    return isBatch && alike ? open.stream().map(Port::name).toList() : List.of();
  }

  /** The samples in one inference: the batch, be it open or fixed, and 1 without one. */
  static long rows(ModelSignature model, List<String> batched, Map<String, List<Long>> shapes) {
    if (!batched.isEmpty()) {
      return Math.max(1, requireNonNull(shapes.get(batched.get(0))).get(0));
    }
    List<Long> first =
        Stream.concat(model.inputs().stream(), model.outputs().stream())
            .flatMap(port -> port.dims().stream().limit(1))
            .distinct()
            .toList();
    return first.size() == 1 ? Math.max(1, first.get(0)) : 1;
  }

  /**
   * The groups that a profile's bounds must move together. Exporters often leave equal dimensions
   * unnamed, so the same one of two inputs counts if it has one size in all of {@code shapes}.
   */
  static List<List<InputDimension>> groups(
      ModelSignature model, List<Map<String, List<Long>>> shapes) {
    List<List<InputDimension>> groups = new ArrayList<>();
    for (Port input : model.inputs()) {
      IntStream.range(0, input.dims().size())
          .filter(index -> input.dims().get(index) < 0)
          .mapToObj(index -> new InputDimension(input.name(), index))
          .forEach(
              next ->
                  groups.stream()
                      .filter(group -> sizes(group.get(0), shapes).equals(sizes(next, shapes)))
                      .filter(
                          group ->
                              group.stream()
                                  .anyMatch(
                                      each ->
                                          each.index() == next.index()
                                              || shareName(model, each, next)))
                      .findFirst()
                      .ifPresentOrElse(
                          group -> group.add(next),
                          () -> groups.add(new ArrayList<>(List.of(next)))));
    }
    return groups.stream().map(List::copyOf).toList();
  }

  private static boolean shareName(ModelSignature model, InputDimension one, InputDimension other) {
    Port port = model.input(one.input()).orElseThrow();
    int rank = port.dims().size();
    // Only a real name binds a size.
    Symbols bound = new Symbols(model, Map.of(port.name(), Collections.nCopies(rank, 1L)));
    return bound.apply(port, Collections.nCopies(rank, 0L)).get(one.index()) == 1
        && port.symbols()
            .get(one.index())
            .equals(model.input(other.input()).orElseThrow().symbols().get(other.index()));
  }

  private static List<Long> sizes(InputDimension dimension, List<Map<String, List<Long>>> shapes) {
    return shapes.stream().map(dimension::in).toList();
  }

  private static boolean startsOpen(Port port) {
    return !port.dims().isEmpty() && port.dims().get(0) < 0;
  }
}
