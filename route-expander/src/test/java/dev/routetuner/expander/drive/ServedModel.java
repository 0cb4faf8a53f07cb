package dev.routetuner.expander.drive;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.TimingOutcome;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.testing.TestJobs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * An imaginary encoder for a {@link TimedJob}, with the input {@code x} of a batch and a length. An
 * inference has a fixed cost that streams overlap, and work that they share. It is slower the
 * further it is from its profile's opt.
 */
final class ServedModel {
  static final long FILE_BYTES = 1_000;
  static final long CONTEXT_BYTES = 100;

  final ServingPlan plan;
  final Profile whole;

  /** What each factor of e between a shape and its profile's opt costs. */
  double misfit = 0.1;

  /** The p99 over the median, in a short timing and over thousands of inferences. */
  double shortTail = 1.05;

  double longTail = 1.05;

  /** The most samples in flight for which there is memory. */
  int room = Integer.MAX_VALUE;

  Predicate<List<Profile>> miscompiles = profiles -> false;
  Verdict wrong = TestJobs.INACCURATE;

  private ServedModel(List<TimedShape> mix, List<Integer> batches, Profile whole) {
    this.whole = whole;
    List<List<InputDimension>> dimensions =
        List.of(List.of(new InputDimension("x", 0)), List.of(new InputDimension("x", 1)));
    plan = new ServingPlan(mix, List.of("x"), dimensions, batches);
  }

  /** Mostly small requests, and a few large ones that take most of the time. */
  static ServedModel withTraffic() {
    return new ServedModel(
        List.of(shape(0.6, 1, 32), shape(0.3, 8, 128), shape(0.1, 32, 256)),
        List.of(),
        profile(List.of(1L, 8L), List.of(32L, 256L), List.of(64L, 512L)));
  }

  static ServedModel withOpenBatch() {
    return new ServedModel(
        List.of(shape(1, 8, 128)),
        List.of(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64),
        profile(List.of(1L, 128L), List.of(8L, 128L), List.of(64L, 128L)));
  }

  static Profile profile(List<Long> min, List<Long> opt, List<Long> max) {
    return new Profile(List.of(new Profile.ShapeRange("x", min, opt, max)));
  }

  private static TimedShape shape(double weight, long batch, long length) {
    Map<String, List<Long>> shapes = Map.of("x", List.of(batch, length));
    Tensor input = new Tensor("x", ElementType.INT64, shapes.get("x"), TestJobs.FILE);
    return new TimedShape(List.of(input), weight, batch, true, shapes, shapes);
  }

  Workload complete(Workload plain) {
    return new Workload(
        plain.model(),
        List.of(whole),
        plain.pairs(),
        plan.mix().get(0).inputs(),
        plain.accuracy(),
        plain.builder(),
        plain.buildTimeOutSeconds(),
        List.of(),
        false,
        null,
        plan);
  }

  Engine engine(Engine plain) {
    return new Engine(
        new Artifact(plain.file().digest(), FILE_BYTES),
        Map.of(),
        plain.fingerprint(),
        CONTEXT_BYTES);
  }

  /** The timing of an engine whose route makes it {@code pace} times as slow. */
  TimingOutcome time(double pace, List<Profile> profiles, Load load, Timing timing) {
    int streams = load == null ? 1 : load.streams();
    List<Latency> timings = new ArrayList<>();
    for (TimedShape timed : plan.mix()) {
      Map<String, List<Long>> shapes =
          plan.atBatch(timed.shapes(), load == null ? null : load.batch());
      List<Long> shape = shapes.get("x");
      if (shape.get(0) * streams > room) {
        return new Failure(FailureKind.OUT_OF_MEMORY, "no room");
      }
      List<Long> opt =
          profiles.get(Profile.serving(profiles, shapes).orElseThrow()).ranges().get(0).opt();
      double distance =
          Math.abs(Math.log((double) shape.get(0) * shape.get(1) / (opt.get(0) * opt.get(1))));
      double work = shape.get(0) * shape.get(1) / 6400.0;
      double ms =
          pace
              * (1 + misfit * distance)
              * (0.13 * (0.8 + 0.2 * streams) + work * (0.1 + 0.9 * streams));
      int iterations = timing.iterations();
      Latency one =
          new Latency(
              ms,
              ms,
              ms * (iterations < 2000 ? shortTail : longTail),
              1,
              iterations,
              timing.cudaGraph());
      timings.add(load == null ? one : one.under(load, shape.get(0), ms * iterations / streams));
    }
    return Latency.ofMix(plan.mix(), timings);
  }
}
