package dev.routetuner.ops.serve;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Whether this process can do its work, and if not, why. */
final class Health {
  private final Map<String, BooleanSupplier> checks =
      Collections.synchronizedMap(new LinkedHashMap<>());
  private volatile @Nullable String phase = "starting";

  /** The process is not ready, because of {@code trouble}, whenever {@code fine} is false. */
  void require(BooleanSupplier fine, String trouble) {
    checks.put(trouble, fine);
  }

  void serving() {
    phase = null;
  }

  void draining() {
    phase = "draining";
  }

  /** Why the process is not ready; empty if it is. */
  Optional<String> trouble() {
    return Optional.ofNullable(phase)
        .or(
            () ->
                checks.entrySet().stream()
                    .filter(check -> !check.getValue().getAsBoolean())
                    .map(Map.Entry::getKey)
                    .reduce((first, second) -> first + "; " + second));
  }
}
