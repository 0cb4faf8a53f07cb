package dev.routetuner.core.request;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What admission made of a request's {@link Serving}.
 *
 * @param mix never empty: without traffic it has the timed inputs
 * @param batchedInputs those whose first dimension is an open batch
 * @param dimensions the open dimensions, in groups that always have one size; empty if the profiles
 *     are fixed
 * @param batches the batch sizes to search, ascending; empty if the batch is not searched
 */
public record ServingPlan(
    List<TimedShape> mix,
    List<String> batchedInputs,
    List<List<InputDimension>> dimensions,
    List<Integer> batches) {
  /** One dimension of one input. */
  public record InputDimension(String input, int index) {
    public long in(Map<String, List<Long>> shapes) {
      return requireNonNull(shapes.get(input)).get(index);
    }
  }

  /** Whether the search may build an engine again with other profiles. */
  public boolean searchesProfiles() {
    return !dimensions.isEmpty();
  }

  /** The shape that probably takes the most of the mix's time. */
  public TimedShape costliest() {
    return Collections.max(mix, Comparator.comparingDouble(TimedShape::work));
  }

  /** {@code shapes} at another batch size, or with null as they are. */
  public Map<String, List<Long>> atBatch(Map<String, List<Long>> shapes, @Nullable Integer batch) {
    Map<String, List<Long>> resized = new LinkedHashMap<>(shapes);
    if (batch != null) {
      for (String input : batchedInputs) {
        resized.computeIfPresent(
            input,
            (name, shape) ->
                Stream.concat(Stream.of((long) batch), shape.stream().skip(1)).toList());
      }
    }
    return resized;
  }
}
