package dev.routetuner.expander.drive;

import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.pool.PoolEvent.Heartbeat;
import dev.routetuner.core.pool.PoolEvent.PoolOffer;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.MetricChoice;
import dev.routetuner.core.work.WorkItem;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pools that exist, and the builders and validators that are alive. */
public final class Membership {
  private static final long SILENCE_MS = 10 * Heartbeat.INTERVAL.toMillis();

  private record Member(Heartbeat heartbeat, Set<String> held, long heardAt) {}

  private final Map<String, PoolOffer> offers = new TreeMap<>();
  private final Map<String, Member> members = new HashMap<>();
  private final Map<String, Long> answeredUpTo = new HashMap<>();

  /** Takes a record of the pools topic, which is null when its key was withdrawn. */
  public void update(String key, @Nullable PoolEvent event, long heardAt) {
    if (event == null) {
      members.remove(key);
      offers.remove(key);
    } else if (event.news() instanceof Heartbeat heartbeat) {
      members.put(key, new Member(heartbeat, Set.copyOf(heartbeat.held()), heardAt));
    } else if (event.news() instanceof PoolOffer offer) {
      offers.put(key, offer);
    }
  }

  /** Forgets the members that have fallen silent. */
  public void expire(long now) {
    members.values().removeIf(member -> now - member.heardAt() > SILENCE_MS);
  }

  /** The pools that have a live builder. */
  List<PoolOffer> livePools() {
    return offers.values().stream().filter(offer -> slots(offer.pool().id()) > 0).toList();
  }

  /** How many pieces of work a pool, or with null the validators, can have in hand. */
  int slots(@Nullable String poolId) {
    return membersOf(poolId).mapToInt(Heartbeat::slots).sum();
  }

  /** How many pieces of work a pool, or with null the validators, have in hand. */
  int busy(@Nullable String poolId) {
    return membersOf(poolId).mapToInt(heartbeat -> heartbeat.held().size()).sum();
  }

  /** Notes that a build which joined a pool's queue at {@code emittedAt} has its outcome. */
  void answered(String poolId, long emittedAt) {
    answeredUpTo.merge(poolId, emittedAt, Math::max);
  }

  /** Whether a build that joined a pool's queue after {@code time} has its outcome. */
  boolean hasServedPast(String poolId, long time) {
    return answeredUpTo.getOrDefault(poolId, Long.MIN_VALUE) > time;
  }

  boolean isHeld(String workKey) {
    for (Member member : members.values()) {
      if (member.held().contains(workKey)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a builder says that this work waits for a device that another job has. */
  boolean isBlocked(String workKey) {
    return members.values().stream()
        .anyMatch(member -> member.heartbeat().blocked().contains(workKey));
  }

  /** How long a builder says that this work's build has run; 0 if it has not begun. */
  double buildSeconds(String workKey) {
    return members.values().stream()
        .mapToDouble(member -> member.heartbeat().building().getOrDefault(workKey, 0.0))
        .max()
        .orElse(0);
  }

  /** Whether every worker of a pool has work of other jobs. */
  boolean isFullOfOthers(String poolId, String jobId) {
    return membersOf(poolId)
            .flatMap(heartbeat -> heartbeat.held().stream())
            .filter(key -> !key.startsWith(WorkItem.key(jobId, "")))
            .count()
        >= slots(poolId);
  }

  /** The validator names that every live validator service has, since any of them may be asked. */
  Set<String> validatorNames() {
    Set<String> names = new TreeSet<>();
    membersOf(null).forEach(heartbeat -> names.addAll(heartbeat.validators()));
    membersOf(null).forEach(heartbeat -> names.retainAll(heartbeat.validators()));
    return names;
  }

  /** One of these metrics that a live validator service lacks; null if there is none. */
  @Nullable String missingMetric(Accuracy accuracy) {
    return accuracy.metrics().stream()
        .filter(
            metric ->
                membersOf(null)
                    .anyMatch(
                        heartbeat -> !heartbeat.validators().contains(metric.installedName())))
        .map(MetricChoice::name)
        .findFirst()
        .orElse(null);
  }

  /** How many builders take work; one with devices in two pools counts twice. */
  long liveBuilders() {
    return members.values().stream()
        .map(Member::heartbeat)
        .filter(heartbeat -> heartbeat.poolId() != null && heartbeat.slots() > 0)
        .count();
  }

  long liveValidators() {
    return membersOf(null).filter(heartbeat -> heartbeat.slots() > 0).count();
  }

  private Stream<Heartbeat> membersOf(@Nullable String poolId) {
    return members.values().stream()
        .map(Member::heartbeat)
        .filter(heartbeat -> Objects.equals(heartbeat.poolId(), poolId));
  }
}
