package dev.routetuner.expander.admission;

import static dev.routetuner.expander.admission.RequestFixture.batch;
import static dev.routetuner.expander.admission.RequestFixture.bounds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.request.Pair;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.core.request.Shapes.ProfileBounds;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Workload;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServingResolverTest {
  private static final Serving THROUGHPUT =
      new Serving(List.of(), 4, null, Serving.THROUGHPUT, null);
  private RequestFixture request;

  @BeforeEach
  void onTensorRt(@TempDir Path dir) throws IOException {
    request = new RequestFixture(dir);
    request.backend = PoolChoice.TENSORRT;
  }

  private static Serving traffic(TrafficShape... shapes) {
    return new Serving(List.of(shapes), 4, null, Serving.LATENCY, null);
  }

  private static TrafficShape exactly(Map<String, List<Long>> shapes, double weight) {
    return new TrafficShape(shapes, weight, Map.of(), Map.of());
  }

  private static Map<String, List<Long>> tokens(long batch, long length) {
    return Map.of("ids", List.of(batch, length), "attention_mask", List.of(batch, length));
  }

  private static Profile ofBatches(long min, long opt, long max) {
    return new Profile(
        List.of(new ShapeRange("x", List.of(min, 64L), List.of(opt, 64L), List.of(max, 64L))));
  }

  @Test
  void theProfileReachesFromBatchOneToTheGreatestRequestAndEachShapeHasAPair() throws IOException {
    request.encoder();
    request.serving =
        traffic(
            exactly(tokens(2, 8), 3),
            new TrafficShape(tokens(8, 32), 1, tokens(4, 16), tokens(9, 40)));
    Workload workload = request.resolve().workload();

    assertThat(workload.profiles().get(0).ranges())
        .extracting(range -> List.of(range.min(), range.opt(), range.max()))
        .containsOnly(List.of(List.of(1L, 8L), List.of(8L, 32L), List.of(9L, 40L)));
    List<TimedShape> mix = workload.serving().mix();
    assertThat(mix).extracting(TimedShape::weight).containsExactly(0.75, 0.25);
    assertThat(mix).extracting(TimedShape::rows).containsExactly(2L, 8L);
    assertThat(mix).extracting(TimedShape::cudaGraph).containsExactly(true, false);
    assertThat(workload.pairs())
        .extracting(Pair::inputs)
        .containsExactlyInAnyOrder(mix.get(0).inputs(), mix.get(1).inputs());
    assertThat(workload.serving().dimensions())
        .containsExactly(
            List.of(new InputDimension("ids", 0), new InputDimension("attention_mask", 0)),
            List.of(new InputDimension("ids", 1), new InputDimension("attention_mask", 1)));
  }

  @Test
  void aBoundOnOneInputHoldsForThoseThatShareItsDimensions() throws IOException {
    request.encoder();
    request.serving = traffic(exactly(tokens(2, 8), 1), exactly(tokens(4, 8), 1));
    request.profiles =
        List.of(new ProfileBounds(Map.of(), Map.of(), Map.of("ids", List.of(16L, 64L))));

    assertThat(request.resolve().workload().profiles().get(0).ranges())
        .extracting(ShapeRange::max)
        .containsOnly(List.of(16L, 64L));
  }

  @Test
  void realInputsAreCutAndRepeatedAlongEachAxis() throws IOException {
    byte[] rows = {1, 2, 3, 4, 5, 6};
    Tensor source =
        new Tensor(
            "x",
            ElementType.INT8,
            List.of(2L, 3L),
            request.store.put(new ByteArrayInputStream(rows)));

    assertThat(tiled(source, 3, 2)).containsExactly(1, 2, 4, 5, 1, 2);
    assertThat(tiled(source, 1, 5)).containsExactly(1, 2, 3, 1, 2);
  }

  private byte[] tiled(Tensor source, long rows, long columns) throws IOException {
    return Files.readAllBytes(
        request.store.fetch(Tiling.to(List.of(rows, columns), source, request.store).data()));
  }

  @Test
  void madeInputsComeFromTheUsersAndCalibrateNothing() throws IOException {
    request.pairs = List.of(request.pair(2, true), request.pair(2, true));
    request.expression = "-precision:matmul=int8";
    request.serving = traffic(exactly(batch(5), 1));
    Resolution resolution = request.resolve();

    assertThat(resolution.workload().pairs()).endsWith(request.pair(5, false));
    assertThat(resolution.workload().calibrationSamples())
        .containsExactly(request.pair(2, true).inputs());
    assertThat(resolution.warnings()).anyMatch(warning -> warning.contains("cut or repeated"));
  }

  @Test
  void throughputSearchesTheBatchUpToItsBound() throws IOException {
    request.serving = THROUGHPUT;
    request.timed = batch(1);
    assertThat(request.resolve().workload().profiles()).containsExactly(ofBatches(1, 8, 32));

    request.timed = batch(9);
    request.profiles = List.of(bounds(6, 0, 19));
    Workload bounded = request.resolve().workload();
    assertThat(bounded.profiles()).containsExactly(ofBatches(6, 9, 19));
    assertThat(bounded.serving().batches()).containsExactly(6, 7, 8, 9, 10, 12, 14, 16, 19);
    assertThat(bounded.serving().searchesProfiles()).isTrue();
  }

  @Test
  void wholeProfilesAreFixedAndEachIsValidated() throws IOException {
    request.profiles = List.of(bounds(1, 2, 8), bounds(8, 16, 32));
    request.serving = traffic(exactly(batch(1), 1), exactly(batch(3), 1));
    Resolution resolution = request.resolve();

    assertThat(resolution.workload().profiles())
        .containsExactly(ofBatches(1, 2, 8), ofBatches(8, 16, 32));
    assertThat(resolution.workload().serving().searchesProfiles()).isFalse();
    assertThat(resolution.workload().pairs())
        .extracting(pair -> pair.inputs().get(0).shape().get(0))
        .contains(16L);
    assertThat(resolution.warnings()).anyMatch(warning -> warning.contains("overlap"));
  }

  @Test
  void aCpuHasNoProfilesToSearch() throws IOException {
    request.backend = PoolChoice.ONNXRUNTIME;
    request.serving = traffic(exactly(batch(1), 1), exactly(batch(30), 1));

    assertThat(request.resolve().workload().serving().searchesProfiles()).isFalse();
  }

  @Test
  void wrongRequestsAreRefusedWithTheirCause() throws IOException {
    request.serving = traffic(exactly(Map.of("xx", List.of(1L, 64L)), 1));
    request.assertRefused("'xx'", "no input");
    request.serving = traffic(exactly(Map.of("x", List.of(1L, 63L)), 1));
    request.assertRefused("1x63", "the model takes");
    request.serving = traffic(exactly(Map.of(), 1));
    request.assertRefused("'x' no shape");
    request.serving = traffic(exactly(batch(1), Double.NaN));
    request.assertRefused("weight");
    request.serving = traffic(new TrafficShape(batch(4), 1, batch(5), batch(6)));
    request.assertRefused("not between");
    request.serving = traffic(exactly(batch(Long.MAX_VALUE), 1));
    request.assertRefused("4 GiB");
    request.serving = new Serving(List.of(), 4, 0, Serving.LATENCY, null);
    request.assertRefused("--infStreams cannot be 0");
    request.serving = new Serving(List.of(), 4, null, "speed", null);
    request.assertRefused("'speed'");
    request.profiles = List.of(bounds(0, 0, 8));
    request.serving = traffic(new TrafficShape(batch(4), 1, batch(1), batch(9)));
    request.assertRefused("Shapes of the traffic (x 9x64)", "--maxShapes");
  }
}
