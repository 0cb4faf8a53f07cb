package dev.routetuner.expander.drive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.MetricChoice;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.Results;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.work.Task;
import dev.routetuner.testing.TestJobs;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The searches of profiles, streams and batch sizes, through the real driver. */
class ServingSearchTest {
  private static final String FASTER = "-builder:opt_level=4";
  private static final Serving TRAFFIC = new Serving(List.of(), 4, null, Serving.LATENCY, null);

  private static Search twoRoutes(Long memory) {
    return new Search("fast", "-builder:opt_level=[3|4]", null, 0.01, true, false, false, memory);
  }

  private static Serving throughput(Integer streams, Double bound) {
    return new Serving(List.of(), 4, streams, Serving.THROUGHPUT, bound);
  }

  private static TimedJob job(long seed, JobSpec spec, Serving serving, ServedModel model) {
    TimedJob job = new TimedJob(seed, 4, spec.with(serving));
    job.served = model;
    job.coldSeconds = 20;
    job.ms = route -> route.toString().equals(FASTER) ? 0.8 : 1;
    return job;
  }

  private static TimedJob job(Serving serving, ServedModel model) {
    return job(1, TestJobs.spec(twoRoutes(null)), serving, model);
  }

  private static List<Integer> profilesBuilt(JobResult result) {
    return result.candidates().stream()
        .map(row -> row.profiles().size())
        .filter(count -> count > 0)
        .toList();
  }

