package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.job.Rules;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.pool.PoolEvent.Heartbeat;
import dev.routetuner.core.pool.PoolEvent.PoolOffer;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.MetricChoice;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.Results;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.SampleVerdict;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.expander.admission.Resolution;
import dev.routetuner.testing.TestJobs;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The real driver on an imaginary GPU, in imaginary time. Workers take work in order; a timing
 * waits for evaluations and pauses builds; a build is slow until one of its kind has filled the
 * timing cache; and an engine's time differs between builds as well as between loads.
 */
final class TimedJob implements Outbox {
  static final Pool GPU = Pool.of(PoolChoice.TENSORRT, "Test GPU", Map.of());
  static final String QUICK = "-builder:opt_level=1";
  private static final long TICK_MS = 500;

  /**
   * What a route's engine is like, apart from the cost of a quick build. Equal times are one
   * engine.
   */
  Function<Route, Double> ms = route -> 1.0;

  BiPredicate<Route, Part> fails = (route, part) -> false;

  /** The loss of a route that passes. */
  Function<Route, Double> loss = route -> 0.0;

  /** Its score where the limit is not shown. The model's is 0.9, and the limit 0.89. */
  Function<Route, Double> score = route -> 0.9;

  /** Such an engine gives NaN, and so is not timed. */
  Predicate<Route> overflows = route -> false;

  Predicate<Route> hangs = route -> false;
  Predicate<Route> crashes = route -> false;
  Map<String, Double> timeShares = Map.of();

  /** The precision classes and options that bear on the model, as admission gives them. */
  Map<String, String> nodes =
      Map.of("matmul", "0-143", "pointwise", "144-199", "attention", "none");

  /** What a job that says how it is served runs on. */
  ServedModel served;

  double noise = 0.01;
  double coldSeconds = 150;
  double quickSeconds = 13;
  double cachedSeconds = 9;
  double quickSlowdown = 1.05;

  /** When the calibration and the larger references are ready, which take no worker. */
  double cpuSeconds = 6;

  /** When the screen's references are ready, without which no build is judged. */
  double screenSeconds;

  /** Whether the search part's verdicts show the limit. */
  boolean shown = true;

  /** Another job has the device between these times. */
  long busyFrom;

  long busyUntil;

  final List<JobEvent> log = new ArrayList<>();
  final List<WorkItem> emitted = new ArrayList<>();
  final JobState state = new JobState(Simulation.JOB);
  long now;

  /** The most builds that were under way at once. */
  int mostBuilds;

  private final Pool pool;
  private final int workers;
  private final Random random;
  private final Membership members = new Membership();
  private final Deque<WorkItem> queue = new ArrayDeque<>();
  private final Map<WorkItem, Double> secondsLeft = new LinkedHashMap<>();
  private final Map<String, Double> secondsTaken = new HashMap<>();
  private final Set<String> warm = new HashSet<>();
  private final Map<String, Double> engineMs = new HashMap<>();
  private Jobs jobs;
  private int read;

  TimedJob(long seed, int workers, JobSpec spec) {
    this(seed, workers, spec, GPU);
  }

  TimedJob(long seed, int workers, JobSpec spec, Pool pool) {
    this(seed, workers, spec, pool, KnobCatalog.builderSettings());
  }

  /** Without an optimisation level among {@code settings}, there are no quick builds. */
  TimedJob(long seed, int workers, JobSpec spec, Pool pool, List<Knob> settings) {
    this.pool = pool;
    this.workers = workers;
    random = new Random(seed * 7919 + 1);
    List<Knob> knobs =
        Stream.of(KnobCatalog.tensorrt10(), settings, PrecisionKnobs.tensorrt())
            .flatMap(List::stream)
            .toList();
    members.update(pool.id(), new PoolEvent(new PoolOffer(pool, "1", knobs, List.of())), 0);
    append(
        new Fact.Requested(spec.with(new PoolChoice(pool.backend(), null, null), spec.accuracy())));
    replaceExpander();
  }

  /** As after a kill. */
  void replaceExpander() {
    read = 0;
    jobs =
        new Jobs(
            members,
            new Admission(this::resolve, Runnable::run),
            this,
            new Simulation.RemovalsOnly(new HashSet<>()),
            true,
            new SimpleMeterRegistry());
  }

  /** Goes on from a job that its deadline ended, under this one's request. */
  void resume(TimedJob earlier) {
    Set<Class<?>> undone =
        Set.of(
            Fact.Requested.class,
            Fact.DeadlineReached.class,
            Fact.FinalPlanned.class,
            Fact.FinalTimed.class,
            Fact.Finished.class);
    earlier.log.stream()
        .map(JobEvent::fact)
        .filter(fact -> !undone.contains(fact.getClass()))
        .forEach(this::append);
    append(new Fact.Resumed());
    engineMs.putAll(earlier.engineMs);
  }

