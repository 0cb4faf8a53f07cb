package dev.routetuner.expander.search;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.Change;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * {@code auto} and {@code deep} over all of a pool's knobs. It has no phases: each call reads the
 * trials, running ones too, from the start, and gives the free workers the most urgent of what is
 * open. A {@link Retune} comes first; then the default and {@link PrecisionRace}; then {@link
 * KnobStage}.
 */
final class StreamingSearch implements Strategy {

  private final ChangeSpace changes;
  private final PrecisionSpace precisions;
  private final List<Route> earlier;
  private final Route quick;
  private final boolean deep;
  private final boolean dataSet;
  private final boolean implicitLimit;

  StreamingSearch(JobSpec spec, Fact.Accepted accepted) {
    Route defaults = accepted.defaults();
    Map<Boolean, List<Axis>> axes =
        accepted.axes().stream()
            .collect(Collectors.partitioningBy(axis -> PrecisionKnobs.isPrecision(axis.knob())));
    changes =
        new ChangeSpace(
            requireNonNull(axes.get(false)),
            Stream.concat(Priors.PROVEN.stream(), Priors.OFTEN_ACTIVE.stream()).distinct().toList(),
            AutoSpace.lastResorts(spec, defaults));
    precisions =
        new PrecisionSpace(
            ChangeSpace.changesOf(requireNonNull(axes.get(true))),
            new PrecisionFacts(accepted.precisionNodes(), spec.accuracy().threshold()));
    earlier = accepted.earlierRoutes();
    quick =
        KnobCatalog.QUICK_BUILD.only(
            knob ->
                defaults.values().containsKey(knob)
                    && !spec.builder().fixedKnobs().containsKey(knob));
    deep = spec.search().deep();
    dataSet = accepted.workload().data() != null;
    implicitLimit = ImplicitLimit.appliesTo(spec);
  }

  @Override
  public List<Action> next(Trials all, int freeSlots) {
    Agenda agenda = new Agenda(all, dataSet);
    search(agenda);
    Predicate<Route> isCold = coldAmong(all);
    for (Trial running : all.unbuilt()) {
      Route route = running.changes();
      if (isCold.test(route) && route.isPrecisionOnly() && !agenda.asked().contains(route)) {
        agenda.stop(route);
      }
    }
    List<Action> actions = new ArrayList<>(agenda.chores());
    toBuild(all, agenda, isCold, freeSlots).forEach(route -> actions.add(new Action.Build(route)));
    return actions;
  }

  @Override
  public List<Trial> finalists(Trials all) {
    Agenda agenda = new Agenda(all, dataSet);
    List<Route> favourites = search(agenda);
    return Challengers.withDefault(
        all,
        favourites,
        trial ->
            deep || favourites.stream().noneMatch(route -> addsNothing(trial, agenda.get(route))));
  }

  /** Such a challenger would cost builds of its safer twins, and hardly ever win. */
  private static boolean addsNothing(Trial trial, Trial favourite) {
    return favourite.validAndTimed()
        && trial.changes().contains(favourite.changes())
        && trial.changes().precision().equals(favourite.changes().precision())
        && trial.cost() > favourite.cost() - Agenda.LEAST_NOISE;
  }

  @Override
  public int routesAhead(Trials all) {
    Agenda agenda = new Agenda(all, dataSet);
    search(agenda);
    boolean knobsToCome =
        earlier.isEmpty()
            && agenda.asked().stream()
                .allMatch(route -> route.without(quick).equals(route.precision()));
    return (int) agenda.asked().stream().filter(route -> !agenda.isPlanned(route)).count()
        + (knobsToCome ? KnobStage.FIRST : 0);
  }

