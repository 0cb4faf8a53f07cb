package dev.routetuner.core.pool;

import dev.routetuner.core.space.Knob;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A record on the pools topic. */
public record PoolEvent(News news) {
  /** What is announced. */
  public sealed interface News {}

  /**
   * What a pool can do, keyed by the pool's id.
   *
   * @param notes what a user of this pool should be told
   */
  public record PoolOffer(Pool pool, String tunerVersion, List<Knob> knobs, List<String> notes)
      implements News {}

  /**
   * A sign of life, keyed by {@code memberId}; a tombstone says that the member left.
   *
   * @param poolId null for a validator
   * @param held the {@code job/work} keys of the work in hand
   * @param validators the names that a validator has installed
   * @param blocked those of {@code held} that wait for a device which another job or process has
   * @param building for those of {@code held} whose build is under way, its seconds without pauses
   */
  public record Heartbeat(
      String memberId,
      @Nullable String poolId,
      int slots,
      List<String> held,
      List<String> validators,
      List<String> blocked,
      Map<String, Double> building)
      implements News {
    public Heartbeat(
        String memberId,
        @Nullable String poolId,
        int slots,
        List<String> held,
        List<String> validators) {
      this(memberId, poolId, slots, held, validators, List.of(), Map.of());
    }

    public static final Duration INTERVAL = Duration.ofSeconds(1);
  }
}
