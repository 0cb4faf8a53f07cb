package dev.routetuner.ops.cli.tune;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.result.Results;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.Route;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.testing.TestJobs;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TrtexecLineTest {
  private static final String ROUTE =
      "-precision:matmul=fp16 -precision:except=3 -kgen:tiling=1 -builder:opt_level=5 -builder:tf32=off"
          + " -builder:aux_streams=0 -builder:tactic_sources=jit -builder:workspace_mb=256"
          + " -builder:fresh_tactics=2 -copy_ppg=off";

  private static String line(String flags, String version, String changes, Profile... profiles) {
    TuneOptions options = TuneOptions.parse(List.of(flags.split(" ", -1)), Path.of("/job"));
    return TrtexecLine.of(options, List.of(profiles), 1, version, Route.parse(changes));
  }

  @Test
  void keptNodesAreLeftToTheRewrittenModel() {
    String flags = "--onnx=m.onnx --saveOnnx=s.onnx --accuracyThreshold=1 --layerPrecisions=a:fp32";

    assertThat(line(flags, "10.6", "-precision:matmul=int8"))
        .isEqualTo("With trtexec: trtexec --onnx=/job/s.onnx --stronglyTyped");
  }

  private static Profile batch(long most) {
    return new Profile(
        List.of(new Profile.ShapeRange("x", List.of(1L), List.of(2L), List.of(most))));
  }

  @Test
  void builderKnobsBecomeFlagsAndPrecisionKnobsTheRewrittenModel() {
    assertThat(line("--onnx=m.onnx --saveOnnx=t.onnx", "11.2.1", ROUTE, batch(8)))
        .isEqualTo(
            "With trtexec: trtexec --onnx=/job/t.onnx --minShapes=x:1 --optShapes=x:2 --maxShapes=x:8"
                + " --stronglyTyped --builderOptimizationLevel=5 --maxAuxStreams=0 --noTF32"
                + " --tacticSources=-EDGE_MASK_CONVOLUTIONS,+JIT_CONVOLUTIONS --memPoolSize=workspace:256M"
                + " '--setBuildRoute=-kgen:tiling=1 -copy_ppg=off'");
  }

  @ParameterizedTest
  @ValueSource(strings = {"10.6.0", "10.16.1", "11.0.0"})
  void anOlderTrtexecTakesTheRouteFromItsEnvironment(String version) {
    assertThat(
            line(
                "--onnx=m.onnx --fp16 --workspace=1G",
                version,
                "-copy_ppg=off",
                batch(4),
                batch(8)))
        .isEqualTo(
            "With trtexec: __LUNOWUD=-copy_ppg=off trtexec --onnx=/job/m.onnx"
                + " --profile=0 --minShapes=x:1 --optShapes=x:2 --maxShapes=x:4"
                + " --profile=1 --minShapes=x:1 --optShapes=x:2 --maxShapes=x:8"
                + " --fp16 --memPoolSize=workspace:1073741824B");
  }

  @Test
  void severalStreamsAreNamed() {
    TuneOptions options = TuneOptions.parse(List.of("--onnx=/m.onnx"));

    assertThat(TrtexecLine.of(options, List.of(), 4, "11.1.0", Route.EMPTY))
        .isEqualTo("With trtexec: trtexec --onnx=/m.onnx --infStreams=4 --stronglyTyped");
  }

  @Test
  void theDefaultRouteSetsNothing() {
    assertThat(line("--onnx=m.onnx", "11.1.0", ""))
        .isEqualTo("With trtexec: trtexec --onnx=/job/m.onnx --stronglyTyped");
  }

  @Test
  void theOriginalModelIsNotOfferedForARouteThatRewritesIt() {
    assertThat(line("--onnx=m.onnx", "11.2.1", ROUTE))
        .contains("--saveOnnx=FILE", "'--setBuildRoute=" + ROUTE + "'")
        .doesNotContain("m.onnx");
  }

  @Test
  void everyBuilderKnobButTheOneAboutOurTimingCacheHasAFlag() {
    String plain = line("--onnx=m.onnx", "11.2.1", "");
    for (Knob knob : KnobCatalog.builderSettings()) {
      for (String value : knob.values().isEmpty() ? List.of("2") : knob.values()) {
        if (!value.equals(knob.defaultValue())
            && !knob.name().equals(KnobCatalog.BUILDER_FRESH_TACTICS)) {
          assertThat(line("--onnx=m.onnx", "11.2.1", knob.name() + "=" + value))
              .isNotEqualTo(plain)
              .doesNotContain("-builder:");
        }
      }
    }
  }

  @Test
  void onlyATensorRtJobWithAWinnerGetsALine() {
    TuneOptions options = TuneOptions.parse(List.of("--onnx=m.onnx"), Path.of("/job"));
    List<Fact> opening = new ArrayList<>(TestJobs.opening("d", "a"));
    JobState onCpu = TestJobs.state(opening, TestJobs.timed("a", 1));
    Pool gpu = Pool.of(PoolChoice.TENSORRT, "H100", Map.of("tensorrt", "10.6.0"));
    opening.set(
        1,
        new Fact.Accepted(
            onCpu.workload(), gpu, "1", "", List.of(), null, "pair 0", List.of(), Map.of(), 1));
    JobState begun = TestJobs.state(opening);
    JobState won = TestJobs.state(opening, TestJobs.timed("a", 1));

    assertThat(TrtexecLine.advice(options, onCpu, Results.of(onCpu))).isEmpty();
    assertThat(TrtexecLine.advice(options, begun, Results.of(begun))).isEmpty();
    assertThat(TrtexecLine.advice(options, won, Results.of(won)))
        .contains("With trtexec: __LUNOWUD=-threads=1 trtexec --onnx=/job/m.onnx --stronglyTyped");
  }
}
