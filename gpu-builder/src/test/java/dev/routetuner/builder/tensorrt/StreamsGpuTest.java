package dev.routetuner.builder.tensorrt;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.tensorrt.GpuRig.Made;
import dev.routetuner.builder.worker.ShapeTiming;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.testing.TestModels;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gpu")
class StreamsGpuTest {
  private static final TimingPlan PLAN = TimingPlan.of(new Timing(5, 0.02, 300, true, true));

  @TempDir static Path folder;
  private static GpuRig rig;
  private static Made made;

  @BeforeAll
  static void build() throws Exception {
    rig = new GpuRig(folder, null);
    made =
        rig.build(
            TestModels.dynamicMlp(rig.newFile()),
            flags -> flags.profiles = List.of(profile(1, 2, 48), profile(4, 32, 64)));
  }

  @Test
  void whereProfilesOverlapTheSettingsSayWhichTakesAShape() throws Exception {
    Map<String, String> nearest = Map.ofEntries(Backend.NEAREST_OPT);
    try (TensorRtEngine plain = (TensorRtEngine) rig.load(made);
        TensorRtEngine served = (TensorRtEngine) rig.backend.load(made.file(), nearest)) {
      assertThat(plain.profileFor(rows(30))).isZero();
      assertThat(plain.profileFor(rows(32))).isOne();
      assertThat(served.profileFor(rows(30))).isOne();
      assertThat(served.profileFor(rows(17))).isZero();
    }
  }

  /** In a worker, so that a fault in a stream's thread costs no other test. */
  @Test
  void streamsShareEachProfileWithAndWithoutAGraph() throws Exception {
    List<ShapeTiming> shapes = new ArrayList<>();
    for (int rows : new int[] {1, 64}) {
      shapes.add(new ShapeTiming(rows(rows), PLAN, new Load(4, null, true), rows));
      shapes.add(
          new ShapeTiming(rows(rows), PLAN.withoutCudaGraph(), new Load(3, null, true), rows));
    }
    shapes.add(new ShapeTiming(rows(8), PLAN, null, 8));

    try (WorkerPool workers = new WorkerPool(rig.launch, 1, folder)) {
      List<Latency> timings =
          workers.use(
              worker ->
                  worker.time(made.file(), made.built().settings(), shapes, Duration.ofMinutes(1)));

      timings.forEach(System.out::println);
      assertThat(workers.lost()).isZero();
      assertThat(timings)
          .allMatch(each -> each.iterations() >= 300 && each.medianMs() > 0)
          .extracting(Latency::cudaGraph)
          .containsExactly(true, false, true, false, true);
      assertThat(timings.subList(0, 4)).allMatch(each -> each.throughput().samplesPerSecond() > 0);
    }
  }

  private static List<TensorFile> rows(int rows) throws Exception {
    return List.of(rig.floats("x", List.of((long) rows, 64L), TestModels.random(64 * rows, 1)));
  }

  private static Profile profile(long min, long opt, long max) {
    return new Profile(
        List.of(
            new Profile.ShapeRange("x", List.of(min, 64L), List.of(opt, 64L), List.of(max, 64L))));
  }
}
