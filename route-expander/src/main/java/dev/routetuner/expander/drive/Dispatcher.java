package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.work.EvaluationId;
import dev.routetuner.core.work.WorkItem;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Keeps a bounded window of one job's open work in its pool's queue, so that jobs take turns, and
 * emits again what went missing.
 */
final class Dispatcher {
  private static final int ATTEMPTS = 3;

  /**
   * Work is lost if nobody has taken it this long although it cannot be waiting its turn: its whole
   * pool stood idle, or a later build has passed through both queues, which keep their order.
   */
  private static final long IDLE_MS = 20_000;

  /** Failing those signs, work that nobody holds is emitted again after this long. */
  private static final long BUSY_MS = 3_600_000;

  private static final class Ticket {
    /** The earliest that the work can have joined the queue. */
    final long emittedAt;

    int attempts = 1;
    long explainedAt;
    long heldAt;

    Ticket(long emittedAt, long now) {
      this.emittedAt = emittedAt;
      explainedAt = now;
      heldAt = now;
    }
  }

  private final JobState state;
  private final Membership members;
  private final Outbox outbox;
  private final Map<String, Ticket> outstanding = new LinkedHashMap<>();

  /** The work ids of the runs on the search part that are under way. */
  private List<String> evaluations = List.of();

  /** Whether an earlier expander may have emitted the first window already. */
  private boolean inherited;

  Dispatcher(JobState state, Membership members, Outbox outbox, boolean inherited) {
    this.state = state;
    this.members = members;
    this.outbox = outbox;
    this.inherited = inherited;
  }

  int outstanding() {
    return outstanding.size();
  }

  /**
   * Has these engines judged on the search part. The log has no plan of it, so a new driver asks
   * anew.
   */
  void evaluate(List<Trial> trials, long now) {
    // Half of the workers stay for builds, and an engine that is overtaken meanwhile is spared.
    Stream<String> running = evaluations.stream().filter(state::isOpen);
    evaluations =
        Stream.concat(running, trials.stream().map(trial -> Part.SEARCH.workId(trial.id())))
            .distinct()
            .limit(Math.max(1, members.slots(poolId()) / (state.trials().anyRunning() ? 2 : 1)))
            .toList();
    if (!trials.isEmpty()) {
      fill(now);
    }
  }

  boolean evaluating() {
    return evaluations.stream().anyMatch(state::isOpen);
  }

  /** Whether none of the job's work advances, because other jobs have the workers or the device. */
  boolean heldUpByOthers() {
    List<String> held =
        outstanding.keySet().stream()
            .map(workId -> WorkItem.key(state.jobId(), workId))
            .filter(members::isHeld)
            .toList();
    return held.isEmpty()
        ? !outstanding.isEmpty() && members.isFullOfOthers(poolId(), state.jobId())
        : held.stream().allMatch(members::isBlocked);
  }

  /** How many workers the job's work takes. References and a wait for the calibration take none. */
  int workersInUse() {
    boolean calibrated =
        state.trials().all().stream()
            .anyMatch(trial -> trial.built() != null && isQuantised(trial));
    return (int)
        outstanding.keySet().stream()
            .filter(workId -> !WorkItem.isReferences(workId))
            .map(state.trials()::get)
            .filter(build -> build == null || calibrated || !isQuantised(build))
            .count();
  }

  private static boolean isQuantised(Trial trial) {
    return trial.changes().lossiest().isQuantised();
  }

  /** Emits what the window has room for. */
  void fill(long now) {
    outstanding.forEach(
        (workId, ticket) -> {
          Trial trial = state.trials().get(workId);
          if (trial != null && trial.built() != null) {
            members.answered(poolId(), ticket.emittedAt);
          }
        });
    outstanding
        .keySet()
        .removeIf(workId -> !state.isOpen(workId) || (state.buildsOver() && isRouteBuild(workId)));
    // A validator without the metric would fail every engine that it got.
    boolean judgeable = members.missingMetric(state.workload().accuracy()) == null;
    for (String workId : wanted()) {
      if (!judgeable && !inherited && needsVerdict(workId)) {
        continue;
      }
      Ticket ticket = new Ticket(inherited ? Long.MIN_VALUE : now, now);
      if (outstanding.putIfAbsent(workId, ticket) == null && !inherited) {
        emit(workId, now);
      }
    }
    inherited = false;
  }