  @Test
  void oneMoreBuildGivesEachShapeItsProfile() throws IOException {
    TimedJob job = job(TRAFFIC, ServedModel.withTraffic());
    JobResult result = job.run();

    assertThat(result.verdict()).isEqualTo("improved");
    assertThat(result.winner().changes()).isEqualTo(FASTER);
    assertThat(profilesBuilt(result)).containsExactly(3);
    List<ServingResult.ShapeResult> shapes = result.serving().shapes();
    assertThat(shapes).extracting(ServingResult.ShapeResult::profile).containsExactly(0, 1, 2);
    assertThat(shapes.get(0).speedup().value())
        .isCloseTo((1 + 0.1 * Math.log(256)) / 0.8, within(0.03));
    assertThat(shapes.get(2).speedup().value()).isCloseTo(1 / 0.8, within(0.03));
    assertThat(shapes.stream().mapToDouble(each -> each.weight() * each.timeMs()).sum())
        .isCloseTo(result.winner().timeMs(), within(1e-9));
    assertThat(result.winner().contributions())
        .extracting(JobResult.Contribution::change)
        .containsExactly(FASTER, "3 profiles");
    assertThat(result.winner().contributions().get(0).speedup()).isCloseTo(1.25, within(0.02));
    assertThat(job.emitted)
        .filteredOn(work -> work.workId().equals(result.winner().candidateId()))
        .singleElement()
        .satisfies(
            work -> assertThat(work.workload().profiles()).isEqualTo(result.serving().profiles()));
    assertThat(JobResult.parse(result.toJson())).isEqualTo(result);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void profilesThatGainNothingDoNotWin(long seed) {
    ServedModel model = ServedModel.withTraffic();
    model.misfit = 0;
    JobResult result = job(seed, TestJobs.spec(twoRoutes(null)), TRAFFIC, model).run();

    assertThat(profilesBuilt(result)).isNotEmpty();
    assertThat(result.serving().profiles()).containsExactly(model.whole);
  }

  @Test
  void theMemoryCountsEachProfileOfEachInstance() {
    long twoProfiles = 3 * (ServedModel.FILE_BYTES + 2 * ServedModel.CONTEXT_BYTES);
    Serving threeStreams = new Serving(List.of(), 4, 3, Serving.LATENCY, null);
    JobResult result =
        job(1, TestJobs.spec(twoRoutes(twoProfiles + 1)), threeStreams, ServedModel.withTraffic())
            .run();

    assertThat(profilesBuilt(result)).containsExactly(2);
    assertThat(result.serving().streams()).isEqualTo(3);
    assertThat(result.serving().deviceMemoryBytes()).isEqualTo(twoProfiles);
  }

  @Test
  void anEngineWithAWrongProfileGivesWayToOneWithFewer() {
    ServedModel model = ServedModel.withTraffic();
    model.miscompiles = profiles -> profiles.size() == 3;
    JobResult result = job(TRAFFIC, model).run();

    assertThat(profilesBuilt(result)).containsExactly(3, 2);
    assertThat(result.serving().profiles()).hasSize(2);
    assertThat(result.warnings()).anyMatch(warning -> warning.contains("3 profile(s)"));
  }

  @ParameterizedTest
  @CsvSource({"0.004, 3", "0.05, 2"})
  void aProfileThatNoMetricSeesIsHeldToItsRoutesError(double loss, int profiles) {
    ServedModel model = ServedModel.withTraffic();
    model.miscompiles = built -> built.size() == 3;
    model.wrong = TestJobs.verdictOn(Part.SCREEN, loss);
    MetricChoice metric = new MetricChoice("accuracy", Map.of(), 0.99, null, null);
    Accuracy accuracy = new Accuracy("rel", null, 1e-5, 1e-5, false, List.of(), List.of(metric));
    TimedJob job = job(1, TestJobs.onDataSet(twoRoutes(null), accuracy), TRAFFIC, model);

    assertThat(job.run().serving().profiles()).hasSize(profiles);
  }

  @Test
  void aResumedJobGivesItsNewLeaderTheProfiles() {
    JobSpec spec = TestJobs.spec(twoRoutes(null).limitedTo(6));
    TimedJob job = job(1, spec, TRAFFIC, ServedModel.withTraffic());
    JobResult hurried = job.run();
    assertThat(hurried.winner().changes()).isEmpty();
    assertThat(hurried.serving().profiles()).hasSize(3);

    TimedJob resumed =
        job(1, spec.with(spec.search().limitedTo(0)), TRAFFIC, ServedModel.withTraffic());
    resumed.resume(job);
    JobResult result = resumed.run();

    assertThat(result.winner().changes()).isEqualTo(FASTER);
    assertThat(result.serving().profiles()).isEqualTo(hurried.serving().profiles());
    assertThat(profilesBuilt(result)).containsExactly(3, 3);
  }

  @Test
  void theProfilesAreBuiltAfterTheDeadlineAndJudgedOnTheDataSet() {
    JobSpec spec = TestJobs.onDataSet(new Search("auto", "", 200, 0.01, true), TestJobs.LIMITED);
    TimedJob job = job(1, spec, TRAFFIC, ServedModel.withTraffic());
    job.ms = route -> route.lossiest() == Precision.KEEP ? 1 : 0.5;
    job.hangs = route -> !route.without(route.precision()).isEmpty() && !route.isQuick();
    JobResult result = job.run();

    Trial winner = Decision.of(job.state).winner();
    assertThat(job.state.deadlineReached()).isTrue();
    assertThat(job.seconds()).isLessThanOrEqualTo(200);
    assertThat(result.serving().profiles()).hasSize(3);
    assertThat(winner.passed(Part.SEARCH) && winner.passed(Part.HELD_OUT)).isTrue();
    assertThat(result.precisionGain().speedup().value()).isCloseTo(2, within(0.12));
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.2, 0.35, 0.6, 1.1, 2.5, 100})
  void throughputIsNearTheBestOfAGridOfEnginesBuiltForTheirBatch(double bound) {
    ServedModel model = ServedModel.withOpenBatch();
    model.misfit = 0.03;
    TimedJob job =
        job((long) (bound * 100), TestJobs.spec(twoRoutes(null)), throughput(null, bound), model);
    JobResult result = job.run();

    double best =
        Stream.of(1, 2, 4, 8)
            .flatMap(
                streams ->
                    Stream.of(1, 4, 16, 64)
                        .map(batch -> truth(model, streams, batch, tunedFor(batch))))
            .filter(each -> each.worstP99Ms() <= bound)
            .mapToDouble(each -> each.throughput().samplesPerSecond())
            .max()
            .orElseThrow();
    ServingResult serving = result.serving();
    Latency chosen = truth(model, serving.streams(), serving.batch(), serving.profiles().get(0));
    assertThat(chosen.throughput().samplesPerSecond()).isGreaterThan(0.97 * best);
    assertThat(serving.samplesPerSecond())
        .isCloseTo(chosen.throughput().samplesPerSecond(), within(0.02 * best));
    assertThat(serving.p99Ms()).isLessThanOrEqualTo(bound);
    assertThat(serving.confirmedOn()).isEqualTo(2000);
    assertThat(profilesBuilt(result)).hasSizeLessThanOrEqualTo(2);
    assertThat(serving.loads())
        .filteredOn(ServingResult.LoadResult::chosen)
        .hasSameSizeAs(result.finalists());
    assertThat(job.emitted)
        .filteredOn(work -> work.task() instanceof Task.Measure)
        .allMatch(work -> ((Task.Measure) work.task()).timing().includeTransfers());
  }

