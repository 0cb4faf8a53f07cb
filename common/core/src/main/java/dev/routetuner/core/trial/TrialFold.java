package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Part;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The part of the fold that follows trials from their plan to their timing, and the only code that
 * changes one. The first outcome for an id counts, and each step costs the same however large the
 * job is.
 */
public final class TrialFold implements Trials {
  private final boolean fingerprints;
  private final Objective objective;
  private final Contenders contenders;
  private final Map<String, Trial> byId = new LinkedHashMap<>();
  private final Set<Trial> unbuilt = new LinkedHashSet<>();
  private final Set<Trial> untimed = new LinkedHashSet<>();
  private final Map<String, List<Trial>> batches = new LinkedHashMap<>();
  private final Map<String, List<UnderLoad>> loadBatches = new HashMap<>();
  private final Set<String> batchIds = new HashSet<>();
  private final Map<String, Trial> leaders = new HashMap<>();
  private final Map<Trial, List<Trial>> followers = new HashMap<>();
  private final List<Trial> settled = new ArrayList<>();
  private int phasesPlanned;
  private boolean planIsTorn;
  private int overturned;

  /** With {@code fingerprints}, engines with equal ones share a timing. */
  public TrialFold(boolean fingerprints, Objective objective, Contenders.Limits limits) {
    this.fingerprints = fingerprints;
    this.objective = objective;
    contenders = new Contenders(limits);
  }

  @Override
  public Collection<Trial> all() {
    return Collections.unmodifiableCollection(byId.values());
  }

  @Override
  public @Nullable Trial get(String id) {
    return byId.get(id);
  }

  @Override
  public @Nullable Trial first() {
    return byId.isEmpty() ? null : byId.values().iterator().next();
  }

  @Override
  public int phasesPlanned() {
    return phasesPlanned;
  }

  @Override
  public boolean planIsTorn() {
    return planIsTorn;
  }

  @Override
  public Set<Trial> unbuilt() {
    return Collections.unmodifiableSet(unbuilt);
  }

  @Override
  public Set<Trial> untimed() {
    return Collections.unmodifiableSet(untimed);
  }

  @Override
  public Map<String, List<Trial>> openBatches() {
    return Collections.unmodifiableMap(batches);
  }

  @Override
  public List<UnderLoad> loadsOf(String workId) {
    return loadBatches.getOrDefault(workId, List.of());
  }

  @Override
  public int batchesPlanned() {
    return batchIds.size();
  }

  @Override
  public List<Trial> settled() {
    return Collections.unmodifiableList(settled);
  }

  @Override
  public List<Trial> outOfTheRunning() {
    return contenders.dropped();
  }

  @Override
  public Collection<Trial> contenders() {
    return contenders.fastestFirst();
  }

  @Override
  public @Nullable Trial best() {
    return Stream.of(
            contenders(), batches.values().stream().flatMap(List::stream).toList(), untimed)
        .flatMap(Collection::stream)
        .filter(Trial::valid)
        .findFirst()
        .orElse(null);
  }

  @Override
  public int overturned() {
    return overturned;
  }

  /** Judges the engines that have passed again. None that has failed comes back. */
  public void overturn(UnaryOperator<Verdict> stricter) {
    for (Trial trial : byId.values().stream().filter(Trial::valid).toList()) {
      Verdict verdict = stricter.apply(requireNonNull(trial.verdict()));
      if (verdict.judgement().eligible()) {
        continue;
      }
      boolean led = leaders.remove(identity(trial), trial);
      trial.judged(requireNonNull(trial.built()), verdict);
      overturned++;
      if (led) {
        leaders.put(identity(trial), trial);
      }
      if (contenders.contains(trial)) {
        contenders.drop(trial);
      }
    }
  }

  /** Takes a chunk of the next phase's plan, and says whether any of it was new. */
  public boolean plan(List<Candidate> candidates, boolean last) {
    int known = byId.size();
    for (Candidate candidate : candidates) {
      Trial trial = new Trial(candidate, phasesPlanned, byId.size());
      if (byId.putIfAbsent(candidate.id(), trial) == null) {
        unbuilt.add(trial);
        planIsTorn = true;
      }
    }
    if (last) {
      phasesPlanned++;
      planIsTorn = false;
    }
    return last || byId.size() > known;
  }

  /** Whether it is among the {@link #contenders}. */
  public boolean canWin(Trial trial) {
    return contenders.contains(trial);
  }

  /**
   * Takes what a part of the data set says of a contender. Only the search part bears on the
   * search.
   */
  public void evaluate(Trial trial, Part part, Evaluation evaluation) {
    trial.evaluated(part, evaluation);
    if (part != Part.SEARCH) {
      return;
    }
    if (!evaluation.passed()) {
      contenders.drop(trial);
      // An inaccurate engine stays the leader of its fingerprint, so that an equal one fails unrun.
      if (!evaluation.inaccurate()) {
        leaders.remove(identity(trial), trial);
      }
      for (Trial other : byId.values()) {
        if (other.valid() && other.leader().equals(trial)) {
          reject(other, evaluation);
          overturned++;
        }
      }
    }
    contenders.trim();
  }

  public boolean isOpen(String workId) {
    return batches.containsKey(workId) || unbuilt.contains(byId.get(workId));
  }

  public boolean judge(String id, BuildOutcome outcome, @Nullable Verdict verdict) {
    Trial trial = byId.get(id);
    if (trial == null || !unbuilt.remove(trial)) {
      return false;
    }
    if (outcome instanceof Built built) {
      trial.judged(built, verdict);
    } else {
      trial.failed((Failure) outcome);
    }
    if (trial.worthTiming()) {
      awaitTiming(trial);
    } else {
      settle(trial);
    }
    return true;
  }

