package dev.routetuner.builder.measure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.builder.worker.ShapeTiming;
import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MixTimingTest {
  private static final TimingPlan PLAN = TimingPlan.of(new Timing(200, 3, 2000, true, false));

  @TempDir Path folder;
  @TempDir Path scratch;
  private final List<ShapeTiming> asked = new ArrayList<>();
  private final List<Long> bytes = new ArrayList<>();

  @Test
  void onlyAShapeWhoseServerHasAGraphIsTimedWithOne() throws Exception {
    Latency latency = time(PLAN, null, shape(1, 0.75, true), shape(9, 0.25, false));

    assertThat(latency.byShape())
        .containsExactly(new Latency.ShapeTime(1, 1, true), new Latency.ShapeTime(9, 9, false));
    assertThat(latency.ms()).isEqualTo(3);
    assertThat(latency.cudaGraph()).isTrue();
    assertThat(asked)
        .extracting(shape -> shape.plan().timed())
        .containsOnly(new TimingPlan.Span(2000, 1500, Double.POSITIVE_INFINITY));
  }

  @Test
  void aPlanWithoutAGraphGivesNone() throws Exception {
    TimingPlan plan = PLAN.withoutCudaGraph();

    assertThat(time(plan, null, shape(1, 1, true)).byShape().get(0).cudaGraph()).isFalse();
    assertThat(time(plan, null, shape(1, 1, false)).cudaGraph()).isFalse();
  }

  @Test
  void aLoadsBatchResizesTheBatchedInputsAloneAndThroughputHasTransfers() throws Exception {
    time(PLAN, new Load(4, 5, true), shape(2, 1, true));

    ShapeTiming shape = asked.get(0);
    assertThat(shape.inputs())
        .extracting(TensorFile::shape)
        .containsExactly(List.of(5L, 3L), List.of(2L, 3L));
    assertThat(bytes).containsExactly(60L, 24L);
    assertThat(shape.rows()).isEqualTo(5);
    assertThat(shape.plan().includeTransfers()).isTrue();
    assertThat(scratch).isEmptyDirectory();
  }

  private TimedShape shape(int rows, double weight, boolean cudaGraph) throws IOException {
    Path file = TestModels.writeFloats(folder.resolve("x"), TestModels.random(3 * rows, 1));
    List<Tensor> inputs = new ArrayList<>();
    for (String name : List.of("x", "table")) {
      inputs.add(
          new TensorFile(name, ElementType.FP32, List.of((long) rows, 3L), file).store(store()));
    }
    return new TimedShape(inputs, weight, rows, cudaGraph, Map.of(), Map.of());
  }

  private FolderStore store() {
    return new FolderStore(folder.resolve("store"));
  }

  /** An engine that takes a millisecond for each row. */
  private Latency time(TimingPlan plan, Load load, TimedShape... mix) throws Exception {
    ServingPlan serving = new ServingPlan(List.of(mix), List.of("x"), List.of(), List.of());
    return new MixTiming(serving, store(), scratch)
        .time(plan, load, shapes -> shapes.stream().map(this::timed).toList());
  }

  private Latency timed(ShapeTiming shape) {
    asked.add(shape);
    shape.inputs().forEach(input -> bytes.add(input.path().toFile().length()));
    return new Latency(shape.rows(), shape.rows(), shape.rows(), 1, 1, shape.plan().cudaGraph());
  }
}