  /** Emits lost work again, and returns the facts that give up on what was lost too often. */
  List<Fact> chase(long now) {
    boolean hasBuilders = members.slots(poolId()) > 0;
    boolean poolIdle = hasBuilders && members.busy(poolId()) == 0;
    boolean validatorsFree =
        members.slots(null) > members.busy(null)
            && members.missingMetric(state.workload().accuracy()) == null;
    List<Fact> abandoned = new ArrayList<>();
    outstanding.forEach(
        (workId, ticket) -> {
          boolean held = members.isHeld(WorkItem.key(state.jobId(), workId));
          if (held || !hasBuilders) {
            ticket.heldAt = now;
          }
          boolean queued = !poolIdle || (needsVerdict(workId) && !validatorsFree);
          if (held || (queued && !members.hasServedPast(poolId(), ticket.heldAt))) {
            ticket.explainedAt = now;
          }
          boolean lost = now - ticket.explainedAt > IDLE_MS;
          if (lost && ticket.attempts >= ATTEMPTS) {
            abandoned.add(
                new Fact.Abandoned(workId, "no answer came in " + ATTEMPTS + " attempts", false));
          } else if (lost || now - ticket.heldAt > BUSY_MS) {
            ticket.attempts += lost ? 1 : 0;
            ticket.explainedAt = now;
            ticket.heldAt = now;
            emit(workId, now);
          }
        });
    return abandoned;
  }

  /** The larger references follow those that the first builds are judged on. */
  private List<String> wanted() {
    List<String> wanted = new ArrayList<>(state.referencesLackingForBuilds());
    if (!wanted.isEmpty()) {
      wanted.addAll(state.streams() ? buildsAndTimings() : List.of());
      return wanted;
    }
    Stream.concat(evaluations.stream(), state.dueForFinalists().stream())
        .filter(workId -> state.isOpen(workId) && hasReferences(workId))
        .forEach(wanted::add);
    if (state.finalists() == null) {
      wanted.addAll(buildsAndTimings());
    }
    if (state.trials().first() != null) {
      wanted.addAll(state.openReferences());
    }
    return wanted;
  }

  private List<String> buildsAndTimings() {
    Trials trials = state.trials();
    List<String> wanted = new ArrayList<>(trials.openBatches().keySet());
    Trial first = trials.first();
    boolean streams = state.streams();
    if (state.mayReprofile()) {
      trials.unbuilt().stream().filter(Trial::reprofiled).forEach(trial -> wanted.add(trial.id()));
    }
    if (first == null || state.buildsOver()) {
      return wanted;
    }
    // The first build has the device to itself: it fills the timing cache that the others share.
    // A search that streams sees to that itself.
    if (!first.settled() && (!streams || state.deadlineReached())) {
      if (state.isOpen(first.id())) {
        wanted.add(first.id());
      }
      return wanted;
    }
    int window =
        Math.max(2 * Math.max(1, members.slots(poolId())), streams ? trials.unbuilt().size() : 0);
    if (trials.untimed().size() < 2 * window) {
      trials.unbuilt().stream().limit(window).forEach(trial -> wanted.add(trial.id()));
    }
    return wanted;
  }

  private boolean hasReferences(String workId) {
    EvaluationId evaluation = EvaluationId.parse(workId);
    return evaluation == null || !state.isOpen(evaluation.part().referencesId());
  }

  private boolean needsVerdict(String workId) {
    return isBuild(workId) || EvaluationId.parse(workId) != null;
  }

  private boolean isBuild(String workId) {
    return state.trials().get(workId) != null;
  }

  private boolean isRouteBuild(String workId) {
    Trial trial = state.trials().get(workId);
    return trial != null && !trial.reprofiled();
  }

  private void emit(String workId, long now) {
    EvaluationId evaluation = EvaluationId.parse(workId);
    Trial trial = state.trials().get(evaluation == null ? workId : evaluation.candidateId());
    Workload workload = trial == null ? state.workload() : state.workloadOf(trial);
    outbox.emit(
        poolId(),
        new WorkItem(state.jobId(), workId, workload, new TaskWriter(state).of(workId, now)));
  }

  private String poolId() {
    return requireNonNull(state.accepted()).pool().id();
  }
}
