package dev.routetuner.expander.drive;

import static dev.routetuner.testing.TestJobs.CRASH;
import static dev.routetuner.testing.TestJobs.INACCURATE;
import static dev.routetuner.testing.TestJobs.PASSED;
import static dev.routetuner.testing.TestJobs.POOL;
import static dev.routetuner.testing.TestJobs.built;
import static dev.routetuner.testing.TestJobs.latency;
import static dev.routetuner.testing.TestJobs.loads;
import static dev.routetuner.testing.TestJobs.workload;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.Rules;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.pool.PoolEvent.Heartbeat;
import dev.routetuner.core.pool.PoolEvent.PoolOffer;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.MetricChoice;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.expander.admission.Resolution;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.testing.TestJobs;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * One job among imaginary builders and validators, on a seeded network that delays, reorders,
 * repeats and loses messages, and with an expander that dies now and then.
 */
final class Simulation implements Outbox {
  static final String JOB = "job";
  private static final int SLOTS = 2;
  private static final Verdict MISSES_THRESHOLD =
      new Verdict(INACCURATE.judgement(), "", INACCURATE.losses(), List.of());

  final List<JobEvent> log = new ArrayList<>();
  final List<WorkItem> emitted = new ArrayList<>();
  final Set<String> removed = new HashSet<>();

  /** The true time of each engine that was ever built, by digest, and which of them are wrong. */
  final Map<String, Double> trueMs = new HashMap<>();

  final Set<String> wrong = new HashSet<>();

  /** The chance of each kind of fault at each opportunity. */
  double faults;

  Predicate<WorkItem> neverAnswered = work -> false;
  Predicate<String> crashes = changes -> false;
  Function<String, Double> speed;
  boolean buildersAlive = true;

  /** The standard deviation of one timing, and the number of loads in the final. */
  double noise = 0.002;

  int loads = 8;

  boolean pairsHaveReferences;
  Part lacksReferences;

  /** Whether the engine of a route's changes fails on a part of the data set. */
  BiPredicate<String, Part> failsOn = (changes, part) -> false;

  List<String> installed = List.of("top-k", MetricChoice.installedName("accuracy"));

  long now;

  final Map<String, String> changesById = new HashMap<>();
  private final Pool pool;
  private final int rules;
  private final Random random;
  private final Membership members = new Membership();
  private final List<WorkItem> queue = new ArrayList<>();
  private final List<Fact> answers = new ArrayList<>();
  private final Deque<JobEvent> unsent = new ArrayDeque<>();
  private Jobs jobs;
  private int read;

  Simulation(long seed, JobSpec spec) {
    this(seed, spec, POOL);
  }

  Simulation(long seed, JobSpec spec, Pool pool) {
    this(seed, spec, pool, KnobCatalog.onnxRuntime(), Rules.LATEST.version());
  }

  /** A job under the first version of the rules, of which the recorded plans are. */
  Simulation(long seed, JobSpec spec, Pool pool, List<Knob> knobs) {
    this(seed, spec, pool, knobs, 1);
  }

  Simulation(long seed, JobSpec spec, Pool pool, List<Knob> knobs, int rules) {
    this.rules = rules;
    this.pool = pool;
    random = new Random(seed);
    speed = changes -> 1 + new Random(seed * 31 + changes.hashCode()).nextInt(4) * 0.1;
    members.update(pool.id(), new PoolEvent(new PoolOffer(pool, "1", knobs, List.of())), 0);
    append(new Fact.Requested(spec));
    jobs = newExpander();
  }

  JobState state() {
    return JobState.fold(JOB, log);
  }

  void append(Fact fact) {
    log.add(new JobEvent(JOB, now, fact));
  }

  /** Runs until the job ends or the time is up. */
  Simulation run(Duration limit) {
    for (long end = now + limit.toMillis(); now < end; now += 500) {
      if (happens(faults / 4)) {
        unsent.clear();
        jobs = newExpander();
      }
      heartbeats();
      for (int sent = random.nextInt(4); sent > 0 && !unsent.isEmpty(); sent--) {
        log.add(unsent.remove());
      }
      work();
      for (; read < log.size(); read++) {
        jobs.apply(log.get(read));
      }
      if (jobs.runningCount() == 0) {
        break;
      }
      jobs.stepAll(now);
    }
    return this;
  }

  @Override
  public void log(JobEvent event) {
    unsent.add(
        event.fact() instanceof Fact.Accepted was
            ? new JobEvent(
                JOB,
                event.at(),
                new Fact.Accepted(
                    was.workload(),
                    was.pool(),
                    was.tunerVersion(),
                    was.defaultRoute(),
                    was.axes(),
                    was.oracle(),
                    was.timedInput(),
                    was.warnings(),
                    was.precisionNodes(),
                    rules,
                    was.startRoutes()))
            : event);
  }

  @Override
  public void emit(String poolId, WorkItem work) {
    emitted.add(work);
    if (!happens(faults) && !neverAnswered.test(work)) {
      queue.add(work);
    }
  }

