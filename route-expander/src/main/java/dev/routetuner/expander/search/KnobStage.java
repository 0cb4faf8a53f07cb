package dev.routetuner.expander.search;

import dev.routetuner.core.space.Change;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import java.util.List;

/**
 * Searches the knobs on top of a base, and stops when more are unlikely to pay. It screens the
 * likeliest changes, and on a large gain, or under {@code deep}, all the rest. A small space is
 * screened whole.
 */
final class KnobStage {
  /** How many changes get a build on any model. */
  static final int FIRST = 10;

  /** A smaller one goes to the final, but says little of the other changes. */
  private static final double LARGE_GAIN = 0.05;

  /**
   * How often the base is timed, which gives the job's noise, and a route whose lead is in doubt.
   */
  private static final int TIMINGS = 3;

  /** A lead of this many times the noise is in no doubt. */
  private static final double SURE = 6;

  private final Agenda agenda;
  private final ChangeSpace space;
  private final Route base;
  private final Steps steps;

  KnobStage(Agenda agenda, ChangeSpace space, Route base) {
    this.agenda = agenda;
    this.space = space;
    this.base = base;
    steps = new Steps(agenda);
  }

  /** The favourites so far. {@code known} are the changes that were seen to be idle. */
  List<Route> run(List<Change> known, boolean deep) {
    steps.run(List.of(base));
    steps.await(agenda.timed(base, TIMINGS));
    List<Change> all = space.toScreen(base, known);
    boolean whole = deep || all.size() <= Screen.FEW || !steps.get(base).valid();
    List<Change> likely = KnobOrder.likely(all, steps.get(base).timeShares());
    if (!whole) {
      // Changes that hide each other's gain show it only together.
      steps.overlap(
          () ->
              steps.run(
                  List.of(
                      Change.apply(
                          base,
                          likely.stream()
                              .filter(change -> Priors.PROVEN.contains(change.toString()))
                              .toList()))));
      screen(likely.stream().limit(FIRST).toList());
      if (gain() < LARGE_GAIN) {
        return List.of(base);
      }
    }
    Screen screen = screen(all);
    return steps.waiting()
        ? List.of()
        : space.refine(steps, base, screen, known, best -> List.of());
  }

  /** Splits a group as soon as it has moved, and times again each route whose lead is in doubt. */
  private Screen screen(List<Change> changes) {
    Screen screen = space.screen(steps, base, changes);
    steps.overlap(screen::run);
    steps.trials().stream()
        .filter(this::isInDoubt)
        .forEach(trial -> steps.await(agenda.timed(trial.route(), TIMINGS)));
    return screen;
  }

  /** The greatest lead over the base that is in no doubt. */
  private double gain() {
    return steps.trials().stream()
        .filter(trial -> trial.validAndTimed() && (!isInDoubt(trial) || trial.timings() >= TIMINGS))
        .mapToDouble(this::lead)
        .filter(lead -> lead > 1.5 * steps.noise())
        .max()
        .orElse(0);
  }

  private boolean isInDoubt(Trial trial) {
    return trial.validAndTimed()
        && lead(trial) > steps.noise()
        && lead(trial) < SURE * steps.noise();
  }

  private double lead(Trial trial) {
    return steps.get(base).cost() - trial.cost();
  }
}
