package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.pool.PoolEvent.PoolOffer;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.expander.search.Action;
import dev.routetuner.expander.search.Strategy;
import dev.routetuner.expander.search.Unjudged;
import dev.routetuner.expander.serving.RouteTrials;
import dev.routetuner.expander.serving.ServingSearch;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides one job's next step from its state and the clock. A decision is logged and has no effect
 * until it is read back, so a driver can be replaced at any moment by one that folds the same log.
 */
public final class JobDriver {
  /** How long a service may be missing before the job says that it waits. */
  private static final long GRACE_MS = 2_000;

  /** How long a decision may take to come back before it is made again. */
  private static final long ECHO_MS = 30_000;

  /** How long a valid engine may wait for its batch, which idles the workers while they drain. */
  private static final long BATCH_MS = 60_000;

  /** The same for a search whose next routes depend on that timing. */
  private static final long STREAMING_BATCH_MS = 2_000;

  private static final int LARGEST_BATCH = 16;

  private static final Set<Class<? extends Fact>> OWN_FACTS =
      Set.of(
          Fact.Accepted.class,
          Fact.Waiting.class,
          Fact.Planned.class,
          Fact.MeasurePlanned.class,
          Fact.FinalPlanned.class,
          Fact.Abandoned.class,
          Fact.DeadlineReached.class);

  private final JobState state;
  private final Membership members;
  private final Admission admission;
  private final Outbox outbox;
  private final Dispatcher dispatcher;
  private @Nullable CompletableFuture<Fact> examination;
  private @Nullable Strategy strategy;

  /** The free slots at which the strategy had nothing to log; -1 after any event. */
  private int quietAtFreeSlots = -1;

  private int echoesDue;
  private long decidedAt;
  private long servedAt;
  private long batchOpenedAt;

  /** Takes over a job in whatever state it is. */
  public JobDriver(
      JobState state, Membership members, Admission admission, Outbox outbox, long now) {
    this.state = state;
    this.members = members;
    this.admission = admission;
    this.outbox = outbox;
    this.dispatcher = new Dispatcher(state, members, outbox, !state.queuesEmpty());
    this.servedAt = now;
    this.batchOpenedAt = now;
  }

  /** Notes that an event of this job was read from the log. */
  public void saw(JobEvent event) {
    quietAtFreeSlots = -1;
    if (echoesDue > 0 && OWN_FACTS.contains(event.fact().getClass())) {
      echoesDue--;
    }
  }

  /** How many pieces of this job's work are queued or in hand. */
  public int outstanding() {
    return dispatcher.outstanding();
  }

  /** Does what is due. Call it after events, and several times a second. */
  public void step(long now) {
    JobSpec spec = state.spec();
    if (spec == null || state.stage().ended() || (echoesDue > 0 && now - decidedAt < ECHO_MS)) {
      return;
    }
    Fact.Accepted accepted = state.accepted();
    List<Fact> facts = accepted == null ? admit(spec, now) : advance(accepted.pool(), now);
    echoesDue = facts.size();
    decidedAt = now;
    facts.forEach(fact -> outbox.log(new JobEvent(state.jobId(), now, fact)));
  }

  private List<Fact> admit(JobSpec spec, long now) {
    if (examination == null) {
      PoolOffer offer;
      try {
        offer = Admission.choosePool(spec, members);
      } catch (BadRequestException e) {
        return List.of(new Fact.Rejected(Errors.describe(e)));
      }
      if (offer == null) {
        boolean lacksBuilder = members.slots(null) > 0 || members.livePools().isEmpty();
        return waitFor(lacksBuilder ? Admission.wanted(spec.pool()) : "a validator", now);
      }
      examination = admission.examine(spec, offer);
    }
    return examination.isDone() ? List.of(examination.join()) : List.of();
  }

