package dev.routetuner.expander.search;

import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The routes of safer precisions against which a lossy one must show that it is faster. */
final class SaferRoutes {

  private final Map<Precision, Trial> fastest = new EnumMap<>(Precision.class);

  /** {@code contenders} come fastest first. */
  SaferRoutes(Collection<Trial> contenders) {
    contenders.forEach(trial -> fastest.putIfAbsent(trial.changes().lossiest(), trial));
  }

  /**
   * The fastest engine of each precision that is safer than that of {@code trial}, unless it is
   * hopeless.
   */
  List<Trial> fastestBeside(Trial trial) {
    return saferThan(trial)
        .filter(safer -> safer.ms() <= Challengers.HOPELESS * trial.ms())
        .toList();
  }

  /**
   * The trial's other changes in the model's own precision, and in the best form of each safer
   * precision that pays at all. However slow a precision is without those changes, it may be as
   * fast with them.
   */
  List<Route> twinsOf(Trial trial) {
    Route route = trial.changes();
    Trial own = fastest.get(Precision.KEEP);
    Stream<Route> forms =
        saferThan(trial)
            .filter(safer -> own == null || safer.ms() <= Challengers.HOPELESS * own.ms())
            // A precision that was not worth a full build gets none for a twin.
            .map(safer -> safer.changes().form());
    return Stream.concat(Stream.of(Route.EMPTY), forms)
        .distinct()
        .map(form -> form.with(route.unlowered()))
        .filter(route::isLossierThan)
        .toList();
  }

  /** The fastest engine of any safer precision, however slow. */
  Optional<Trial> fastestSaferThan(Trial trial) {
    return saferThan(trial).min(Comparator.comparingDouble(Trial::ms));
  }

  private Stream<Trial> saferThan(Trial trial) {
    return fastest.values().stream()
        .filter(other -> trial.changes().isLossierThan(other.changes()));
  }
}
