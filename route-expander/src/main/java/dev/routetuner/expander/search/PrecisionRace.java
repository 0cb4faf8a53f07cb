package dev.routetuner.expander.search;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Trial;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the precision that the other knobs build on. The 16-bit and the 8-bit forms are compared
 * side by side on quick builds, and each line's best gets a full build as soon as it is known to be
 * near the best of all.
 */
final class PrecisionRace {
  /**
   * A precision whose quick build is within this of the best gets a full one. Costs are logarithms.
   */
  private static final double NEAR = Math.log(1.15);

  /** The lead for which a form that fails is worth repairing, since a repair only slows it. */
  static final double WORTH_REPAIR = 0.05;

  /** How often each of two precisions is timed if they are within {@link #CLOSE} of each other. */
  private static final int TIMINGS = 3;

  private static final double CLOSE = 0.1;

  /** A variant is given up when a build this many times as long as its form's has overtaken it. */
  private static final double OVERTAKEN = 3;

  /**
   * How a line stands, and its fastest quick route that passes; in an open line, one that awaits
   * the search part.
   *
   * @param repairs the routes that its repair tried, those that keep more nodes first
   */
  private record Line(boolean done, @Nullable Route best, List<Route> repairs) {
    static final Line OPEN = new Line(false, null, List.of());
    static final Line NONE = new Line(true, null, List.of());

    Line after(List<Route> tried) {
      return new Line(done, best, tried);
    }
  }

  private final Agenda agenda;
  private final PrecisionSpace space;
  private final Route plain;
  private final Route quick;
  private final boolean deep;

  /**
   * The full build that fills the timing cache for 8 bits while their form is still being chosen.
   */
  private @Nullable Route warming;

  private boolean eightBitsHaveNews;

  /** {@code quick} makes a build quick, and is empty where there is no such knob. */
  PrecisionRace(Agenda agenda, PrecisionSpace space, Route plain, Route quick, boolean deep) {
    this.agenda = agenda;
    this.space = space;
    this.plain = plain;
    this.quick = quick.without(plain);
    this.deep = deep;
  }

  /**
   * The route to build on; empty while that is open. Until 8 bits have shown anything, it is the
   * best without them.
   */
  Optional<Route> run() {
    agenda.judged(plain);
    Line half = sixteenBits();
    Line eight = eightBits(half);
    Route doubted = eight.best() != null && agenda.isDoubtful(eight.best()) ? half.best() : null;
    double best = Math.min(toBeat(half), cost(eight.best()));
    boolean ready =
        half.done() && (eight.done() || !eightBitsHaveNews) && agenda.get(plain).settled();
    List<Route> rivals = new ArrayList<>(List.of(plain));
    for (Route form : Stream.of(half.best(), eight.best()).filter(Objects::nonNull).toList()) {
      Route full = inFull(form);
      if (cost(form) < best + NEAR) {
        ready &= cacheIsWarm(full) && agenda.built(List.of(full));
        rivals.add(cost(form) < cost(full) - 2 * agenda.noise() ? form : full);
      } else if (form.equals(doubted)) {
        // It stands in if the held-out samples reject 8 bits.
        agenda.built(List.of(full));
      }
    }
    Stream.concat(carefulRepairs(eight, toBeat(half)), sparing(half, eight))
        .map(this::inFull)
        .filter(this::cacheIsWarm)
        .forEach(full -> agenda.built(List.of(full)));
    return ready ? pick(rivals) : Optional.empty();
  }

  private Stream<Route> carefulRepairs(Line eight, double toBeat) {
    Route best = eight.best();
    if (best == null || !agenda.isDoubtful(best)) {
      return Stream.empty();
    }
    List<Trial> passed = eight.repairs().stream().map(agenda::get).filter(Trial::valid).toList();
    return StandIns.repairs(agenda.get(best), passed, toBeat).stream().map(Trial::changes);
  }

