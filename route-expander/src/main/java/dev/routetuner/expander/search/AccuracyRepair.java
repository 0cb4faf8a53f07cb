package dev.routetuner.expander.search;

import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.SampleVerdict;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes a fast form pass. For 8 bits that takes at most nine builds, in two rounds: the builder
 * keeps the most sensitive products out of the form, and the search finds how few will do. What
 * breaks 16 bits is mostly an overflow, which {@link PrecisionBisection} finds.
 */
final class AccuracyRepair {
  /**
   * The shares of the nodes that the first round keeps, beside a single one. About half are biases.
   */
  private static final List<Double> FIRST_SHARES = List.of(0.03, 0.08, 0.2);

  private static final int SECOND_ROUND = 3;
  private static final String KEEP_WORST = PrecisionKnobs.KEEP_WORST.name();

  private final PrecisionSpace space;
  private final Steps steps;
  private final double toBeat;
  private final double hopeless;

  /**
   * Only a route whose cost is below {@code toBeat} runs a data set's search part. A bisection ends
   * once most of its routes cost more than {@code hopeless}.
   */
  AccuracyRepair(Agenda agenda, PrecisionSpace space, double toBeat, double hopeless) {
    this.space = space;
    this.toBeat = toBeat;
    this.hopeless = hopeless;
    steps =
        new Steps(
            agenda,
            route ->
                agenda.built(List.of(route))
                    && (agenda.get(route).cost() > toBeat || agenda.judged(route)));
  }

  /** The routes that were tried, those that keep more nodes first; empty while some are open. */
  Optional<List<Route>> run(Route failing) {
    steps.run(List.of(failing));
    BitSet nodes = space.lossiestNodes(failing);
    if (failing.lossiest().isQuantised()) {
      keepWorst(failing, nodes.cardinality());
    } else {
      new PrecisionBisection(steps, failing, nodes, space.facts().threshold())
          .runUnless(new BitSet(), this::loweringSlows);
    }
    return steps.waiting()
        ? Optional.empty()
        : Optional.of(
            steps.trials().stream()
                .map(Trial::changes)
                .sorted(Comparator.comparingInt(AccuracyRepair::kept).reversed())
                .toList());
  }

  /** A form that overflows has no time, so only its parts show that it is slow, as on a CPU. */
  private boolean loweringSlows() {
    List<Trial> timed = steps.trials().stream().filter(Trial::validAndTimed).toList();
    return 2 * timed.stream().filter(trial -> trial.cost() > hopeless).count() > timed.size();
  }

  /**
   * Two corrections of int8 cost no speed. The bias is corrected throughout, and another
   * calibration gets one build if nothing else passes. The nodes that {@code form} keeps are too
   * few.
   */
  private void keepWorst(Route form, int nodes) {
    boolean int8 = form.lossiest() == Precision.INT8;
    Route unbiased = int8 ? form.with(PrecisionKnobs.BIAS.name(), "on") : form;
    List<Integer> first =
        Stream.concat(
                Stream.of(1), FIRST_SHARES.stream().map(share -> (int) Math.ceil(share * nodes)))
            .map(more -> kept(form) + more)
            .distinct()
            .toList();
    steps.run(
        Stream.concat(first.stream().map(kept -> keeping(unbiased, kept)), Stream.of(unbiased))
            .toList());
    if (steps.get(unbiased).valid()) {
      return;
    }
    Optional<Integer> passing =
        first.stream().filter(kept -> steps.get(keeping(unbiased, kept)).valid()).findFirst();
    int enough = passing.orElse(Math.max(nodes / 2, Collections.max(first) + 1));
    int tooFew = first.stream().filter(kept -> kept < enough).reduce(kept(form), Math::max);
    Trial tooLossy = steps.get(keeping(unbiased, tooFew));
    boolean tooSlow = tooLossy.hasTime() && tooLossy.cost() > toBeat;
    Stream<Route> between =
        IntStream.rangeClosed(1, tooSlow ? 0 : SECOND_ROUND)
            .map(i -> tooFew + (int) Math.round(i * (enough - tooFew) / (SECOND_ROUND + 1.0)))
            .filter(kept -> kept > tooFew && kept < enough)
            .mapToObj(kept -> keeping(unbiased, kept));
    Route recalibrated =
        int8 && passing.isEmpty() ? unbiased.with(PrecisionKnobs.CALIBRATION.name(), "mse") : form;
    steps.run(Stream.concat(between, Stream.of(recalibrated)).toList());
  }

  private static Route keeping(Route form, int nodes) {
    return form.with(KEEP_WORST, String.valueOf(nodes));
  }

  /** How many of the most sensitive products a route keeps out of 8 bits. */
  static int kept(Route route) {
    return Integer.parseInt(route.values().getOrDefault(KEEP_WORST, "0"));
  }

  /**
   * How far from passing a trial is: by its worst metric, as a share of the model's score, or else
   * by its loss.
   */
  static double shortfall(Trial trial) {
    Verdict verdict = trial.verdict();
    SampleVerdict samples = verdict == null ? null : verdict.samples();
    if (trial.failure() != null
        || verdict == null
        || (samples == null && verdict.losses().isEmpty())) {
      return Double.POSITIVE_INFINITY;
    }
    return Stream.ofNullable(samples)
        .flatMap(each -> each.scores().stream())
        .mapToDouble(
            score ->
                (score.higherIsBetter() ? 1 : -1)
                    * (score.limit() - score.score())
                    / Math.max(Double.MIN_NORMAL, Math.abs(score.baseline())))
        .filter(miss -> miss > 0)
        .max()
        .orElse(trial.loss());
  }
}