  private List<Fact> advance(Pool pool, long now) {
    Fact ending = ending();
    if (ending != null) {
      return List.of(ending);
    }
    dispatcher.fill(now);
    List<Fact> facts = plan(pool, now);
    if (facts.isEmpty()) {
      facts = dispatcher.chase(now);
    }
    if (facts.isEmpty() && !dispatcher.evaluating() && state.trials().openBatches().isEmpty()) {
      facts = SlowBuilds.giveUp(state, members);
    }
    return facts.isEmpty() ? waitFor(missingService(pool), now) : facts;
  }

  private @Nullable Fact ending() {
    Failure noReferences = state.referenceFailure();
    if (noReferences != null) {
      return MissingReferences.rejection(
          requireNonNull(state.spec()), state.workload(), noReferences);
    }
    boolean over =
        state.machineFailure() != null
            || (state.finalists() != null && state.dueForFinalists().isEmpty());
    return over ? new Fact.Finished(state.machineFailure()) : null;
  }

  private List<Fact> plan(Pool pool, long now) {
    Trials trials = state.trials();
    boolean starting = trials.phasesPlanned() == 0 || trials.planIsTorn();
    // A search that streams starts its first builds while their references are made.
    if (state.finalists() != null
        || (!state.referencesLackingForBuilds().isEmpty() && !(starting && state.streams()))) {
      return List.of();
    }
    if (starting) {
      return consult(pool, now);
    }
    // A search that has no more to do than judge its finalists has not run out of time.
    if (routeTrials(state).anyRunning()
        && !state.deadlineReached()
        && Schedule.secondsLeft(state, now) <= 0) {
      return List.of(new Fact.DeadlineReached());
    }
    if (batchIsDue(pool, now)) {
      return List.of(batch(trials.untimed().stream(), now));
    }
    if (trials.untimed().isEmpty() && trials.anyRunning()) {
      batchOpenedAt = now;
    }
    if (!state.deadlineReached()) {
      return consult(pool, now);
    }
    boolean drained =
        state.buildsOver()
            && trials.untimed().isEmpty()
            && trials.openBatches().isEmpty()
            && !reprofiling();
    return drained && !dispatcher.evaluating() ? endSearch(now) : List.of();
  }

  /** Asks the strategy, unless it has answered for this very state, and does what it says. */
  private List<Fact> consult(Pool pool, long now) {
    Trials trials = state.trials();
    int slots = members.slots(pool.id());
    int freeSlots =
        Math.max(
            0, slots - (state.streams() ? dispatcher.workersInUse() : dispatcher.outstanding()));
    if (freeSlots == quietAtFreeSlots) {
      return List.of();
    }
    List<Action> actions = strategy().next(routeTrials(state), freeSlots);
    List<Fact> facts;
    if (actions.isEmpty()) {
      facts = trials.anyRunning() ? List.of() : endSearch(now);
    } else if (actions.get(0) instanceof Action.Build && !state.streams()) {
      facts = Planner.phase(state, strategy(), actions, Schedule.room(state, slots, now));
    } else {
      facts = carryOut(actions, now);
    }
    quietAtFreeSlots = facts.isEmpty() ? freeSlots : -1;
    return facts;
  }

  private List<Fact> carryOut(List<Action> actions, long now) {
    dispatcher.evaluate(
        only(Action.Evaluate.class, actions).map(Action.Evaluate::trial).toList(), now);
    List<Fact> facts = new ArrayList<>();
    only(Action.Stop.class, actions)
        .forEach(
            stop ->
                facts.add(new Fact.Abandoned(stop.trial().id(), "it could no longer win", true)));
    List<Trial> again = only(Action.Retime.class, actions).map(Action.Retime::trial).toList();
    if (!again.isEmpty() && state.trials().openBatches().isEmpty()) {
      facts.add(batch(Stream.concat(again.stream(), state.trials().untimed().stream()), now));
    }
    List<Action> builds = actions.stream().filter(Action.Build.class::isInstance).toList();
    if (!builds.isEmpty()) {
      facts.addAll(Planner.phase(state, strategy(), builds, builds.size()));
    }
    return facts;
  }

  private static <T extends Action> Stream<T> only(Class<T> kind, List<Action> actions) {
    return actions.stream().filter(kind::isInstance).map(kind::cast);
  }

