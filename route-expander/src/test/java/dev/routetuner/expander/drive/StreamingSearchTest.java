package dev.routetuner.expander.drive;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.work.Task;
import dev.routetuner.testing.TestJobs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code auto} through the real driver and final, on landscapes unlike those that it assumes. */
class StreamingSearchTest {
  private static final String INT8 = "-precision:matmul=int8";
  private static final String STEM_KEPT = "-precision:except=0-1";
  private static final String KEEP_WORST = PrecisionKnobs.KEEP_WORST.name();

  private static Search search(String mode, Integer limit, String... startFrom) {
    return new Search(mode, "", limit, 0.01, true, false, false, null, List.of(startFrom));
  }

  /** fp16 halves the time, and int8 takes off a further 22%, less for each product that is kept. */
  private static TimedJob transformer(long seed, int workers, Search search) {
    TimedJob job = new TimedJob(seed, workers, TestJobs.onDataSet(search, TestJobs.LIMITED));
    job.ms = StreamingSearchTest::transformerMs;
    return job;
  }

  private static TimedJob transformer(long seed, int workers) {
    return transformer(seed, workers, search("auto", null));
  }

  private static double transformerMs(Route route) {
    double time =
        switch (route.lossiest()) {
          case KEEP -> 2.0;
          case FP16, BF16 -> 1.0;
          case FP8 -> 0.9;
          case INT8 -> 0.78 + 0.22 * kept(route) / 72;
        };
    return has(route, "-precision:attention=on") ? 1.2 * time : time;
  }

  /** A model whose precision stays, on which these changes multiply the time. */
  private static TimedJob knobs(long seed, int workers, String mode, Map<String, Double> factors) {
    TimedJob job = new TimedJob(seed, workers, TestJobs.spec(search(mode, null)));
    job.ms =
        route ->
            route.settings().stream()
                .mapToDouble(change -> factors.getOrDefault(change.toString(), 1.0))
                .reduce(1, (a, b) -> a * b);
    return job;
  }

  private static boolean has(Route route, String changes) {
    return route.contains(Route.parse(changes));
  }

  private static int kept(Route route) {
    return Integer.parseInt(route.values().getOrDefault(KEEP_WORST, "0"));
  }

  private static Stream<Route> routes(JobResult result) {
    return result.candidates().stream().map(JobResult.Row::changedKnobs);
  }

  @ParameterizedTest
  @CsvSource({"8, 0.006, 1.05, 45, 300", "8, 0.03, 1.1, 45, 330", "1, 0.006, 1.05, 80, 600"})
  void aQuickEngineComesEarlyAndTheBestInAboutTwoColdBuilds(
      int workers, double noise, double quickSlowdown, int firstSeconds, int seconds) {
    for (int seed = 0; seed < 3; seed++) {
      TimedJob job = transformer(seed, workers);
      job.noise = noise;
      job.quickSlowdown = quickSlowdown;
      job.runUntil(() -> job.bestMs() < 1.02 * quickSlowdown);
      assertThat(job.seconds()).isLessThan(firstSeconds);

      JobResult result = job.run();
      assertThat(result.winner().changedKnobs())
          .isEqualTo(Route.parse(INT8 + " -precision:pointwise=fp16"));
      assertThat(job.seconds()).isLessThan(seconds);
      assertThat(job.mostBuilds).isBetween(Math.min(workers, 6), workers);
    }
  }

  @Test
  void theFirstQuickEngineIsThereToTakeWhileItsRewritesAreBuilt() {
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "pointwise", "144-199", "simplify", "none");
    job.hangs = route -> has(route, "-precision:simplify=on");
    job.runUntil(() -> job.seconds() > 2 * job.quickSeconds);