  JobResult run() {
    runUntil(() -> false);
    assertThat(state.stage()).as(state.message()).isEqualTo(JobStatus.Stage.FINISHED);
    return Results.of(state);
  }

  void runUntil(BooleanSupplier enough) {
    for (; !state.stage().ended() && !enough.getAsBoolean(); now += TICK_MS) {
      assertThat(now).as("the job's time").isLessThan(Duration.ofHours(3).toMillis());
      work();
      do {
        for (; read < log.size(); read++) {
          jobs.apply(log.get(read));
        }
        jobs.stepAll(now);
      } while (read < log.size());
    }
  }

  double seconds() {
    return now / 1000.0;
  }

  /** The true time of the engine that the job would give now; infinite without one. */
  double bestMs() {
    Trial best = Decision.of(state).winner();
    return best == null ? Double.POSITIVE_INFINITY : engineMs.get(best.engine().fingerprint());
  }

  @Override
  public void log(JobEvent event) {
    append(event.fact());
  }

  @Override
  public void emit(String poolId, WorkItem work) {
    emitted.add(work);
    queue.add(work);
  }

  private void append(Fact fact) {
    log.add(new JobEvent(Simulation.JOB, now, fact));
    state.apply(log.get(log.size() - 1));
  }

  private Resolution resolve(JobSpec spec) {
    Workload workload =
        TestJobs.workload(Rules.LATEST.implicitLimit().impose(spec)).withPairs(List.of());
    if (served != null) {
      workload = served.complete(workload);
    }
    return new Resolution(
        spec.dataSet() == null ? workload : workload.withData(TestJobs.PARTS),
        List.of(),
        null,
        "",
        List.of(),
        spec.searchesPrecision() ? nodes : Map.of());
  }

  private void work() {
    queue.removeIf(this::isStopped);
    secondsLeft.keySet().removeIf(this::isStopped);
    for (WorkItem work : List.copyOf(queue)) {
      if (awaitsCpu(work)
          || (secondsLeft.size() >= workers && !(work.task() instanceof Task.ComputeReferences))) {
        continue;
      }
      queue.remove(work);
      secondsTaken.put(work.workId(), seconds(work.task()));
      secondsLeft.put(work, secondsTaken.get(work.workId()));
    }
    List<WorkItem> held = List.copyOf(secondsLeft.keySet());
    mostBuilds =
        Math.max(
            mostBuilds,
            (int) held.stream().filter(work -> work.task() instanceof Task.Build).count());
    boolean blocked = now >= busyFrom && now < busyUntil;
    for (WorkItem work : blocked ? List.<WorkItem>of() : advancing(held)) {
      if (secondsLeft.merge(work, -TICK_MS / 1000.0, Double::sum) <= 0
          && seconds() >= screenSeconds) {
        secondsLeft.remove(work);
        append(answer(work));
      }
    }
    List<String> keys =
        Stream.concat(secondsLeft.keySet().stream(), queue.stream().filter(this::awaitsCpu))
            .map(WorkItem::key)
            .toList();
    members.update(
        "builder",
        new PoolEvent(
            new Heartbeat(
                "builder",
                pool.id(),
                workers,
                keys,
                List.of(),
                blocked ? keys : List.of(),
                building())),
        now);
    members.update(
        "validator",
        new PoolEvent(
            new Heartbeat(
                "validator", null, 1, List.of(), List.of(MetricChoice.installedName("accuracy")))),
        now);
  }

  private Map<String, Double> building() {
    Map<String, Double> seconds = new HashMap<>();
    secondsLeft.forEach(
        (work, left) -> seconds.put(work.key(), secondsTaken.get(work.workId()) - left));
    return seconds;
  }

  private static List<WorkItem> advancing(List<WorkItem> held) {
    List<WorkItem> timings =
        held.stream()
            .filter(
                work -> work.task() instanceof Task.Measure || work.task() instanceof Task.RunFinal)
            .toList();
    List<WorkItem> evaluations =
        held.stream().filter(work -> work.task() instanceof Task.Evaluate).toList();
    return timings.isEmpty() ? held : evaluations.isEmpty() ? timings.subList(0, 1) : evaluations;
  }

  private boolean awaitsCpu(WorkItem work) {
    return seconds() < cpuSeconds
        && (work.task() instanceof Task.Build build
            ? build.changedKnobs().lossiest().isQuantised()
            : work.task() instanceof Task.ComputeReferences references
                && references.part() != Part.SCREEN);
  }