  private Jobs newExpander() {
    read = 0;
    Admission admission = new Admission(Simulation::resolve, Runnable::run);
    return new Jobs(
        members, admission, this, new RemovalsOnly(removed), true, new SimpleMeterRegistry());
  }

  private static Resolution resolve(JobSpec spec) {
    Workload workload = workload(Rules.LATEST.implicitLimit().impose(spec));
    return new Resolution(
        spec.dataSet() == null ? workload : workload.withPairs(List.of()).withData(TestJobs.PARTS),
        List.of(),
        null,
        "pair 0",
        List.of(),
        spec.searchesPrecision() ? Map.of("matmul", "0-15") : Map.of());
  }

  private void heartbeats() {
    if (buildersAlive) {
      List<String> held = queue.stream().limit(SLOTS).map(WorkItem::key).toList();
      members.update(
          "builder",
          new PoolEvent(new Heartbeat("builder", pool.id(), SLOTS, held, List.of())),
          now);
    }
    members.update(
        "validator", new PoolEvent(new Heartbeat("validator", null, 1, List.of(), installed)), now);
  }

  private void work() {
    if (buildersAlive && !queue.isEmpty() && random.nextBoolean()) {
      int index = random.nextInt(queue.size());
      answers.add(answer(happens(faults) ? queue.get(index) : queue.remove(index)));
    }
    if (!answers.isEmpty() && random.nextInt(3) > 0) {
      int index = random.nextInt(answers.size());
      append(happens(faults) ? answers.get(index) : answers.remove(index));
    }
  }

  private Fact answer(WorkItem work) {
    if (work.task() instanceof Task.Build build) {
      if (happens(faults) || crashes.test(build.changes())) {
        return new Fact.Judged(work.workId(), CRASH, null);
      }
      changesById.put(work.workId(), build.changes());
      // Two builds of a route differ, and a wrong one is the fastest of all.
      Built built = built("engine " + trueMs.size());
      boolean isWrong = happens(faults);
      trueMs.put(built.engine().file().digest(), isWrong ? 0.1 : speed.apply(build.changes()));
      if (isWrong) {
        wrong.add(built.engine().file().digest());
      }
      return new Fact.Judged(
          work.workId(),
          built,
          isWrong
              ? (random.nextBoolean() ? INACCURATE : MISSES_THRESHOLD)
              : verdict(work, work.workId(), Part.SCREEN));
    }
    if (work.task() instanceof Task.Evaluate run) {
      return happens(faults)
          ? new Fact.Judged(work.workId(), CRASH, null)
          : new Fact.Judged(
              work.workId(),
              new Built(run.entrant().engine(), List.of(), 1),
              verdict(work, run.entrant().candidateId(), run.part()));
    }
    if (work.task() instanceof Task.Measure measure) {
      return new Fact.Measured(
          work.workId(),
          measure.entrants().stream()
              .map(
                  each ->
                      new Fact.Measurement(
                          each.candidateId(), happens(faults / 2) ? CRASH : latency(time(each))))
              .toList());
    }
    if (work.task() instanceof Task.RunFinal last) {
      return new Fact.FinalTimed(
          last.entrants().stream()
              .map(
                  each ->
                      happens(faults / 2)
                          ? new Fact.FinalistTimes(each.candidateId(), List.of(), CRASH)
                          : loads(
                              each.candidateId(),
                              IntStream.range(0, loads).mapToDouble(round -> time(each)).toArray()))
              .toList(),
          List.of());
    }
    Part part = ((Task.ComputeReferences) work.task()).part();
    if (part != null && part != lacksReferences) {
      return new Fact.Referenced(List.of(), null, part, TestJobs.FILE);
    }
    if (part == null && pairsHaveReferences) {
      return new Fact.Referenced(List.of(), null);
    }
    return new Fact.Referenced(
        List.of(), new Failure(FailureKind.REFUSED, "unknown operator"), part, null);
  }

  private Verdict verdict(WorkItem work, String candidateId, Part part) {
    boolean fails = failsOn.test(changesById.get(candidateId), part);
    DataParts data = work.workload().data();
    if (data == null) {
      return fails ? MISSES_THRESHOLD : PASSED;
    }
    if (part != Part.SCREEN || !state().streams()) {
      assertThat(data.of(part).references()).as("the references of %s", work.workId()).isNotNull();
    }
    return TestJobs.verdictOn(part, fails ? 0.5 : 0);
  }

  private double time(Task.EngineRef entrant) {
    return trueMs.get(entrant.engine().file().digest()) * (1 + noise * random.nextGaussian());
  }

  private boolean happens(double chance) {
    return random.nextDouble() < chance;
  }

  /** A store that holds nothing and notes which scopes are removed. */
  record RemovalsOnly(Set<String> removed) implements ArtifactStore {
    @Override
    public void remove(String jobId, String workId) {
      removed.add(workId);
    }

    @Override
    public Artifact put(InputStream content) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Path fetch(Artifact artifact) {
      throw new UnsupportedOperationException();
    }

    @Override
    public boolean contains(Artifact artifact) {
      return false;
    }

    @Override
    public ArtifactStore scope(String jobId, String workId) {
      return this;
    }
  }
}