  /**
   * The exact form, and those with more in fp32, where even 16 bits may fail the held-out samples.
   */
  private Stream<Route> sparing(Line half, Line eight) {
    Route best = half.best();
    if (best == null
        || cost(best) > cost(plain) - PrecisionStage.CLEAR_GAIN
        || !StandIns.isRisky(agenda.get(best), space.facts().threshold())) {
      return Stream.empty();
    }
    Route exact = PrecisionSpace.exact(best);
    Route products = space.rewrittenLike(plain.with(space.productsInFp16()), exact);
    Route faster = cost(eight.best()) < cost(best) ? eight.best() : null;
    return Stream.concat(
        Stream.of(exact),
        Stream.of(faster, exact, products)
            .filter(form -> form != null && !form.lowered().isEmpty())
            .map(space::sparingStem));
  }

  /**
   * The safest of {@code rivals}, which come safest first, that no other beats by twice the noise.
   */
  private Optional<Route> pick(List<Route> rivals) {
    double fastest = rivals.stream().mapToDouble(this::cost).min().orElseThrow();
    List<Route> close = rivals.stream().filter(route -> cost(route) < fastest + CLOSE).toList();
    if (close.size() > 1
        && close.stream().filter(route -> !agenda.timed(route, TIMINGS)).count() > 0) {
      return Optional.empty();
    }
    Route base =
        requireNonNullElse(fastestOf(rivals, 2 * agenda.noise(), Trial::validAndTimed), plain);
    return base.equals(plain) || agenda.judged(base) ? Optional.of(base) : Optional.empty();
  }

  private Line sixteenBits() {
    if (space.allFp16().isEmpty()) {
      return Line.NONE;
    }
    Route all = quickly(space.allFp16());
    List<Route> forms = new ArrayList<>(List.of(all));
    Trial trial = agenda.get(all);
    boolean hopeless =
        trial.hasTime() && trial.cost() > cost(plain) + Math.log(Challengers.HOPELESS);
    if (!quick.isEmpty() && !hopeless && trial.validAndTimed()) {
      // So that there is a good engine to take while the other forms are built.
      agenda.judged(all);
    }
    // The other forms find their tactics in the first one's cache. On a CPU, fp16 is mostly
    // hopeless, and each timing of it takes long.
    if (quick.isEmpty() ? trial.valid() && trial.settled() && !hopeless : hasFilledCache(trial)) {
      space.rewrittenFp16().stream().map(this::quickly).forEach(forms::add);
    }
    Line line = fastestPassing(forms, cost(plain));
    boolean passesOrIsOutrun =
        trial.valid() || (trial.hasTime() && cost(line.best()) < trial.cost());
    if (!line.done()
        || hopeless
        || (passesOrIsOutrun && trial.cost() < cost(plain) - PrecisionStage.CLEAR_GAIN)) {
      return line;
    }
    space.cautious().stream()
        .filter(form -> !form.isEmpty())
        .map(this::quickly)
        .forEach(forms::add);
    line = fastestPassing(forms, cost(plain));
    return line.done() ? repaired(List.of(all), forms, line, toBeat(line)) : line;
  }

  private Line eightBits(Line half) {
    Route rest = restFor(half);
    if (rest == null) {
      return Line.OPEN;
    }
    if (space.int8In(rest).isEmpty()) {
      return Line.NONE;
    }
    Route usual = quickly(space.int8In(rest));
    // Calibrations take turns, and this form has the most builds ahead of it.
    agenda.built(List.of(usual));
    Trial first = agenda.get(usual);
    eightBitsHaveNews = first.built() != null;
    List<Route> forms = new ArrayList<>(List.of(usual));
    Route convolving = quickly(space.allInt8In(rest));
    for (Route variant : variants(rest, usual, half)) {
      if (isOvertaken(variant, first)) {
        agenda.stop(variant);
      } else if (!PrecisionSpace.hasInt8Convolutions(variant)
          || variant.equals(convolving)
          || hasFilledCache(agenda.get(convolving))) {
        forms.add(variant);
      }
    }
    forms.sort(Comparator.comparingInt(Route::size));
    Route leading = first.settled() && !first.hasTime() ? firstTimedInt8(forms, usual) : usual;
    warming = quick.isEmpty() ? null : inFull(leading);
    Line line = fastestPassing(forms, toBeat(half));
    if (line.done()) {
      line =
          half.done()
              ? repaired(List.copyOf(forms), forms, line, Math.min(toBeat(half), toBeat(line)))
              : Line.OPEN;
    }
    if (warming != null
        && !line.done()
        && (half.done() || half.best() != null)
        && agenda.get(leading).cost() < toBeat(half) - WORTH_REPAIR) {
      agenda.built(List.of(warming));
    }
    // 8 bits fail the search part too often for their promise to stop a full build of 16.
    return line.done() ? line : Line.OPEN;
  }