  public boolean planBatch(String workId, List<String> ids) {
    if (!batchIds.add(workId)) {
      return false;
    }
    List<Trial> batch = new ArrayList<>();
    for (String id : ids) {
      Trial trial = byId.get(id);
      if (trial != null && (untimed.remove(trial) || contenders.contains(trial))) {
        batch.add(trial);
      }
    }
    if (!batch.isEmpty()) {
      batches.put(workId, List.copyOf(batch));
    }
    return true;
  }

  /** Opens a batch that times engines which have settled, each under its load. */
  public boolean planLoads(String workId, List<String> ids, List<Load> loads, boolean confirms) {
    if (!batchIds.add(workId)) {
      return false;
    }
    List<UnderLoad> batch = new ArrayList<>();
    for (int i = 0; i < Math.min(ids.size(), loads.size()); i++) {
      Trial trial = byId.get(ids.get(i));
      if (trial != null && contenders.contains(trial)) {
        batch.add(new UnderLoad(trial, loads.get(i), confirms));
      }
    }
    if (!batch.isEmpty()) {
      loadBatches.put(workId, List.copyOf(batch));
      batches.put(workId, batch.stream().map(UnderLoad::trial).distinct().toList());
    }
    return true;
  }

  /** Closes such a batch, and says whether {@code workId} was one. */
  public boolean closeLoads(String workId, Function<UnderLoad, TimingOutcome> outcomes) {
    List<UnderLoad> batch = loadBatches.remove(workId);
    if (batch == null) {
      return false;
    }
    batches.remove(workId);
    batch.forEach(
        each -> each.trial().loads().add(each.load(), outcomes.apply(each), each.confirms()));
    return true;
  }

  /** Closes a batch. An engine that {@code outcomes} leaves out fails with {@code otherwise}. */
  public boolean closeBatch(String workId, Map<String, TimingOutcome> outcomes, Failure otherwise) {
    List<Trial> batch = batches.remove(workId);
    if (batch == null) {
      return false;
    }
    for (Trial trial : batch) {
      TimingOutcome outcome = outcomes.getOrDefault(trial.id(), otherwise);
      if (trial.latency() != null) {
        timeAgain(trial, outcome);
        continue;
      }
      List<Trial> waiting = requireNonNullElse(followers.remove(trial), List.of());
      if (outcome instanceof Latency latency) {
        trial.timed(latency, objective.score(latency));
      } else {
        trial.failed((Failure) outcome);
        leaders.remove(identity(trial));
      }
      settle(trial);
      waiting.forEach(this::awaitTiming);
    }
    return true;
  }

  /** Takes a profile of an engine in an open batch. */
  public void profile(String workId, String id, Map<String, Double> timeShares) {
    batches.getOrDefault(workId, List.of()).stream()
        .filter(trial -> trial.id().equals(id) && !timeShares.isEmpty())
        .forEach(trial -> trial.profiled(timeShares));
  }

  /** An engine that has a time loses nothing by a failure, which its removal may have caused. */
  private void timeAgain(Trial trial, TimingOutcome outcome) {
    if (outcome instanceof Latency latency && contenders.contains(trial)) {
      contenders.reorder(trial, () -> trial.timed(latency, objective.score(latency)));
    } else {
      trial.notTimedAgain();
    }
  }

  private static void reject(Trial trial, Evaluation onSearchPart) {
    Failure failure = onSearchPart.failure();
    if (failure == null) {
      trial.judged(requireNonNull(trial.built()), onSearchPart.verdict());
    } else {
      trial.failed(new Failure(failure.kind(), "on the search samples: " + failure.message()));
    }
  }

  private void awaitTiming(Trial trial) {
    Trial leader = fingerprints ? leaders.putIfAbsent(identity(trial), trial) : null;
    trial.follow(leader);
    if (leader == null) {
      untimed.add(trial);
    } else if (leader.latency() == null) {
      followers.computeIfAbsent(leader, unused -> new ArrayList<>()).add(trial);
    } else {
      trial.shareTimingsOf(leader);
      if (leader.failedOn(Part.SEARCH)) {
        reject(trial, requireNonNull(leader.evaluation(Part.SEARCH)));
      }
      if (trial.length() < leader.length()
          && !repeatsValidBaseline(trial)
          && contenders.contains(leader)) {
        succeed(leader, trial);
      }
      settle(trial);
    }
  }

  /** Of the routes that give one engine, the shortest is the one that can win. */
  private void succeed(Trial leader, Trial shorter) {
    leaders.put(identity(shorter), shorter);
    contenders.drop(leader);
    shorter.follow(null);
    leader.follow(shorter);
  }

  /** An engine that may win never follows one that may not, whose file will be removed. */
  private static String identity(Trial trial) {
    return requireNonNull(trial.verdict()).judgement().eligible()
        + trial.engine().fingerprint()
        + trial.candidate().profiles();
  }

  private void settle(Trial trial) {
    settled.add(trial);
    if (!trial.valid() || trial.sameEngineAs() != null || repeatsValidBaseline(trial)) {
      contenders.drop(trial);
    } else {
      contenders.add(trial);
    }
  }

  /** A later phase may list the default route again; it must not beat itself. */
  private boolean repeatsValidBaseline(Trial trial) {
    Trial baseline = baseline();
    return baseline != null
        && baseline.valid()
        && !trial.baseline()
        && !trial.reprofiled()
        && trial.candidate().changes().isEmpty();
  }
}
