package dev.routetuner.client.traffic;

import static java.util.Objects.requireNonNull;

import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import dev.routetuner.onnx.io.Symbols;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The open dimensions of a model's inputs, numbered. Those of one name are one dimension. */
final class OpenDimensions {
  /** The number of an axis whose size the model fixes. */
  static final int FIXED = -1;

  private final Map<String, Source> inputs = new LinkedHashMap<>();
  private final Map<String, Source> named = new LinkedHashMap<>();

  /** For each dimension, the name of a column that would set it. */
  private final List<String> columns = new ArrayList<>();

  /**
   * What a column may be.
   *
   * @param input null for a named dimension
   * @param axes the dimension that each size of a cell sets
   */
  record Source(String name, @Nullable Port input, List<Integer> axes) {}

  OpenDimensions(ModelSignature model) {
    for (Port input : model.inputs()) {
      if (input.isDynamic()) {
        List<Integer> axes = new ArrayList<>();
        for (int axis = 0; axis < input.dims().size(); axis++) {
          axes.add(input.dims().get(axis) >= 0 ? FIXED : number(input, axis));
        }
        inputs.put(input.name(), new Source(input.name(), input, axes));
      }
    }
  }

  private int number(Port input, int axis) {
    String symbol = input.symbols().get(axis);
    Source known = named.get(symbol);
    if (known != null) {
      return known.axes().get(0);
    }
    if (Symbols.isName(symbol)) {
      named.put(symbol, new Source(symbol, null, List.of(columns.size())));
    }
    columns.add(Symbols.isName(symbol) ? symbol : input.name());
    return columns.size() - 1;
  }

  int count() {
    return columns.size();
  }

  /** The dynamic inputs, and then the named dimensions. */
  List<Source> sources() {
    List<Source> sources = new ArrayList<>(inputs.values());
    sources.addAll(named.values());
    return sources;
  }

  /** The name of a column that would set a dimension. */
  String column(int dimension) {
    return columns.get(dimension);
  }

  /** A header that sets every dimension. */
  String example() {
    return String.join(",", columns.stream().distinct().toList()) + ",weight";
  }

  /** The shape of each dynamic input, given the size of each dimension. */
  Map<String, List<Long>> shapes(long[] sizes) {
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    inputs.forEach(
        (name, source) ->
            shapes.put(
                name,
                IntStream.range(0, source.axes().size())
                    .mapToObj(
                        axis ->
                            source.axes().get(axis) == FIXED
                                ? requireNonNull(source.input()).dims().get(axis)
                                : Long.valueOf(sizes[source.axes().get(axis)]))
                    .toList()));
    return shapes;
  }
}
