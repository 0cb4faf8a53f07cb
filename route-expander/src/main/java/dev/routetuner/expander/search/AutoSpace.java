package dev.routetuner.expander.search;

import dev.routetuner.common.pool.Pool;
import dev.routetuner.common.request.JobSpec;
import dev.routetuner.common.route.Axis;
import dev.routetuner.common.route.Knob;
import dev.routetuner.common.route.KnobCatalog;
import dev.routetuner.common.route.PrecisionKnobs;
import dev.routetuner.common.route.SearchMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What {@code auto} and {@code deep} search when no expression says. */
public final class AutoSpace {
  private static final Pattern CORES = Pattern.compile("([0-9]{1,4}) cores?$");

  private AutoSpace() {}

  /**
   * An axis for each of the pool's knobs that has a value worth trying and no flag to fix it.
   *
   * @param classes the labels of the precision classes that may be lowered
   */
  public static List<Axis> axes(JobSpec spec, Pool pool, List<Knob> knobs, Set<String> classes) {
    boolean deep = SearchMode.parse(spec.search().mode()) == SearchMode.DEEP;
    Set<String> fixed = BuilderCheck.fixedKnobs(spec.builder()).keySet();
    List<Axis> axes = new ArrayList<>();
    for (Knob knob : knobs) {
      boolean kept =
          PrecisionKnobs.isPrecision(knob.name())
              && !classes.contains(knob.name().substring(PrecisionKnobs.PREFIX.length()));
      if (kept || fixed.contains(knob.name())) {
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

  private static boolean wanted(Change change, boolean deep) {
    return !Priors.NEVER.contains(change.toString())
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
