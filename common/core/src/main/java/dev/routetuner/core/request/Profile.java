package dev.routetuner.core.request;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** The shapes that an engine must accept, with a range for each dynamic input. */
public record Profile(List<ShapeRange> ranges) {
  /** The smallest, the most common and the largest shape of an input. */
  public record ShapeRange(String input, List<Long> min, List<Long> opt, List<Long> max) {
    public boolean covers(List<Long> shape) {
      return shape.size() == min.size()
          && IntStream.range(0, shape.size())
              .allMatch(i -> min.get(i) <= shape.get(i) && shape.get(i) <= max.get(i));
    }
  }

  /** Whether it takes {@code shapes}, which has every dynamic input. */
  public boolean covers(Map<String, List<Long>> shapes) {
    return ranges.stream()
        .allMatch(range -> range.covers(requireNonNull(shapes.get(range.input()))));
  }

  /** The index of the profile that Triton takes: of those that fit, that with the nearest opt. */
  public static OptionalInt serving(List<Profile> profiles, Map<String, List<Long>> shapes) {
    return IntStream.range(0, profiles.size())
        .filter(index -> profiles.get(index).covers(shapes))
        .reduce(
            (one, other) ->
                profiles.get(other).distance(shapes) < profiles.get(one).distance(shapes)
                    ? other
                    : one);
  }

  private long distance(Map<String, List<Long>> shapes) {
    long distance = 0;
    for (ShapeRange range : ranges) {
      List<Long> shape = requireNonNull(shapes.get(range.input()));
      for (int i = 0; i < shape.size(); i++) {
        distance += Math.abs(shape.get(i) - range.opt().get(i));
      }
    }
    return distance;
  }
}
