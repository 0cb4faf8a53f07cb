package dev.routetuner.core.job;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.FoldStage.Ended;
import dev.routetuner.core.job.JobStatus.Stage;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Contenders;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.Objective;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.TrialFold;
import dev.routetuner.core.trial.Trials;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The fold of one job's log. It depends on the events and their order and on nothing else, so the
 * expander, the selector, a resumed job and a replay all agree. {@link FoldStage} lists the stages.
 */
public final class JobState {
  private static final Trials NO_TRIALS =
      new TrialFold(false, Objective.LATENCY, new Contenders.Limits(0, 1, false, false));

  /** What a job waits for while its clock stands still. */
  public static final String BUSY_DEVICE = "the device, which another job is using";

  private final String jobId;
  private FoldStage current = new FoldStage.Pending(null);
  private @Nullable Long startedAt;
  private long lastEventAt;
  private boolean queuesEmpty = true;
  private @Nullable String waiting;
  private @Nullable String machineFailure;

  public JobState(String jobId) {
    this.jobId = jobId;
  }

  /** The state after {@code events}. */
  public static JobState fold(String jobId, List<JobEvent> events) {
    JobState state = new JobState(jobId);
    events.forEach(state::apply);
    return state;
  }

  /**
   * Takes the next event, and says whether it counted: a repeated or late one changes nothing.
   *
   * @throws BadRequestException if a later release accepted the job under rules unknown here
   */
  public boolean apply(JobEvent event) {
    Fact fact = event.fact();
    boolean paused = clockStands();
    FoldStage next = current instanceof Ended ? null : after(fact);
    if (next == null) {
      return false;
    }
    current = next;
    if (paused && startedAt != null) {
      startedAt += event.at() - lastEventAt;
    }
    lastEventAt = event.at();
    queuesEmpty = accepted() == null || fact instanceof Fact.Resumed;
    if (fact instanceof Fact.Accepted) {
      startedAt = event.at();
      waiting = null;
    } else if (startedAt == null
        && (fact instanceof Fact.Judged || fact instanceof Fact.Measured)) {
      startedAt = event.at();
    }
    return true;
  }

  /** Takes the facts that mean the same in every stage, and hands on the others. */
  private @Nullable FoldStage after(Fact fact) {
    if (fact instanceof Fact.Rejected rejected) {
      return accepted() == null || referenceFailure() != null
          ? new Ended(current, Stage.REJECTED, rejected.reason())
          : null;
    }
    if (spec() == null) {
      return current.after(fact);
    }
    if (fact instanceof Fact.Cancelled cancelled) {
      return new Ended(
          current, Stage.CANCELLED, cancelled.reason().isEmpty() ? null : cancelled.reason());
    }
    if (fact instanceof Fact.Finished finished) {
      return new Ended(
          current, finished.failure() == null ? Stage.FINISHED : Stage.FAILED, finished.failure());
    }
    if (fact instanceof Fact.Waiting wait) {
      waiting = wait.reason();
      return current;
    }
    if (fact instanceof Fact.Resumed) {
      startedAt = null;
      machineFailure = null;
      return current;
    }
    Optional<MachineFault> fault = MachineFault.in(fact).filter(each -> isOpen(each.workId()));
    if (fault.isPresent()) {
      machineFailure = fault.get().message();
      return current;
    }
    return current.after(fact);
  }

  public String jobId() {
    return jobId;
  }

  /** The request; null until it is logged, and for one that could not be read. */
  public @Nullable JobSpec spec() {
    return current.spec();
  }

  public Fact.@Nullable Accepted accepted() {
    return search().map(search -> search.accepted).orElse(null);
  }

  /** The rules that the log names; the latest until the job is accepted. */
  public Rules rules() {
    return search().map(search -> search.rules).orElse(Rules.LATEST);
  }

  /** Whether the job's search {@linkplain Rules#streams streams}. It must have a request. */
  public boolean streams() {
    return rules().streams(requireNonNull(spec()));
  }

  /** What an accepted job ranks its engines by. */
  public Objective objective() {
    return search().orElseThrow().objective;
  }

  /** The workload of an accepted job, with the references computed so far. */
  public Workload workload() {
    return search().orElseThrow().workload;
  }

  /** The workload with which {@code trial} is built, which may have profiles of its own. */
  public Workload workloadOf(Trial trial) {
    return search().orElseThrow().workloadOf(trial);
  }

  /** The load under which {@code trial} is to be served; null for one stream. */
  public @Nullable Load loadOf(Trial trial) {
    Confirming confirming = current.confirming();
    if (confirming != null && confirming.loads.containsKey(trial.id())) {
      return confirming.loads.get(trial.id());
    }
    Serving serving = requireNonNull(spec()).serving();
    Double bound = latencyBoundMs();
    Load confirmed = bound == null ? null : trial.loads().confirmed(bound);
    return confirmed != null || serving == null ? confirmed : serving.searchLoad();
  }

