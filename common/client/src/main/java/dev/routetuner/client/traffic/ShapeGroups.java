package dev.routetuner.client.traffic;

import dev.routetuner.core.request.Serving;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Reduces many shapes to a few, since each is timed and validated for every engine. A frequent
 * shape stays as it is, so that it can have a CUDA graph. The others are cut into boxes that do not
 * overlap, always where that most narrows the spread of the sizes' logarithms.
 */
final class ShapeGroups {
  private static final int WANTED = 8;
  private static final int FEWEST_BOXES = 4;
  private static final double FREQUENT = 0.1;

  /** A shape without weight must still be served. */
  private static final double LEAST_SHARE = 1e-12;

  /** Some of the requests. Each array has a size for each open dimension. */
  @SuppressWarnings("ArrayRecordComponent") // Groups are never compared.
  record Group(long[] typical, double share, long[] least, long[] greatest) {
    boolean exact() {
      return Arrays.equals(least, greatest);
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // There may be a million.
  private record Shape(long[] sizes, double share, double volume) {
    /** Large requests take more of the mean time, though less than their volume says. */
    double importance() {
      return share * Math.sqrt(volume);
    }
  }

  /** The sizes of {@code dimension} up to {@code last} go to one side. */
  private record Cut(int dimension, long last, double gain) {}

  private record Box(List<Shape> shapes, Cut best) {
    static Box of(List<Shape> shapes) {
      return new Box(
          shapes,
          IntStream.range(0, shapes.get(0).sizes().length)
              .mapToObj(dimension -> bestCut(shapes, dimension))
              .max(Comparator.comparingDouble(Cut::gain))
              .orElseThrow());
    }
  }

  private ShapeGroups() {}

  /** The groups from the smallest on, given the weight of each shape. Some weight is above 0. */
  static List<Group> of(SortedMap<long[], Double> weights) {
    double total = weights.values().stream().mapToDouble(weight -> weight).sum();
    List<List<Shape>> groups = new ArrayList<>();
    List<Shape> rest = new ArrayList<>();
    weights.forEach(
        (sizes, weight) -> {
          Shape shape = new Shape(sizes, Math.max(LEAST_SHARE, weight / total), volume(sizes));
          if (weights.size() <= Serving.MAX_SHAPES || shape.share() >= FREQUENT) {
            groups.add(List.of(shape));
          } else {
            rest.add(shape);
          }
        });
    if (!rest.isEmpty()) {
      cut(rest, Math.max(FEWEST_BOXES, WANTED - groups.size()))
          .forEach(box -> groups.add(box.shapes()));
    }
    return groups.stream()
        .map(ShapeGroups::group)
        .sorted(Comparator.comparingDouble(group -> volume(group.typical())))
        .toList();
  }

  private static List<Box> cut(List<Shape> shapes, int most) {
    List<Box> boxes = new ArrayList<>(List.of(Box.of(shapes)));
    while (boxes.size() < most) {
      Box widest = Collections.max(boxes, Comparator.comparingDouble(box -> box.best().gain()));
      Cut cut = widest.best();
      if (cut.gain() == 0) {
        break;
      }
      boxes.remove(widest);
      widest.shapes().stream()
          .collect(Collectors.partitioningBy(shape -> shape.sizes()[cut.dimension()] > cut.last()))
          .values()
          .forEach(side -> boxes.add(Box.of(side)));
    }
    return boxes;
  }

  /** Its gain is the variance between its sides, and 0 if the dimension has only one size. */
  private static Cut bestCut(List<Shape> shapes, int dimension) {
    TreeMap<Long, Double> bySize = new TreeMap<>();
    double weight = 0;
    double sum = 0;
    for (Shape shape : shapes) {
      bySize.merge(shape.sizes()[dimension], shape.importance(), Double::sum);
      weight += shape.importance();
      sum += shape.importance() * Math.log1p((double) shape.sizes()[dimension]);
    }
    Cut best = new Cut(dimension, 0, 0);
    double below = 0;
    double offset = 0;
    for (Map.Entry<Long, Double> size : bySize.headMap(bySize.lastKey()).entrySet()) {
      below += size.getValue();
      offset += size.getValue() * (Math.log1p((double) size.getKey()) - sum / weight);
      double gain = below < weight ? offset * offset * weight / (below * (weight - below)) : 0;
      if (gain > best.gain()) {
        best = new Cut(dimension, size.getKey(), gain);
      }
    }
    return best;
  }

  /** The typical shape is a real request, near the group's mean volume and its mean sizes. */
  private static Group group(List<Shape> shapes) {
    long[] least = shapes.get(0).sizes().clone();
    long[] greatest = least.clone();
    double share = shapes.stream().mapToDouble(Shape::share).sum();
    double volume = shapes.stream().mapToDouble(each -> each.volume() * each.share() / share).sum();
    double[] mean = new double[least.length];
    for (Shape shape : shapes) {
      for (int i = 0; i < mean.length; i++) {
        least[i] = Math.min(least[i], shape.sizes()[i]);
        greatest[i] = Math.max(greatest[i], shape.sizes()[i]);
        mean[i] += shape.sizes()[i] * shape.share() / share;
      }
    }
    Shape typical =
        Collections.min(shapes, Comparator.comparingDouble(each -> distance(each, volume, mean)));
    return new Group(typical.sizes(), share, least, greatest);
  }

  private static double distance(Shape shape, double volume, double[] sizes) {
    double distance = 16 * Math.pow(Math.log(shape.volume() / volume), 2);
    for (int i = 0; i < sizes.length; i++) {
      distance += Math.pow(Math.log((1.0 + shape.sizes()[i]) / (1 + sizes[i])), 2);
    }
    return distance;
  }

  private static double volume(long[] sizes) {
    return Arrays.stream(sizes).mapToDouble(size -> Math.max(1, size)).reduce(1, (a, b) -> a * b);
  }
}
