package dev.routetuner.core.trial;

import dev.routetuner.core.request.Part;
import dev.routetuner.core.space.Precision;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** The engines that can still win, whose files the store must keep. */
public final class Contenders {
  private static final Comparator<Trial> FASTEST =
      Comparator.comparingDouble(Trial::ms).thenComparingInt(Trial::order);

  /**
   * Which engines stay in the running.
   *
   * @param kept how many, beside the default's and the few with profiles of their own
   * @param near the ratio within which a shorter route outlasts a faster one; 1 to go by time alone
   * @param dataSet whether the search part may yet reject an engine, so that none gives way to a
   *     faster one before one such has passed it
   * @param byPrecision whether each precision has {@code kept} of its own, so that the final can
   *     have safer routes
   */
  public record Limits(int kept, double near, boolean dataSet, boolean byPrecision) {}

  private final Limits limits;
  private final NavigableSet<Trial> fastest = new TreeSet<>(FASTEST);
  private final List<Trial> dropped = new ArrayList<>();

  Contenders(Limits limits) {
    this.limits = limits;
  }

  Collection<Trial> fastestFirst() {
    return Collections.unmodifiableCollection(fastest);
  }

  List<Trial> dropped() {
    return Collections.unmodifiableList(dropped);
  }

  boolean contains(Trial trial) {
    return trial.latency() != null && fastest.contains(trial);
  }

  void add(Trial trial) {
    fastest.add(trial);
    trim();
  }

  /** Drops the engines that are beyond the limit. */
  void trim() {
    Map<Precision, List<Trial>> groups = new EnumMap<>(Precision.class);
    for (Trial trial : fastest) {
      if (!trial.baseline() && !trial.reprofiled()) {
        groups
            .computeIfAbsent(
                limits.byPrecision() ? trial.changes().lossiest() : Precision.KEEP,
                unused -> new ArrayList<>())
            .add(trial);
      }
    }
    groups.values().forEach(this::trim);
  }

  private void trim(List<Trial> challengers) {
    while (challengers.size() > limits.kept()) {
      Trial spare = leastNeeded(challengers);
      if (limits.dataSet()
          && fastest.headSet(spare).stream().noneMatch(faster -> faster.passed(Part.SEARCH))) {
        return;
      }
      challengers.remove(spare);
      drop(spare);
    }
  }

  /** Runs {@code change}, which alters the trial's time. */
  void reorder(Trial trial, Runnable change) {
    fastest.remove(trial);
    change.run();
    fastest.add(trial);
  }

  /** Takes a trial out of the running, whether or not it was in it. */
  void drop(Trial trial) {
    if (trial.latency() != null) {
      fastest.remove(trial);
    }
    dropped.add(trial);
  }

  /**
   * The slowest engine; but where noise decides the order, the longest route of the slower half.
   */
  private Trial leastNeeded(List<Trial> challengers) {
    List<Trial> slowerHalf = challengers.subList(limits.kept() / 2, challengers.size());
    if (!slowerHalf.stream().allMatch(this::mayStandIn)) {
      slowerHalf = slowerHalf.stream().filter(trial -> !mayStandIn(trial)).toList();
    }
    Trial slowest = slowerHalf.get(slowerHalf.size() - 1);
    return slowest.ms() < limits.near() * slowerHalf.get(0).ms()
        ? Collections.max(
            slowerHalf, Comparator.comparingLong(Trial::length).thenComparing(FASTEST))
        : slowest;
  }

  /** A precision's own last build can win when the held-out samples reject all that is faster. */
  private boolean mayStandIn(Trial trial) {
    return limits.dataSet() && limits.byPrecision() && trial.changes().isLastOfItsForm();
  }
}