  /** The request's bound on the p99 under load; null without one. */
  public @Nullable Double latencyBoundMs() {
    JobSpec spec = spec();
    Serving serving = spec == null ? null : spec.serving();
    return serving == null ? null : serving.maxComputeLatencyMs();
  }

  /** The implicit limits that the default route has set, and no other route has taken back. */
  public Map<String, Double> outputLimits() {
    return search().map(search -> search.outputLimits.byOutput()).orElse(Map.of());
  }

  public Trials trials() {
    return search().<Trials>map(search -> search.trials).orElse(NO_TRIALS);
  }

  /** The work ids of the references that are still to come. */
  public Set<String> openReferences() {
    return search().map(search -> search.references.open()).orElse(Set.of());
  }

  /** The work ids of the pairs' and the screen's references, until those have been computed. */
  public Set<String> referencesLackingForBuilds() {
    return search().map(search -> search.references.lackingForBuilds()).orElse(Set.of());
  }

  /**
   * Whether it has a plan that can be judged. Until then it may be rejected, and leaves no files.
   */
  public boolean hasBegun() {
    return trials().first() != null && referencesLackingForBuilds().isEmpty();
  }

  public @Nullable Failure referenceFailure() {
    return search().map(search -> search.references.failure()).orElse(null);
  }

  /** The number of phases whose plan is complete. */
  public int phasesPlanned() {
    return trials().phasesPlanned();
  }

  /** About how many routes the search expects to plan beyond those that it has. */
  public int routesAhead() {
    return buildsOver() ? 0 : search().map(search -> search.routesAhead).orElse(0);
  }

  /** How many phases left out routes to fit the time limit, which no later phase has planned. */
  public int phasesCut() {
    return search().map(search -> search.phasesCut).orElse(0);
  }

  /**
   * The time spent since the job was accepted, less that spent waiting for another job's device. A
   * resumed job's clock starts at its first outcome, or starting the services could use up a short
   * time-out every time.
   */
  public long elapsedMs(long now) {
    return startedAt == null ? 0 : (clockStands() ? lastEventAt : now) - startedAt;
  }

  private boolean clockStands() {
    return waiting != null && waiting.endsWith(BUSY_DEVICE);
  }

  public boolean deadlineReached() {
    return search().filter(search -> search.deadlineReached).isPresent();
  }

  /** Whether no work of this job can be in a queue. */
  public boolean queuesEmpty() {
    return queuesEmpty;
  }

  public @Nullable String waiting() {
    return waiting;
  }

  public @Nullable String machineFailure() {
    return machineFailure;
  }

  /** Null until the final is planned. */
  public @Nullable List<Trial> finalists() {
    Confirming confirming = current.confirming();
    return confirming == null ? null : confirming.finalists;
  }

  /** The finalists that the held-out samples passed; without a data set, all. */
  public List<Trial> survivors() {
    Confirming confirming = current.confirming();
    return confirming == null ? List.of() : confirming.survivors();
  }

  /**
   * The ids of the work on the finalists that can be done now: their held-out runs, then the final.
   */
  public List<String> dueForFinalists() {
    Confirming confirming = current.confirming();
    return confirming == null ? List.of() : confirming.due();
  }

  public Fact.@Nullable FinalTimed finalTimes() {
    Confirming confirming = current.confirming();
    return confirming == null ? null : confirming.times;
  }

  /** Whether this work still lacks its outcome. */
  public boolean isOpen(String workId) {
    return current.isOpen(workId);
  }

  /** Whether no more routes are wanted. A deadline does not stop the first candidate. */
  public boolean buildsOver() {
    Trial first = trials().first();
    return finalists() != null || (deadlineReached() && first != null && first.settled());
  }

  /** Whether the best route may yet be built with other profiles, as it may after the deadline. */
  public boolean mayReprofile() {
    return finalists() == null
        && search()
            .map(search -> search.workload.serving())
            .filter(ServingPlan::searchesProfiles)
            .isPresent();
  }

  /** Whether the job ended with work undone that resuming it would do. */
  public boolean cutShort() {
    return stage() == Stage.FAILED || (stage() == Stage.FINISHED && deadlineReached());
  }

  public Stage stage() {
    if (current instanceof Ended ended) {
      return ended.how();
    }
    if (buildsOver() && !mayReprofile()) {
      return Stage.FINAL;
    }
    return accepted() == null || waiting != null ? Stage.WAITING : Stage.SEARCHING;
  }

  /** What the job waits for, or why it ended as it did. */
  public @Nullable String message() {
    return current instanceof Ended ended ? ended.message() : waiting;
  }

  private Optional<Searching> search() {
    return Optional.ofNullable(current.search());
  }
}
