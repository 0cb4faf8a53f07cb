package dev.routetuner.expander.serving;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Looks for the size with the highest rate. It doubles the size while that pays, bisects towards
 * one that is too large, and halves the size while that pays.
 */
final class Climb {
  private final NavigableSet<Integer> sizes;
  private final double rise;
  private final NavigableMap<Integer, Double> rates = new TreeMap<>();

  /** It goes on from a size whose rate is at least {@code rise} times that of every smaller one. */
  Climb(List<Integer> sizes, double rise) {
    this.sizes = new TreeSet<>(sizes);
    this.rise = rise;
  }

  /**
   * The highest rate, or NaN as soon as one is not known.
   *
   * @param rate 0 for a size that is too large
   */
  double from(int start, IntToDoubleFunction rate) {
    for (Integer size = atMost(start); size != null; size = next()) {
      double found = rate.applyAsDouble(size);
      if (Double.isNaN(found)) {
        return found;
      }
      rates.put(size, found);
    }
    return Collections.max(rates.values());
  }

  private @Nullable Integer next() {
    Integer higher = higher();
    int lowest = rates.firstKey();
    boolean lowestLeads = rates.firstEntry().getValue() >= Collections.max(rates.values());
    return higher == null && lowestLeads && lowest > sizes.first()
        ? (Integer) atMost(lowest / 2)
        : higher;
  }

  private @Nullable Integer higher() {
    Map.Entry<Integer, Double> top =
        rates.descendingMap().entrySet().stream()
            .filter(each -> each.getValue() > 0)
            .findFirst()
            .orElse(null);
    if (top == null
        || rates.headMap(top.getKey()).values().stream()
            .anyMatch(lower -> top.getValue() < rise * lower)) {
      return null;
    }
    int size = top.getKey();
    Integer tooLarge = rates.higherKey(size);
    if (tooLarge == null) {
      return size == sizes.last()
          ? null
          : (Integer) Math.max(atMost(2 * size), requireNonNull(sizes.higher(size)));
    }
    List<Integer> between = List.copyOf(sizes.subSet(size, false, tooLarge, false));
    return between.isEmpty() ? null : between.get(between.size() / 2);
  }

  private int atMost(int size) {
    return requireNonNullElse(sizes.floor(size), sizes.first());
  }
}
