package dev.routetuner.expander.search;

import dev.routetuner.core.error.Errors;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.Change;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What {@code auto} and {@code deep} search when no expression says. */
public final class AutoSpace {
  private static final Pattern CORES = Pattern.compile("([0-9]{1,4}) cores?$");

  private static final Set<String> KNOWN = KnobCatalog.knownNames();
  private static final int LISTED = 100;

  private AutoSpace() {}

  /**
   * An axis for each of the pool's knobs that has a value worth trying and no flag to fix it.
   *
   * @param classes the labels of the precision classes that may be lowered
   */
  public static List<Axis> axes(JobSpec spec, Pool pool, List<Knob> knobs, Set<String> classes) {
    boolean deep = spec.search().deep();
    Set<String> fixed = spec.builder().fixedKnobs().keySet();
    List<Axis> axes = new ArrayList<>();
    for (Knob knob : knobs) {
      boolean kept =
          PrecisionKnobs.isPrecision(knob.name())
              && !classes.contains(knob.name().substring(PrecisionKnobs.PREFIX.length()));
      if (kept || !maySet(knob.name()) || fixed.contains(knob.name())) {
        continue;
      }
      List<String> values =
          (knob.values().isEmpty() ? integers(knob, pool) : knob.values())
              .stream()
                  .filter(value -> !value.equals(knob.defaultValue()))
                  .filter(value -> wanted(new Change(knob.name(), value), deep))
                  .toList();
      if (!values.isEmpty()) {
        List<String> all = Stream.concat(Stream.of(knob.defaultValue()), values.stream()).toList();
        axes.add(new Axis(knob.name(), all, knob.defaultValue(), true));
      }
    }
    return List.copyOf(axes);
  }

  /** Whether a search may set a knob that no expression names. */
  public static boolean maySet(String knob) {
    return KNOWN.contains(knob) && !KnobCatalog.isPromise(knob);
  }

  /** A note on those of the pool's knobs that this release does not know, if there are any. */
  public static Optional<String> note(List<Knob> knobs) {
    List<String> unknown =
        knobs.stream().map(Knob::name).filter(name -> !KNOWN.contains(name)).toList();
    return unknown.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "The search leaves out the knobs that this routetuner does not know, since one may assume something of the model or its data: %s. Name them in --tuneBuildRoutes to try them."
                .formatted(Errors.list(unknown, LISTED)));
  }

  /**
   * The changes that promise no speed, but may avoid a fault where nothing else passes.
   *
   * @param defaults every knob of the pool at its default
   */
  public static List<String> lastResorts(JobSpec spec, Route defaults) {
    Set<String> fixed = spec.builder().fixedKnobs().keySet();

    return Stream.of(
            Priors.SKIPPING,
            Priors.LONG_SHOTS,
            Priors.SLOW,
            List.of(KnobCatalog.BUILDER_FRESH_TACTICS + "=1"))
        .flatMap(List::stream)
        .map(Change::parse)
        .filter(change -> !change.value().equals(defaults.values().get(change.knob())))
        .filter(
            change ->
                defaults.values().containsKey(change.knob()) && !fixed.contains(change.knob()))
        .map(Change::toString)
        .toList();
  }

  private static boolean wanted(Change change, boolean deep) {
    return !Priors.SKIPPING.contains(change.toString())
        && (deep || !(SlowStage.takes(change) || Priors.LONG_SHOTS.contains(change.toString())));
  }

  private static List<String> integers(Knob knob, Pool pool) {
    if (knob.name().equals(KnobCatalog.THREADS)) {
      Matcher cores = CORES.matcher(pool.device());
      return threads(cores.find() ? Integer.parseInt(cores.group(1)) : 1);
    }
    String prefix = knob.name() + "=";
    return Priors.INTEGERS.stream()
        .filter(entry -> entry.startsWith(prefix))
        .flatMap(entry -> Stream.of(entry.substring(prefix.length()).split("\\|", -1)))
        .toList();
  }

  /** All of the cores, half of them, and so on down to one. */
  private static List<String> threads(int cores) {
    return IntStream.iterate(Math.min(cores, 1024), count -> count > 0, count -> count / 2)
        .mapToObj(String::valueOf)
        .toList();
  }
}