  /** Asks for all that is open, and returns the favourites so far. */
  private List<Route> search(Agenda agenda) {
    Route start = changes.start;
    boolean defaultSettled = agenda.built(List.of(start));
    // The default sets the implicit limit; and on a CPU, the time beside which fp16 is cut short.
    if ((implicitLimit || quick.isEmpty()) && !defaultSettled) {
      return List.of();
    }
    if (!earlier.isEmpty()) {
      Optional<List<Route>> favourites = new Retune(agenda, precisions, start, earlier).run(deep);
      if (favourites.isPresent()) {
        return favourites.get();
      }
    }
    Steps rescue = new Steps(agenda);
    rescue.run(List.of(start));
    FallbackBase fallback = FallbackBase.none(start);
    if (rescue.get(start).state() == Trial.State.INACCURATE) {
      rescue.run(changes.rescues());
      fallback = changes.fallback(rescue);
    }
    Optional<Route> base =
        defaultSettled && rescue.waiting() ? Optional.empty() : race(agenda, fallback);
    // A start that gave no engine may just be too large, which a lower precision would have cured.
    if (base.filter(route -> agenda.get(route).state() == Trial.State.FAILED).isPresent()) {
      fallback = changes.fallback(rescue);
      base = rescue.waiting() ? Optional.empty() : race(agenda, fallback);
    }
    if (base.isPresent() && agenda.asked().stream().noneMatch(route -> agenda.get(route).valid())) {
      fallback = FallbackBase.lastResort(rescue, start, changes.unscreened());
      base = rescue.waiting() ? Optional.empty() : race(agenda, fallback);
    }
    // Another precision has other kernels, so what was idle before may not be now.
    List<Change> idle = base.equals(Optional.of(fallback.route())) ? fallback.idle() : List.of();
    return base.map(route -> new KnobStage(agenda, changes, route).run(idle, deep))
        .orElse(List.of());
  }

  private Optional<Route> race(Agenda agenda, FallbackBase fallback) {
    return new PrecisionRace(agenda, precisions, fallback.route(), quick, deep).run();
  }

  /**
   * The most urgent routes that the free workers can take. A cold build holds its worker for
   * minutes, so it gets the last free one only when no other work is in sight, which then has a
   * worker for its timings.
   */
  private List<Route> toBuild(Trials all, Agenda agenda, Predicate<Route> isCold, int freeSlots) {
    List<Route> open = agenda.asked().stream().filter(route -> !agenda.isPlanned(route)).toList();
    Predicate<Route> cold = route -> !route.isEmpty() && isCold.test(route);
    int room = Math.max(freeSlots, all.unbuilt().isEmpty() ? 1 : 0);
    List<Route> routes = new ArrayList<>(open.stream().filter(cold.negate()).limit(room).toList());
    boolean otherWork =
        !routes.isEmpty()
            || !agenda.chores().isEmpty()
            || agenda.asked().stream()
                .anyMatch(
                    route ->
                        agenda.isPlanned(route)
                            && !agenda.get(route).settled()
                            && !isCold.test(route));
    Set<List<Precision>> warming =
        all.unbuilt().stream()
            .map(Trial::changes)
            .filter(isCold)
            .map(Route::lowered)
            .collect(Collectors.toCollection(HashSet::new));
    routes.stream().filter(Route::isEmpty).forEach(route -> warming.add(route.lowered()));
    open.stream()
        .filter(cold)
        .filter(route -> warming.add(route.lowered()))
        .limit(Math.max(0, room - routes.size() - (otherWork ? 1 : 0)))
        .forEach(routes::add);
    return routes;
  }

  /** Whether a route is a full build in a precision whose tactics no full build has timed. */
  private Predicate<Route> coldAmong(Trials all) {
    Set<List<Precision>> warm =
        all.all().stream()
            .filter(
                trial -> (trial.built() != null || trial.settled()) && !Agenda.wasStopped(trial))
            .map(Trial::changes)
            .filter(route -> !route.isQuick())
            .map(Route::lowered)
            .collect(Collectors.toSet());
    return route -> !quick.isEmpty() && !route.isQuick() && !warm.contains(route.lowered());
  }
}