  private boolean isStopped(WorkItem work) {
    return work.task() instanceof Task.Build
        && (!state.isOpen(work.workId())
            || state.stage() == JobStatus.Stage.FINAL
            || (state.buildsOver()
                && Results.status(state, null).stopped().contains(work.workId())));
  }

  private static String cache(Route route) {
    return route.lowered() + " " + route.toString().contains(QUICK);
  }

  private double seconds(Task task) {
    if (task instanceof Task.Build build) {
      Route route = build.changedKnobs();
      double cold =
          build.changes().contains(QUICK)
              ? quickSeconds
              : route.lowered().isEmpty() ? coldSeconds / 5 : coldSeconds;
      return hangs.test(route)
          ? 3600
          : (warm.contains(cache(route)) ? Math.min(cold, cachedSeconds) : cold)
              * (0.9 + 0.2 * random.nextDouble());
    }
    if (task instanceof Task.Measure measure) {
      return 0.4 * (measure.entrants().size() + 1);
    }
    if (task instanceof Task.RunFinal last) {
      return Math.max(4, Math.min(15, requireNonNullElse(last.seconds(), 15.0)));
    }
    return task instanceof Task.Evaluate run && run.part() == Part.SEARCH ? 3 : 1;
  }

  private Fact answer(WorkItem work) {
    String id = work.workId();
    if (work.task() instanceof Task.Build build) {
      Route route = build.changedKnobs();
      List<Profile> profiles = work.workload().profiles();
      if (crashes.test(route)) {
        return new Fact.Judged(id, TestJobs.CRASH, null);
      }
      warm.add(cache(route));
      String engine = cache(route) + route.precision() + ms.apply(route);
      engineMs.computeIfAbsent(
          engine,
          unused ->
              ms.apply(route)
                  * (build.changes().contains(QUICK) ? quickSlowdown : 1)
                  * (1 + 0.002 * random.nextGaussian()));
      Engine built = TestJobs.built(engine).engine();
      return new Fact.Judged(
          id,
          new Built(served == null ? built : served.engine(built), List.of(), secondsTaken.get(id)),
          served != null && served.miscompiles.test(profiles)
              ? served.wrong
              : verdict(route, Part.SCREEN));
    }
    if (work.task() instanceof Task.Evaluate run) {
      Route route = state.trials().get(run.entrant().candidateId()).changes();
      return new Fact.Judged(
          id,
          new Built(run.entrant().engine(), List.of(), secondsTaken.get(id)),
          verdict(route, run.part()));
    }
    if (work.task() instanceof Task.Measure measure) {
      return new Fact.Measured(
          id,
          measure.entrants().stream()
              .map(
                  each ->
                      new Fact.Measurement(
                          each.candidateId(),
                          time(each, measure.timing()),
                          1,
                          measure.profiled().contains(each.candidateId()) ? timeShares : Map.of(),
                          each.load()))
              .toList());
    }
    if (work.task() instanceof Task.RunFinal last) {
      return new Fact.FinalTimed(
          last.entrants().stream()
              .map(
                  each ->
                      new Fact.FinalistTimes(
                          each.candidateId(),
                          IntStream.range(0, 24)
                              .mapToObj(round -> (Latency) time(each, last.timing()))
                              .toList(),
                          null))
              .toList(),
          List.of());
    }
    return new Fact.Referenced(
        List.of(), null, ((Task.ComputeReferences) work.task()).part(), TestJobs.FILE);
  }

  private Verdict verdict(Route route, Part part) {
    if (overflows.test(route)) {
      return new Verdict(Verdict.Judgement.INACCURATE, "NaN", Map.of(), List.of(), null);
    }
    Verdict verdict = TestJobs.verdictOn(part, fails.test(route, part) ? 0.5 : loss.apply(route));
    return shown || !verdict.judgement().eligible()
        ? verdict
        : new Verdict(
            verdict.judgement(),
            "",
            verdict.losses(),
            List.of(),
            new SampleVerdict(
                part,
                20,
                20,
                0,
                0.15,
                List.of(
                    new SampleVerdict.Score(
                        "accuracy", 0.9, score.apply(route), 0.89, true, null, null, false)),
                false));
  }

  private TimingOutcome time(Task.EngineRef engine, Timing timing) {
    return served == null
        ? TestJobs.latency(load(engine))
        : served.time(
            load(engine),
            state.workloadOf(state.trials().get(engine.candidateId())).profiles(),
            engine.load(),
            timing);
  }

  private double load(Task.EngineRef engine) {
    return engineMs.get(engine.engine().fingerprint()) * Math.exp(noise * random.nextGaussian());
  }
}