  private static Profile tunedFor(long batch) {
    return ServedModel.profile(List.of(1L, 128L), List.of(batch, 128L), List.of(64L, 128L));
  }

  private static Latency truth(ServedModel model, int streams, int batch, Profile profile) {
    return (Latency)
        model.time(
            0.8,
            List.of(profile),
            new Load(streams, batch, true),
            new Timing(0, 0, 2000, true, true));
  }

  @Test
  void aTailThatOnlyManyInferencesShowLowersTheLoad() {
    ServedModel model = ServedModel.withOpenBatch();
    model.longTail = 1.5;
    TimedJob job = job(throughput(null, 1.0), model);
    ServingResult serving = job.run().serving();

    assertThat(
            truth(model, serving.streams(), serving.batch(), serving.profiles().get(0))
                .worstP99Ms())
        .isBetween(0.6, 1.02);
    assertThat(Decision.of(job.state).winner().loads().tested()).hasSizeBetween(2, 6);
  }

  @Test
  void noEngineWinsThatMissesTheBound() {
    ServedModel model = ServedModel.withOpenBatch();
    model.longTail = 100;
    JobResult result = job(throughput(null, 1.0), model).run();

    assertThat(result.verdict()).isEqualTo("no-valid-engine");
    assertThat(result.warnings())
        .anyMatch(warning -> warning.startsWith("No engine is known to keep"));
  }

  @Test
  void aDefaultThatMissesTheBoundIsNotCompared() {
    JobResult result = job(throughput(null, 0.165), ServedModel.withOpenBatch()).run();

    assertThat(result.verdict()).isEqualTo("default-invalid");
    assertThat(result.serving().defaultSamplesPerSecond()).isNull();
    assertThat(result.warnings())
        .anyMatch(warning -> warning.startsWith("The default route keeps"));
  }

  @Test
  void givenStreamsStayAndALoadWithoutRoomFailsAlone() {
    ServedModel model = ServedModel.withOpenBatch();
    model.misfit = 0;
    model.room = 60;
    ServingResult serving = job(throughput(3, null), model).run().serving();

    assertThat(serving.loads()).allMatch(load -> load.streams() == 3);
    assertThat(serving.batch()).isBetween(16, 20);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5})
  void aCpuGetsNoMoreCallsThanItHasCores(int cores) {
    Pool cpu = Pool.of(PoolChoice.ONNXRUNTIME, Pool.cpu("Test CPU", cores), Map.of());
    TimedJob job =
        new TimedJob(1, 1, TestJobs.spec(twoRoutes(null)).with(throughput(null, null)), cpu);
    job.served = ServedModel.withTraffic();
    job.noise = 0;

    assertThat(job.run().serving().loads().stream().mapToInt(load -> load.streams()).max())
        .hasValue(cores);
  }

  @Test
  void aNewExpanderAtEveryStepMakesTheSameChoices() {
    TimedJob steady = job(throughput(null, 1.0), ServedModel.withOpenBatch());
    TimedJob killed = job(throughput(null, 1.0), ServedModel.withOpenBatch());
    steady.noise = 0;
    killed.noise = 0;
    while (!killed.state.stage().ended()) {
      int seen = killed.log.size();
      killed.runUntil(() -> killed.log.size() > seen);
      killed.replaceExpander();
    }

    assertThat(Results.of(JobState.fold(Simulation.JOB, killed.log)).serving())
        .isEqualTo(steady.run().serving());
    assertThat(killed.log)
        .anyMatch(event -> event.fact() instanceof Fact.MeasurePlanned batch && batch.confirms());
  }
}