    Trial best = Decision.of(job.state).winner();
    assertThat(best.changes().lossiest()).isEqualTo(Precision.FP16);
    assertThat(best.passed(Part.SEARCH)).isTrue();
  }

  @Test
  void aFailureOfPlainFp16CostsNoCautiousBuildIfAFasterRewritePasses() {
    String simplify = "-precision:simplify=on";
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "pointwise", "144-199", "simplify", "none");
    job.ms = route -> transformerMs(route) * (has(route, simplify) ? 0.8 : 1);
    job.fails = (route, part) -> part == Part.SEARCH && !route.isEmpty() && !has(route, simplify);

    JobResult result = job.run();

    assertThat(result.winner().changes()).contains(INT8, simplify);
    assertThat(routes(result).filter(route -> !route.lowered().isEmpty()))
        .allMatch(route -> has(route, "-precision:pointwise=fp16"));
  }

  @Test
  void aFullBuildThatCanNoLongerWinIsStopped() {
    TimedJob job = transformer(0, 8);
    job.fails = (route, part) -> part == Part.SEARCH && has(route, INT8) && kept(route) < 3;
    job.ms = route -> route.lossiest() == Precision.FP8 ? 1.1 : transformerMs(route);
    assertThat(job.run().candidates())
        .filteredOn(row -> row.outcome().equals("stopped"))
        .extracting(JobResult.Row::changes)
        .containsExactly("-precision:matmul=fp16 -precision:pointwise=fp16");
  }

  @Test
  void aSlowCalibrationAndSlowReferencesHoldUpNoBuildOfFp16() {
    TimedJob job = transformer(0, 3);
    job.cpuSeconds = 100;
    job.runUntil(
        () ->
            job.state.trials().all().stream()
                .anyMatch(
                    trial ->
                        trial
                            .changes()
                            .equals(
                                Route.parse("-precision:matmul=fp16 -precision:pointwise=fp16"))));
    assertThat(job.seconds()).isLessThan(25);
    assertThat(job.run().winner().changes()).contains(INT8);
  }

  @Test
  void theFirstBuildsRunWhileTheScreensReferencesAreMade() {
    TimedJob job = transformer(0, 8);
    job.screenSeconds = 20;
    job.runUntil(() -> job.bestMs() < 1.1);
    assertThat(job.seconds()).isBetween(20.0, 20 + job.quickSeconds - 1);
    assertThat(job.emitted.get(0).task()).isEqualTo(new Task.ComputeReferences(Part.SCREEN));
    assertThat(job.run().winner().changes()).contains(INT8);
  }

  @Test
  void aVariantThatHangsHoldsUpNothing() {
    TimedJob job = transformer(0, 8);
    job.hangs = route -> has(route, "-precision:attention=on");
    assertThat(job.run().winner().changes()).contains(INT8);
    assertThat(job.seconds()).isLessThan(330);
  }

  /** fp16 halves the time of its convolutions, and int8 takes off 30% under {@code placement}. */
  private static TimedJob convolutions(String mode, String placement) {
    TimedJob job = transformer(0, 8, search(mode, null));
    job.nodes =
        Map.of("conv", "0-99", "pointwise", "100-199", "placement", "none", "depthwise", "none");
    job.coldSeconds = 40;
    job.ms =
        route ->
            switch (route.lossiest()) {
              case KEEP -> 2.0;
              case INT8 ->
                  route.values().getOrDefault("-precision:placement", "basic").equals(placement)
                      ? 0.7
                      : 1.1;
              default -> 1.0;
            };
    return job;
  }

  @Test
  void autoGivesUpOnAQuickInt8BuildThatOutlastsAllElseAndDeepWaitsForIt() {
    TimedJob auto = convolutions("auto", "fused");
    auto.hangs = route -> route.lossiest().isQuantised();
    JobResult result = auto.run();
    assertThat(auto.seconds()).isBetween(90.0, 140.0);
    assertThat(result.winner().changes()).contains("conv=fp16").doesNotContain(TimedJob.QUICK);
    assertThat(routes(result).filter(route -> route.lossiest().isQuantised())).hasSize(1);
    assertThat(result.warnings()).anyMatch(each -> each.contains("int8") && each.contains("deep"));

    TimedJob deep = convolutions("deep", "fused");
    deep.hangs = auto.hangs;
    deep.runUntil(() -> deep.seconds() > 1000);
    assertThat(deep.state.trials().unbuilt()).hasSize(1);
  }

  @Test
  void longFullBuildsDoNotExtendTheWaitForAQuickOneButLongQuickOnesDo() {
    TimedJob job = convolutions("auto", "fused");
    job.coldSeconds = 400;
    job.hangs = route -> route.lossiest().isQuantised();
    job.run();
    assertThat(job.seconds()).isBetween(400.0, 530.0);

    TimedJob large = convolutions("auto", "fused");
    large.coldSeconds = 400;
    large.quickSeconds = 300;
    large.hangs = job.hangs;
    large.run();

    assertThat(large.log)
        .anyMatch(
            event ->
                event.fact() instanceof Fact.Abandoned gone
                    && gone.reason().matches(".*over [56]\\d\\d s.*"));
  }

  @Test
  void anotherInt8FormFillsTheCacheDuringItsRepairIfTheUsualOneGaveNoEngine() {
    TimedJob job = transformer(0, 8);
    String convolutions = "-precision:conv=int8";
    job.nodes = Map.of("conv", "0-143", "matmul", "144-151", "pointwise", "152-199");
    job.crashes = route -> has(route, INT8);
    job.fails = (route, part) -> part == Part.SEARCH && has(route, convolutions) && kept(route) < 3;
    JobResult result = job.run();

    assertThat(kept(result.winner().changedKnobs())).isGreaterThanOrEqualTo(3);
    assertThat(
            routes(result)
                .filter(route -> has(route, convolutions) && !route.isQuick())
                .findFirst())
        .hasValueSatisfying(first -> assertThat(kept(first)).isZero());
  }

  @Test
  void aSlowCalibrationIsNoSlowBuild() {
    TimedJob job = convolutions("auto", "fused");
    job.cpuSeconds = 600;
    assertThat(job.run().winner().changes()).contains("conv=int8");
  }

  @ParameterizedTest
  @CsvSource({"fused, false", "basic, true"})
  void theBasicPlacementIsBuiltOnlyWhereTheFusedOneDoesNotPay(String placement, boolean built) {
    TimedJob job = convolutions("auto", placement);
    JobResult result = job.run();
    assertThat(job.bestMs()).isLessThan(0.72);
    assertThat(
            routes(result)
                .anyMatch(
                    route ->
                        route.lossiest().isQuantised()
                            && !has(route, "-precision:placement=fused")))
        .isEqualTo(built);
  }

  @Test
  void formsWithTheSameConvolutionsWaitForTheFirstToFillTheCache() {
    TimedJob job = convolutions("auto", "fused");
    job.runUntil(() -> job.seconds() > job.cpuSeconds + 0.8 * job.quickSeconds);
    assertThat(
            job.state.trials().all().stream()
                .filter(trial -> trial.changes().lossiest().isQuantised()))
        .hasSize(1);
    assertThat(routes(job.run())).anyMatch(route -> has(route, "-precision:depthwise=on"));
  }

  @ParameterizedTest
  @CsvSource({"1, 8", "4, 1", "9, 8", "20, 8"})
  void aRepairTakesAtMostTenBuildsAndKeepsFewNodes(int sensitive, int workers) {
    TimedJob job = transformer(sensitive, workers);
    job.noise = 0.004;
    job.ms = route -> route.lossiest() == Precision.FP8 ? 1.1 : transformerMs(route);
    job.fails = (route, part) -> part != Part.SCREEN && has(route, INT8) && kept(route) < sensitive;
    JobResult result = job.run();

    assertThat(kept(result.winner().changedKnobs())).isBetween(sensitive, 2 * sensitive + 4);
    assertThat(result.winner().changes()).doesNotContain(TimedJob.QUICK);
    assertThat(
            routes(result)
                .filter(
                    route ->
                        has(route, TimedJob.QUICK)
                            && (kept(route) > 0 || has(route, "-precision:bias_correction=on"))))
        .hasSizeLessThanOrEqualTo(9);
  }

  @Test
  void aRepairWhoseFullBuildFailsGivesWayToOneThatKeepsMore() {
    TimedJob job = transformer(0, 8);
    job.fails =
        (route, part) ->
            part == Part.SEARCH
                && route.lossiest().isQuantised()
                && kept(route) < (route.isQuick() ? 5 : 12);
    Route winner = job.run().winner().changedKnobs();
    assertThat(winner.isQuick()).isFalse();
    assertThat(kept(winner)).isEqualTo(12);
  }

  @Test
  void aCorrectionThatIsEnoughKeepsNoNodeThatCostsTime() {
    TimedJob job = transformer(0, 8);
    job.ms = route -> transformerMs(route) * (kept(route) > 0 ? 1.04 : 1);
    job.fails = (route, part) -> has(route, INT8) && !has(route, "-precision:bias_correction=on");
    JobResult result = job.run();
    assertThat(result.winner().changes()).contains(INT8, "bias_correction=on");
    assertThat(kept(result.winner().changedKnobs())).isZero();
  }

  @Test
  void fp16HasAFullBuildToStandInIfTheHeldOutSamplesRejectADoubtfulInt8() {
    TimedJob job = transformer(0, 8);
    job.shown = false;
    job.ms =
        route ->
            route.lossiest() == Precision.INT8
                ? 0.6
                : transformerMs(route) * (route.lossiest() == Precision.FP8 ? 1.5 : 1);
    job.fails = (route, part) -> part == Part.HELD_OUT && route.lossiest().isQuantised();
    assertThat(job.run().winner().changes())
        .isEqualTo("-precision:matmul=fp16 -precision:pointwise=fp16");
  }

  @ParameterizedTest
  @CsvSource({"8, 10, 10, 36", "1, 10, 10, 36", "8, 2, 2, 9"})
  void aMoreCarefulRepairStandsInIfTheHeldOutSamplesRejectTheFastest(
      int workers, int heldOutNeeds, int leastKept, int mostKept) {
    TimedJob job = transformer(0, workers);
    job.noise = 0.004;
    job.shown = false;
    job.fails =
        (route, part) ->
            part != Part.SCREEN
                && route.lossiest().isQuantised()
                && kept(route) < (part == Part.SEARCH ? 2 : heldOutNeeds);

    Route winner = job.run().winner().changedKnobs();

    assertThat(winner.isQuick()).isFalse();
    assertThat(kept(winner)).isBetween(leastKept, mostKept);
  }

  @Test
  void aCarefulRepairWithLessThanHalfOfTheLeadStillStandsIn() {
    TimedJob job = transformer(0, 8);
    job.noise = 0.002;
    job.shown = false;
    job.ms = route -> kept(route) > 1 ? 0.93 : transformerMs(route);
    job.fails =
        (route, part) ->
            part != Part.SCREEN
                && route.lossiest().isQuantised()
                && kept(route) < (part == Part.SEARCH ? 1 : 2);

    assertThat(kept(job.run().winner().changedKnobs())).isGreaterThan(1);
  }

  /** Every lower precision uses {@code share} of the limit, and the stem in fp32 costs a tenth. */
  private static TimedJob withStem(double share) {
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "pointwise", "144-199", "stem", "0-1");
    job.shown = false;
    job.loss = route -> route.lowered().isEmpty() ? 0 : share * TestJobs.LIMITED.threshold();
    job.ms =
        route ->
            transformerMs(route)
                * (has(route, STEM_KEPT) ? 1.1 : 1)
                * (route.lowered().isEmpty() || has(route, "-precision:pointwise=fp16") ? 1 : 1.3);
    return job;
  }

  @ParameterizedTest
  @CsvSource({
    "'', -precision:matmul=int8 -precision:pointwise=fp16",
    "-precision:matmul=int8, -precision:matmul=fp16 -precision:pointwise=fp16",
    "-precision:pointwise=fp16, -precision:matmul=fp16"
  })
  void formsWithMoreInFp32StandInWhereEven16BitsComeNearTheLimit(String alsoFails, String winner) {
    TimedJob job = withStem(0.7);
    job.fails =
        (route, part) ->
            part == Part.HELD_OUT
                && !route.lowered().isEmpty()
                && (!has(route, STEM_KEPT) || (!alsoFails.isEmpty() && has(route, alsoFails)));

    assertThat(job.run().winner().changedKnobs()).isEqualTo(Route.parse(winner + " " + STEM_KEPT));
  }

  @ParameterizedTest
  @CsvSource({"0.9, false", "0.895, true", "0.905, true"})
  void theyAreBuiltOnlyIf16BitsMoveTheScoreEitherWay(double score, boolean built) {
    TimedJob job = withStem(0.1);
    job.score = route -> route.lowered().isEmpty() ? 0.9 : score;
    assertThat(routes(job.run()).anyMatch(route -> has(route, STEM_KEPT))).isEqualTo(built);
  }

  @ParameterizedTest
  @CsvSource({"0.1, true", "0.7, false"})
  void theExactGeluStandsInAndGetsAFullBuildOnlyIfFp16IsAtRisk(double share, boolean quick) {
    TimedJob job = withStem(share);
    job.nodes = new HashMap<>(job.nodes);
    Stream.of("simplify", "fast_gelu").forEach(option -> job.nodes.put(option, "none"));
    Function<Route, Double> byPrecision = job.ms;
    job.ms =
        route ->
            byPrecision.apply(route)
                * (has(route, "-precision:simplify=on") ? 0.8 : 1)
                * (has(route, "-precision:fast_gelu=on") ? 0.9 : 1);
    job.fails = (route, part) -> part == Part.HELD_OUT && has(route, "-precision:fast_gelu=on");

    Route winner = job.run().winner().changedKnobs();

    assertThat(winner.toString()).contains("matmul=fp16", "simplify=on").doesNotContain("except");
    assertThat(winner.isQuick()).isEqualTo(quick);
  }

  @ParameterizedTest
  @CsvSource({"0.95, true, true", "0.95, false, true", "1.1, true, false", "1.1, false, false"})
  void timingDecidesWhetherProjectionsAreMerged(double factor, boolean int8Passes, boolean merged) {
    TimedJob job = transformer(0, 8);
    job.noise = 0.003;
    job.nodes = Map.of("matmul", "53", "conv", "0-52", "merge_projections", "none");
    String knob = "-precision:merge_projections=on";
    job.ms = route -> transformerMs(route) * (has(route, knob) ? factor : 1);
    job.fails = (route, part) -> !int8Passes && route.lossiest().isQuantised();

    Route winner = job.run().winner().changedKnobs();

    assertThat(has(winner, knob)).isEqualTo(merged);
    assertThat(winner.lossiest()).isEqualTo(int8Passes ? Precision.INT8 : Precision.FP16);
  }

  @Test
  void convolutionsBecomeProductsOnlyIn16Bits() {
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "conv", "144-150", "channels_last", "none");
    job.ms = route -> transformerMs(route) * (has(route, "-precision:channels_last=on") ? 0.7 : 1);

    JobResult state = job.run();

    assertThat(state.winner().changes()).contains(INT8, "conv=fp16", "channels_last=on");
    assertThat(routes(state).filter(route -> has(route, "-precision:conv=int8")))
        .isNotEmpty()
        .noneMatch(route -> has(route, "-precision:channels_last=on"));
  }

  @ParameterizedTest
  @CsvSource({"auto, true", "deep, false"})
  void onlyDeepGivesAFullBuildToConvolutionsThatBecameProducts(String mode, boolean quick) {
    TimedJob job = transformer(0, 8, search(mode, null));
    job.nodes =
        Map.of("matmul", "0-143", "conv", "144-150", "channels_last", "none", "stem", "144");
    job.shown = false;
    job.loss = route -> route.lowered().isEmpty() ? 0 : 0.7 * TestJobs.LIMITED.threshold();
    job.ms =
        route ->
            transformerMs(route)
                * (route.compilesSlowly() ? 0.6 : 1)
                * (has(route, "-precision:except=144") ? 1.1 : 1)
                * (has(route, "-concat_elim=off") ? 0.9 : 1);
    job.fails =
        (route, part) ->
            part == Part.HELD_OUT
                && !route.lowered().isEmpty()
                && !has(route, "-precision:except=144");

    JobResult result = job.run();

    assertThat(result.winner().changes()).contains(INT8, "channels_last=on", "except=144");
    assertThat(routes(result).filter(Route::compilesSlowly).allMatch(Route::isQuick))
        .isEqualTo(quick);
  }

  @Test
  void convolutionsStayAsTheyAreWhereProductsGainLessThanAFullBuild() {
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "conv", "144-145", "channels_last", "none");
    job.quickSlowdown = 1.1;
    job.ms = route -> transformerMs(route) * (route.compilesSlowly() ? 0.97 : 1);

    JobResult result = job.run();

    assertThat(result.winner().changes())
        .contains(INT8)
        .doesNotContain("channels_last", TimedJob.QUICK);
    assertThat(routes(result).filter(Route::compilesSlowly)).allMatch(Route::isQuick);
  }

  @Test
  void aSmallGainWinsAndLeadsToNoFurtherKnobs() {
    JobResult result = knobs(0, 8, "auto", Map.of("-copy_ppg=off", 0.97)).run();

    assertThat(result.winner().changes()).isEqualTo("-copy_ppg=off");
    assertThat(result.candidates()).hasSizeLessThan(15);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStandInOutlastsManyFasterVariantsOfTheLeader(boolean staysQuick) {
    TimedJob job = withStem(0.7);
    if (staysQuick) {
      job.nodes = new HashMap<>(job.nodes);
      job.nodes.putAll(Map.of("conv", "144-150", "channels_last", "none"));
    }
    Function<Route, Double> byPrecision = job.ms;
    job.ms =
        route ->
            byPrecision.apply(route)
                * (has(route, "-concat_elim=off") ? 0.9 : 1)
                * (route.compilesSlowly() ? 0.6 : 1)
                * (1 + 0.001 * draw(0, route.without(route.precision())));
    job.fails =
        (route, part) ->
            part == Part.HELD_OUT && !route.lowered().isEmpty() && !has(route, STEM_KEPT);

    Route winner = job.run().winner().changedKnobs();

    assertThat(winner.toString()).contains(INT8, STEM_KEPT);
    assertThat(winner.compilesSlowly()).isEqualTo(staysQuick);
  }

  @Test
  void aChangeThatGainsNothingGetsNoTwinsBuilt() {
    TimedJob job = transformer(0, 8);
    job.noise = 0.001;
    job.ms = route -> transformerMs(route) * (has(route, "-copy_ppg=off") ? 1.002 : 1);

    assertThat(routes(job.run()).filter(route -> has(route, "-copy_ppg=off"))).hasSize(1);
  }

  @Test
  void aRewriteThatSlowsTheModelIsLeftOutOfEightBitsToo() {
    TimedJob job = transformer(0, 8);
    job.nodes = new HashMap<>(job.nodes);
    Stream.of("simplify", "fast_gelu", "sequence_first", "equalise")
        .forEach(option -> job.nodes.put(option, "none"));
    job.ms =
        route ->
            transformerMs(route)
                * (has(route, "-precision:simplify=on") ? 0.8 : 1)
                * (has(route, "-precision:fast_gelu=on") ? 0.9 : 1)
                * (has(route, "-precision:sequence_first=on") ? 1.1 : 1);
    assertThat(job.run().winner().changes())
        .contains(INT8, "simplify=on", "fast_gelu=on", "equalise=on")
        .doesNotContain("sequence_first");
  }

  @Test
  void aRewriteThatMerelyGivesFp16NothingCostsNoFurtherBuildInEightBits() {
    TimedJob job = transformer(0, 8);
    job.nodes = new HashMap<>(job.nodes);
    Stream.of("simplify", "sequence_first").forEach(option -> job.nodes.put(option, "none"));
    job.ms = route -> transformerMs(route) * (has(route, "-precision:simplify=on") ? 0.8 : 1);

    assertThat(routes(job.run()).filter(route -> route.lossiest().isQuantised()))
        .isNotEmpty()
        .allMatch(route -> has(route, "-precision:sequence_first=on"));
  }

  @Test
  void aTransformersEightBitFormsStartTogetherAndOneHasItsConvolutionsInInt8() {
    TimedJob job = transformer(0, 8);
    job.nodes = Map.of("matmul", "0-143", "conv", "144", "attention", "none", "placement", "none");
    job.runUntil(() -> job.seconds() > 1);

    assertThat(job.state.trials().all().stream().map(Trial::changes))
        .filteredOn(route -> route.lossiest().isQuantised())
        .hasSize(4)
        .satisfies(routes -> assertThat(routes.get(0).toString()).contains(INT8, "conv=fp16"))
        .filteredOn(route -> has(route, "-precision:conv=int8"))
        .singleElement()
        .matches(route -> has(route, "-precision:placement=fused"));
  }

  @ParameterizedTest
  @CsvSource({"auto, 4, false", "auto, -0.5, true", "deep, 4, true"})
  void withoutQuickBuildsAutoTracksDownAnOverflowOnlyWhere16BitsAreFaster(
      String mode, double slowdown, boolean repaired) {
    TimedJob job =
        new TimedJob(
            0,
            8,
            TestJobs.onDataSet(search(mode, null), TestJobs.LIMITED),
            TimedJob.GPU,
            List.of());
    job.nodes = Map.of("pointwise", "0-199");
    job.ms =
        route ->
            route.lowered().isEmpty()
                ? 1
                : 1
                    + slowdown
                        * (1 - PrecisionKnobs.excepted(route.toString()).cardinality() / 200.0);
    job.overflows =
        route -> !route.lowered().isEmpty() && !PrecisionKnobs.excepted(route.toString()).get(77);

    JobResult result = job.run();

    assertThat(result.winner().changes().contains("fp16")).isEqualTo(slowdown < 0);
    long builds = routes(result).filter(route -> route.toString().contains("except")).count();
    assertThat(builds).isBetween(repaired ? 20L : 8, repaired ? 200L : 8);
  }

  @Test
  void aRepairEndsOnceKeepingMoreCannotPay() {
    TimedJob job = transformer(0, 8);
    job.ms = route -> kept(route) > 1 ? 1.2 : transformerMs(route);
    job.fails = (route, part) -> route.lossiest().isQuantised();
    assertThat(routes(job.run()).filter(route -> kept(route) > 0)).hasSize(4);
  }

  @Test
  void timingDecidesAmongTheOptionsThatApply() {
    TimedJob job = transformer(0, 8);
    job.nodes =
        Map.of(
            "conv",
            "0-99",
            "pointwise",
            "100-199",
            "placement",
            "none",
            "depthwise",
            "none",
            "simplify",
            "none");
    job.ms =
        route ->
            (route.lowered().isEmpty()
                    ? 2
                    : has(route, "-precision:conv=int8 -precision:placement=fused") ? 0.7 : 1)
                * (has(route, "-precision:depthwise=on") ? 0.9 : 1);
    JobResult result = job.run();
    assertThat(result.winner().changes()).contains("placement=fused", "depthwise=on");
    assertThat(result.candidates())
        .noneMatch(row -> row.changes().contains("fp8") || row.changes().contains("attention"));
  }

  @ParameterizedTest
  @CsvSource({"8, 0.006", "1, 0.03"})
  void knobsThatGainNothingAreGivenUpEarlyAndGiveNoFalseGain(int workers, double noise) {
    Map<String, Double> idle =
        Map.of(
            "-copy_ppg=off",
            1.001,
            "-concat_elim=off",
            0.999,
            "-reshape_ppg=off",
            1.002,
            "-kgen:fuse_copy=off",
            1.2);
    int builds = 0;
    for (int seed = 0; seed < 10; seed++) {
      TimedJob job = knobs(seed, workers, "auto", idle);
      job.noise = noise;
      JobResult result = job.run();
      assertThat(result.verdict()).isEqualTo("default-kept");
      builds += result.candidates().size();
    }
    assertThat(builds / 10).isLessThan(25);
  }

  @ParameterizedTest
  @CsvSource({"8, 0.006", "1, 0.02"})
  void aLikelyGainLeadsOnToOnesThatNoPriorNames(int workers, double noise) {
    TimedJob job =
        knobs(
            0,
            workers,
            "auto",
            Map.of("-kgen:fuse_copy=off", 0.75, "-kgen:tiling=1", 0.92, "-copy_ppg=off", 1.1));
    job.noise = noise;
    assertThat(job.run().winner().changedKnobs())
        .isEqualTo(Route.parse("-kgen:fuse_copy=off -kgen:tiling=1"));
  }

  @Test
  void twoProvenChangesThatGainOnlyTogetherAreFound() {
    String both = "-concat_elim=off -copy_ppg_fwd=off";
    TimedJob job = knobs(0, 8, "auto", Map.of());
    job.ms = route -> has(route, both) ? 0.78 : 1.0;
    assertThat(job.run().winner().changedKnobs()).isEqualTo(Route.parse(both));
  }

  @Test
  void deepFindsWhatAutoStopsShortOf() {
    Map<String, Double> hidden = Map.of("-kgen:tiling=1", 0.9);
    assertThat(knobs(0, 8, "auto", hidden).run().verdict()).isEqualTo("default-kept");
    assertThat(knobs(0, 8, "deep", hidden).run().winner().changes()).isEqualTo("-kgen:tiling=1");
  }

  @Test
  void theProfileChoosesTheFirstKnobs() {
    Map<String, Double> gain = Map.of("-mha_fusion:hgemm=off", 0.9);
    TimedJob attention = knobs(0, 8, "auto", gain);
    attention.timeShares = Map.of("attention", 0.6, "matmul", 0.35, "other", 0.05);
    assertThat(attention.run().winner().changes()).isEqualTo("-mha_fusion:hgemm=off");

    TimedJob convolutions = knobs(0, 8, "auto", gain);
    convolutions.timeShares = Map.of("conv", 0.9, "other", 0.1);
    assertThat(convolutions.run().candidates())
        .noneMatch(row -> row.changes().contains("-mha_fusion"));
  }

  @ParameterizedTest
  @CsvSource({"8, 60", "8, 120", "1, 100", "8, 200"})
  void theTimeLimitHoldsAndLeavesAConfirmedEngine(int workers, int limit) {
    TimedJob job = transformer(0, workers, search("auto", limit));
    JobResult result = job.run();
    assertThat(job.seconds()).isLessThan(1.1 * limit);
    assertThat(result.verdict()).isEqualTo("improved");
    assertThat(job.bestMs()).isLessThan(1.07);
    assertThat(result.warnings().stream().anyMatch(each -> each.contains("is a quick build")))
        .isEqualTo(result.winner().changedKnobs().isQuick());
  }

  @Test
  void timeSpentWaitingForAnotherJobDoesNotCount() {
    TimedJob job = transformer(0, 8, search("auto", 100));
    job.busyFrom = 10_000;
    job.busyUntil = 310_000;
    job.runUntil(() -> job.seconds() > 200);
    assertThat(job.state.message()).contains("another job");
    assertThat(job.run().verdict()).isEqualTo("improved");
    assertThat(job.seconds()).isBetween(380.0, 415.0);
  }

  @Test
  void anExpanderThatDiesAgainAndAgainBuildsNoRouteTwice() {
    TimedJob job = transformer(0, 8);
    job.fails =
        (route, part) -> part == Part.SEARCH && route.lossiest().isQuantised() && kept(route) < 4;
    while (!job.state.stage().ended()) {
      double until = job.seconds() + 25;
      job.runUntil(() -> job.seconds() > until);
      job.replaceExpander();
    }
    JobResult result = job.run();
    assertThat(kept(result.winner().changedKnobs())).isGreaterThanOrEqualTo(4);
    assertThat(result.candidates())
        .filteredOn(row -> !row.outcome().equals("stopped"))
        .extracting(JobResult.Row::changedKnobs)
        .doesNotHaveDuplicates();
  }

  @Test
  void anEarlierWinnerThatStillStandsEndsTheSearchAndAKnobThatIsGoneIsDropped() {
    String winner = INT8 + " -precision:pointwise=fp16";
    TimedJob job =
        transformer(
            0,
            8,
            search(
                "auto",
                null,
                winner + " -gone=on",
                "-precision:matmul=fp16 -precision:pointwise=fp16"));
    JobResult result = job.run();
    assertThat(result.candidates()).hasSize(3);
    assertThat(result.winner().changes()).isEqualTo(winner);
    assertThat(result.warnings())
        .anyMatch(each -> each.contains("--startFrom") && each.contains("-gone=on"));
  }

  @ParameterizedTest
  @CsvSource({"8, 0, 2", "8, 11, 12", "1, 11, 16", "8, 19, 30"})
  void anEarlierInt8WinnerThatNowMissesKeepsMoreNodesAndItsKnobs(
      int workers, int before, int needed) {
    String knob = "-concat_elim=off";
    String rest = " -precision:pointwise=fp16 " + knob;
    String repair =
        before == 0 ? "" : " -precision:bias_correction=on %s=%d".formatted(KEEP_WORST, before);
    TimedJob job =
        transformer(
            0,
            workers,
            search("auto", null, INT8 + rest + repair, "-precision:matmul=fp16" + rest));
    job.noise = 0.004;
    job.ms = route -> transformerMs(route) * (has(route, knob) ? 0.9 : 1);
    job.fails = (route, part) -> part != Part.SCREEN && has(route, INT8) && kept(route) < needed;

    JobResult result = job.run();

    assertThat(result.winner().changes()).contains(INT8, knob);
    assertThat(kept(result.winner().changedKnobs())).isBetween(needed, needed + 6);
    assertThat(routes(result)).noneMatch(Route::isQuick).hasSizeLessThanOrEqualTo(15);
    assertThat(routes(result).filter(route -> has(route, INT8)))
        .allMatch(route -> kept(route) >= before);
  }

  @Test
  void anEarlierInt8WinnerThatMissesAndNoLongerLeadsIsNotRepaired() {
    String rest = " -precision:pointwise=fp16";
    TimedJob job =
        transformer(0, 8, search("auto", null, INT8 + rest, "-precision:matmul=fp16" + rest));
    job.ms = route -> route.lossiest() == Precision.INT8 ? 1.1 : transformerMs(route);
    job.fails = (route, part) -> part == Part.SEARCH && has(route, INT8);

    JobResult result = job.run();

    assertThat(result.winner().changes()).contains("fp8");
    assertThat(routes(result)).allMatch(route -> kept(route) == 0);
  }

  @Test
  void anEarlierWinnerThatNoRepairSavesLeadsToAWholeSearch() {
    TimedJob job = transformer(0, 8, search("auto", null, INT8 + " -precision:pointwise=fp16"));
    job.fails = (route, part) -> part == Part.SEARCH && has(route, INT8);
    assertThat(job.run().winner().changes()).contains("fp8");
  }

  @Test
  void anEarlierPrecisionIsDroppedWithoutALimitAndOtherSearchesRefuseToStartFromAny() {
    TimedJob job =
        new TimedJob(0, 8, TestJobs.spec(search("auto", null, INT8 + " -concat_elim=off")));
    assertThat(job.run().candidates())
        .extracting(JobResult.Row::changes)
        .containsExactly("", "-concat_elim=off");

    TimedJob fast = new TimedJob(0, 8, TestJobs.spec(search("fast", null, "-concat_elim=off")));
    fast.runUntil(() -> false);
    assertThat(fast.state.message()).contains("--startFrom needs");
  }

  /** A number from 0 to 1 that depends on nothing but its arguments. */
  private static double draw(int seed, Object key) {
    return new Random(new Random(seed * 1_000_003L + key.toString().hashCode()).nextLong())
        .nextDouble();
  }

  /** Other {@code weights} make other routes fail. */
  private static TimedJob landscape(int seed, int weights, String... startFrom) {
    TimedJob job =
        transformer(seed, 1 + seed % 5, search("auto", seed % 4 == 3 ? 150 : null, startFrom));
    job.nodes =
        Map.of(
            "matmul",
            "0-39",
            "conv",
            "40-59",
            "norm",
            "60-63",
            "pointwise",
            "64-99",
            "placement",
            "none",
            "simplify",
            "none",
            "fast_gelu",
            "none",
            "channels_last",
            "none",
            "stem",
            "40");
    job.noise = 0.05 * draw(seed, "noise");
    job.coldSeconds = 15 + 45 * draw(seed, "cold");
    job.cachedSeconds = 1;
    job.quickSeconds = 3;
    job.quickSlowdown = 0.97 + 0.3 * draw(seed, "quick");
    job.shown = seed % 2 == 0;
    job.ms =
        route ->
            route.settings().stream()
                .filter(
                    change ->
                        PrecisionKnobs.isPrecision(change.knob())
                            || draw(seed, change.knob()) < 0.05)
                .mapToDouble(change -> 0.75 + 0.35 * draw(seed, change))
                .reduce(1, (a, b) -> a * b);
    job.crashes = route -> draw(seed, "crash" + route) < 0.1;
    job.fails =
        (route, part) -> draw(weights, part + " " + route.precision() + route.isQuick()) < 0.2;
    return job;
  }

  @Test
  void onAnyLandscapeASearchAndItsRetuneEndWithAWinnerThatPassedEveryPart() {
    for (int seed = 0; seed < Integer.getInteger("seeds", 4); seed++) {
      JobResult first = soundResult(landscape(seed, seed), seed);
      if (first.winner() != null) {
        soundResult(landscape(seed, -1 - seed, first.winner().changes()), seed);
      }
    }
  }

  private static JobResult soundResult(TimedJob job, int seed) {
    JobResult result = job.run();

    assertThat(result.candidates().size()).as("seed %d", seed).isLessThan(300);
    assertThat(routes(result).filter(Route::compilesSlowly))
        .as("seed %d", seed)
        .allMatch(Route::isQuick);
    assertThat(result.candidates())
        .as("seed %d", seed)
        .filteredOn(row -> row.outcome().equals("stopped"))
        .hasSizeLessThan(6);
    if (result.winner() != null) {
      Route winner = result.winner().changedKnobs();
      assertThat(Part.values()).as("seed %d", seed).noneMatch(part -> job.fails.test(winner, part));
      assertThat(result.accuracy().heldOut().passed()).isTrue();
    }
    return result;
  }
}
