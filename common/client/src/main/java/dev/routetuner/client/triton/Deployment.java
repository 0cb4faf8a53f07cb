package dev.routetuner.client.triton;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.Decision;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.result.ServingResult.ShapeResult;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What was tuned, as far as a server must know it. Shapes are given by tensor name.
 *
 * @param runs the shapes of the inputs and outputs of each run that was judged
 * @param batch the batch size that gave the best throughput, if that was searched
 * @param graphs the inputs that were timed with a CUDA graph
 * @param typical the timed inputs that stand for the most requests
 */
record Deployment(
    Pool pool,
    ModelSignature model,
    BuilderOptions builder,
    Map<String, String> runSettings,
    List<Profile> profiles,
    List<Map<String, List<Long>>> runs,
    int instances,
    @Nullable Integer batch,
    List<Map<String, List<Long>>> graphs,
    Map<String, List<Long>> typical) {

  static Deployment of(
      JobState state, Trial winner, @Nullable ServingResult serving, ModelSignature model) {
    Workload workload = state.workloadOf(winner);
    List<List<Tensor>> outputs = requireNonNull(winner.built()).outputs();
    List<ShapeResult> timed =
        serving == null ? List.of(onlyShape(state, winner)) : serving.shapes();
    return new Deployment(
        requireNonNull(state.accepted()).pool(),
        model,
        workload.builder(),
        winner.engine().settings(),
        workload.profiles(),
        IntStream.range(0, Math.min(outputs.size(), workload.pairs().size()))
            .mapToObj(
                i ->
                    shapes(
                        Stream.concat(
                            workload.pairs().get(i).inputs().stream(), outputs.get(i).stream())))
            .toList(),
        serving == null ? 1 : serving.streams(),
        serving == null ? null : serving.batch(),
        timed.stream().filter(ShapeResult::cudaGraph).map(ShapeResult::shapes).toList(),
        Collections.max(timed, Comparator.comparingDouble(ShapeResult::weight)).shapes());
  }

  private static ShapeResult onlyShape(JobState state, Trial winner) {
    Latency timing =
        Decision.of(state)
            .standingOf(winner)
            .flatMap(standing -> standing.loads().stream().findFirst())
            .orElse(winner.latency());
    return new ShapeResult(
        shapes(state.workload().timedInputs().stream()),
        1,
        null,
        timing != null && timing.cudaGraph(),
        null,
        null,
        null);
  }

  boolean isTensorRt() {
    return pool.backend().equals(PoolChoice.TENSORRT);
  }

  List<Port> ports() {
    return Stream.concat(model.inputs().stream(), model.outputs().stream()).toList();
  }

  /** The range of an input in each profile. A model without dynamic inputs counts as one. */
  List<Profile.ShapeRange> ranges(Port input) {
    Profile.ShapeRange fixed =
        new Profile.ShapeRange(input.name(), input.dims(), input.dims(), input.dims());
    return (profiles.isEmpty() ? List.of(new Profile(List.of())) : profiles)
        .stream()
            .map(
                profile ->
                    profile.ranges().stream()
                        .filter(range -> range.input().equals(input.name()))
                        .findFirst()
                        .orElse(fixed))
            .toList();
  }

  private static Map<String, List<Long>> shapes(Stream<Tensor> tensors) {
    Map<String, List<Long>> shapes = new HashMap<>();
    tensors.forEach(tensor -> shapes.put(tensor.name(), tensor.shape()));
    return shapes;
  }
}