  private Route firstTimedInt8(List<Route> forms, Route otherwise) {
    return forms.stream()
        .filter(form -> form.lossiest() == Precision.INT8 && agenda.get(form).hasTime())
        .findFirst()
        .orElse(otherwise);
  }

  /** The 8-bit forms beside the usual one, some of which only its outcome calls for. */
  private List<Route> variants(Route rest, Route usual, Line half) {
    Trial first = agenda.get(usual);
    List<Route> variants = new ArrayList<>(space.variantsIn(rest));
    if (first.state() == Trial.State.FAILED) {
      variants.add(space.int8In(Route.EMPTY));
    }
    if (first.settled() && half.done() && first.cost() > toBeat(half) - WORTH_REPAIR) {
      variants.add(space.unfused(usual));
    }
    // A rewrite that 16 bits are better without may harm 8 bits too.
    if (half.done() && cost(quickly(space.fp16WithAllRewrites())) > toBeat(half) + Effects.NOISE) {
      variants.add(space.rewrittenLike(usual, requireNonNullElse(half.best(), Route.EMPTY)));
    }
    return variants.stream().map(this::quickly).toList();
  }

  /**
   * Whether similar routes may follow a trial. Beside it, each would time the same tactics on the
   * one GPU; and after one that ran out of time, so would they.
   */
  private static boolean hasFilledCache(Trial trial) {
    return trial.built() != null
        || (trial.settled()
            && !trial.failedAs(FailureKind.ABANDONED)
            && !trial.failedAs(FailureKind.TIMED_OUT));
  }

  /** What the nodes without 8 bits run in: fp16 where that pays. Null while that is in doubt. */
  private @Nullable Route restFor(Line half) {
    Route best = half.best();
    if (!half.done()) {
      Trial fp16 = agenda.get(quickly(space.allFp16()));
      if (quick.isEmpty()) {
        return Route.EMPTY;
      }
      return !fp16.settled() || fp16.valid() ? space.allFp16() : null;
    }
    boolean pays =
        best != null
            && best.lossiest() == Precision.FP16
            && cost(best) < cost(plain) - Effects.NOISE;
    return best != null && pays && !best.values().containsKey(PrecisionKnobs.EXCEPT)
        ? best.only(PrecisionKnobs::isClass)
        : Route.EMPTY;
  }

  /**
   * The line with a repair of the fast one of {@code failing} that is nearest to passing, if that
   * may pay.
   */
  private Line repaired(List<Route> failing, List<Route> forms, Line line, double toBeat) {
    List<Trial> inaccurate =
        failing.stream()
            .map(agenda::get)
            .filter(trial -> trial.state() == Trial.State.INACCURATE)
            .toList();
    double near = inaccurate.stream().mapToDouble(Trial::cost).min().orElse(0) + WORTH_REPAIR;
    Route target =
        inaccurate.stream()
            .filter(trial -> trial.cost() <= near)
            .min(Comparator.comparingDouble(AccuracyRepair::shortfall))
            .map(Trial::changes)
            .orElse(null);
    if (target == null || space.lossiestNodes(target).isEmpty()) {
      return line;
    }
    if (!agenda.get(plain).settled() && Double.isInfinite(toBeat)) {
      return Line.OPEN;
    }
    Trial trial = agenda.get(target);
    // One that overflows has no time. And if nothing passes at all, precision is not the cause.
    boolean pays =
        trial.hasTime()
            ? trial.cost() < toBeat - WORTH_REPAIR
            : line.best() == null || !target.lossiest().isQuantised();
    if (!pays || Double.isInfinite(toBeat)) {
      return line;
    }
    // On a GPU, the casts around a part can hide the gain of the whole.
    double hopeless =
        quick.isEmpty() && !deep
            ? cost(plain) + Math.log(Challengers.HOPELESS)
            : Double.POSITIVE_INFINITY;
    return new AccuracyRepair(agenda, space, toBeat, hopeless)
        .run(target)
        .map(
            tried ->
                fastestPassing(
                        Stream.concat(forms.stream(), withSoundFullBuilds(tried).stream()).toList(),
                        toBeat)
                    .after(tried))
        .orElse(Line.OPEN);
  }