  private Strategy strategy() {
    if (strategy == null) {
      strategy = Strategy.of(requireNonNull(state.spec()), requireNonNull(state.accepted()));
    }
    return strategy;
  }

  private boolean batchIsDue(Pool pool, long now) {
    Trials trials = state.trials();
    int slots = members.slots(pool.id());
    boolean due =
        trials.untimed().size() >= Math.min(2 * slots - 1, LARGEST_BATCH)
            || !requireNonNull(trials.first()).settled()
            || trials.unbuilt().isEmpty()
            || state.buildsOver()
            || now - batchOpenedAt > (state.streams() ? STREAMING_BATCH_MS : BATCH_MS);
    return due
        && !trials.untimed().isEmpty()
        && trials.openBatches().size() <= slots / LARGEST_BATCH + (state.streams() ? 0 : 1);
  }

  private Fact batch(Stream<Trial> engines, long now) {
    batchOpenedAt = now;
    return new Fact.MeasurePlanned(
        Planner.nextBatch(state),
        engines.limit(LARGEST_BATCH).map(Trial::id).toList(),
        List.of(),
        false);
  }

  /**
   * With a data set, each finalist must first pass the search part, or give its place to another.
   */
  private List<Fact> endSearch(long now) {
    List<Trial> picked = strategy().finalists(routeTrials(state));
    if (awaitsSearchPart(picked, now)) {
      return List.of();
    }
    ServingSearch.Step step =
        ServingSearch.next(
            requireNonNull(state.spec()),
            requireNonNull(state.accepted()).pool(),
            state.workload(),
            state.trials(),
            picked,
            Schedule.allowsProfiles(state, now));
    if (!step.builds().isEmpty()) {
      return List.of(Planner.profiles(state, step.builds()));
    }
    if (!step.timings().isEmpty()) {
      return List.of(Planner.loads(state, step.timings()));
    }
    if (awaitsSearchPart(step.finalists(), now)) {
      return List.of();
    }
    return List.of(
        step.finalists().isEmpty()
            ? new Fact.Finished(null)
            : new Fact.FinalPlanned(
                step.finalists().stream().map(Trial::id).toList(), step.loads()));
  }

  private boolean awaitsSearchPart(List<Trial> finalists, long now) {
    if (state.workload().data() != null) {
      dispatcher.evaluate(Unjudged.among(state.trials(), finalists), now);
    }
    return dispatcher.evaluating();
  }

  /** The trials that the strategy sees. */
  static Trials routeTrials(JobState state) {
    return state.workload().serving() == null ? state.trials() : new RouteTrials(state.trials());
  }

  private boolean reprofiling() {
    return state.mayReprofile() && state.trials().unbuilt().stream().anyMatch(Trial::reprofiled);
  }

  private @Nullable String missingService(Pool pool) {
    if (members.slots(pool.id()) == 0) {
      return "a builder on " + pool.describe();
    }
    boolean needsVerdicts =
        state.workload().data() == null
            ? !state.buildsOver() || reprofiling()
            : !state.isOpen(WorkItem.FINAL);
    if (needsVerdicts && members.slots(null) == 0) {
      return "a validator";
    }
    String metric = needsVerdicts ? members.missingMetric(state.workload().accuracy()) : null;
    if (metric != null) {
      return "every validator to have the metric '" + metric + "'";
    }
    boolean clockRuns =
        requireNonNull(state.spec()).search().timeOutSeconds() != null && !state.buildsOver();
    return clockRuns && dispatcher.heldUpByOthers() ? JobState.BUSY_DEVICE : null;
  }

  private List<Fact> waitFor(@Nullable String missing, long now) {
    if (missing == null) {
      servedAt = now;
    } else if (now - servedAt < GRACE_MS) {
      return List.of();
    }
    String reason = missing == null ? null : "waiting for " + missing;
    return Objects.equals(reason, state.waiting()) ? List.of() : List.of(new Fact.Waiting(reason));
  }
}
