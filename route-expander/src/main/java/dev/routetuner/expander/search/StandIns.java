package dev.routetuner.expander.search;

import dev.routetuner.core.request.Part;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Evaluation;
import dev.routetuner.core.trial.SampleVerdict;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The more careful routes that win if the held-out samples reject the fastest. The search is over
 * by then, so it must have built them.
 */
final class StandIns {
  /** A loss of this share of the threshold on the search part may exceed it on other samples. */
  private static final double RISKY_LOSS = 0.5;

  /** The same for a score, either way: on few samples, its errors may just have cancelled. */
  private static final double RISKY_CHANGE = 0.1;

  /** The lead over 16 bits for which a careful repair is worth a build. Costs are logarithms. */
  private static final double LEAST_LEAD = 0.03;

  private static final int MOST_SPARING = 3;

  private StandIns() {}

  /**
   * The repair that barely passed is the likeliest to fail. In reserve are the most careful one
   * with half of its lead, and the most careful one with any.
   *
   * @param passed the repairs that passed, those that keep more nodes first
   */
  static List<Trial> repairs(Trial best, List<Trial> passed, double toBeat) {
    return Stream.of((best.cost() + toBeat) / 2, toBeat - LEAST_LEAD)
        .flatMap(
            bound ->
                passed.stream()
                    .filter(other -> keepsMore(other, best) && other.cost() < bound)
                    .limit(1))
        .distinct()
        .toList();
  }

  /** Whether a 16-bit route may well fail too, and so cannot be the last resort. */
  static boolean isRisky(Trial trial, @Nullable Double threshold) {
    Evaluation searched = trial.leader().evaluation(Part.SEARCH);
    Verdict verdict = searched == null ? null : searched.verdict();
    SampleVerdict samples = verdict == null ? null : verdict.samples();
    return samples != null
        && !samples.shown()
        && ((threshold != null && trial.leader().loss() > RISKY_LOSS * threshold)
            || samples.scores().stream()
                .anyMatch(
                    score ->
                        Math.abs(score.score() - score.baseline())
                            > RISKY_CHANGE * Math.abs(score.limit() - score.baseline())));
  }

  /** The stand-ins of {@code leader} among {@code contenders}, which come fastest first. */
  static List<Trial> among(List<Trial> contenders, Trial leader) {
    List<Trial> faster = contenders.stream().takeWhile(other -> !other.baseline()).toList();
    List<Trial> forms =
        faster.stream()
            .filter(other -> other.changes().isQuick() == leader.changes().isQuick())
            .filter(other -> !other.equals(leader))
            .toList();
    List<Trial> repairs = forms.stream().filter(other -> keepsMore(other, leader)).toList();
    Stream<Trial> ends =
        repairs.isEmpty()
            ? Stream.empty()
            : Stream.of(repairs.get(0), repairs.get(repairs.size() - 1));
    Stream<Trial> sparing =
        forms.stream()
            .filter(other -> spares(other.changes(), leader.changes()))
            .limit(MOST_SPARING);
    // The race has built one quickly, so it costs no build.
    Stream<Trial> exact =
        faster.stream()
            .filter(other -> !isExact(leader) && isExact(other))
            .filter(other -> other.changes().lossiest() == Precision.FP16)
            .limit(1);
    return Stream.of(ends, exact, sparing).flatMap(some -> some).distinct().toList();
  }

  private static boolean isExact(Trial trial) {
    return PrecisionSpace.exact(trial.changes()).equals(trial.changes());
  }

  private static boolean keepsMore(Trial one, Trial other) {
    return AccuracyRepair.kept(one.changes()) > AccuracyRepair.kept(other.changes());
  }

  /** Whether a route sets only precisions, and leaves in fp32 nodes that {@code leader} lowers. */
  private static boolean spares(Route route, Route leader) {
    return route.equals(route.form())
        && !route.equals(leader.form())
        && (route.values().containsKey(PrecisionKnobs.EXCEPT)
            || route.only(PrecisionKnobs::isClass).size()
                < leader.only(PrecisionKnobs::isClass).size());
  }
}