  /**
   * A repair that barely passes may fail once it is built in full, and then gives way to another.
   */
  private List<Route> withSoundFullBuilds(List<Route> repairs) {
    List<Route> sound =
        repairs.stream()
            .filter(route -> agenda.get(route).valid())
            .filter(route -> agenda.get(inFull(route)).state() != Trial.State.INACCURATE)
            .toList();
    return sound.isEmpty() ? repairs : sound;
  }

  /** A form that is far behind {@code toBeat} is not worth a data set's search part. */
  private Line fastestPassing(List<Route> forms, double toBeat) {
    if (!agenda.built(forms) || (quick.isEmpty() && !agenda.get(plain).settled())) {
      return Line.OPEN;
    }
    Route best = fastestOf(forms, Agenda.LEAST_NOISE, Trial::validAndTimed);
    if (best == null || cost(best) > toBeat + NEAR) {
      return Line.NONE;
    }
    return new Line(agenda.judged(best), best, List.of());
  }

  /**
   * The first of the wanted routes, unless a later one leads it by {@code lead}; null without any.
   */
  private @Nullable Route fastestOf(List<Route> routes, double lead, Predicate<Trial> wanted) {
    return routes.stream()
        .filter(route -> wanted.test(agenda.get(route)))
        .reduce(
            (first, later) ->
                agenda.get(later).cost() < agenda.get(first).cost() - lead ? later : first)
        .orElse(null);
  }

  /** Side by side, two cold builds of one precision would each time the same tactics. */
  private boolean cacheIsWarm(Route full) {
    return warming == null
        || !agenda.isPlanned(warming)
        || !warming.lowered().equals(full.lowered())
        || agenda.built(List.of(warming))
        || agenda.get(warming).built() != null;
  }

  /** A full build that came before the race, as an earlier job's winner does, overtakes nothing. */
  private boolean isOvertaken(Route variant, Trial usual) {
    Trial full = agenda.get(inFull(usual.changes()));
    return !quick.isEmpty()
        && usual.built() != null
        && full.phase() >= usual.phase()
        && agenda.get(variant).built() == null
        && !agenda.get(variant).settled()
        && full.buildSeconds() > OVERTAKEN * usual.buildSeconds();
  }

  /**
   * The last build that a form gets. Only {@code deep} waits for one that compiles slowly.
   * Otherwise the rewrite that causes it is dropped, or if that costs too much, the quick build
   * stays.
   */
  private Route inFull(Route form) {
    if (deep || !form.compilesSlowly()) {
      return form.without(quick);
    }
    Route all = quickly(space.fp16WithAllRewrites());
    return cost(PrecisionSpace.withChannelsFirst(all)) < cost(all) + NEAR
        ? PrecisionSpace.withChannelsFirst(form).without(quick)
        : quickly(form);
  }

  private Route quickly(Route form) {
    return plain.with(form).with(quick);
  }

  private double toBeat(Line line) {
    return Math.min(cost(plain), cost(line.best()));
  }

  /** Infinite for a route that has not passed. */
  private double cost(@Nullable Route route) {
    return route == null ? Double.POSITIVE_INFINITY : agenda.costIfValid(route);
  }
}
