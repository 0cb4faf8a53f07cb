package dev.routetuner.builder.service;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.common.job.Fact;
import dev.routetuner.common.request.Timing;
import dev.routetuner.common.tensor.Dims;
import dev.routetuner.common.tensor.TensorFile;
import dev.routetuner.common.work.Failure;
import dev.routetuner.common.work.Latency;
import dev.routetuner.common.work.Profile;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.TimingOutcome;
import dev.routetuner.common.work.Workload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Times a final's likely winner against the default in the ways that servers also run engines:
 * without a CUDA graph, and at the ends of the optimisation profiles.
 */
final class SideChecks {
  private static final int ROUNDS = 5;
  private static final int MOST_SHAPES = 4;

  private SideChecks() {}

  /** A way to run, in words, and how to time it. */
  record Way(String name, Timekeeper timekeeper, boolean cudaGraph) {}

  /** The first entrant, which is the default, and the fastest that beat it; or none. */
  static List<Task.Entrant> pairOf(Task.RunFinal task, Fact.FinalTimed timed) {
    List<Fact.FinalistTimes> finalists = timed.finalists();
    int fastest =
        IntStream.range(0, finalists.size())
            .boxed()
            .min(Comparator.comparingDouble(i -> typical(finalists.get(i))))
            .orElse(0);
    return fastest == 0 || finalists.get(0).loads().isEmpty()
        ? List.of()
        : List.of(task.entrants().get(0), task.entrants().get(fastest));
  }

  /** Alternates the two engines over a few fresh loads each. */
  static Fact.SideCheck run(Way way, List<Task.Entrant> pair, Timing timing)
      throws InterruptedException {
    TimingPlan plan =
        way.cudaGraph() ? TimingPlan.brief(timing) : TimingPlan.brief(timing).withoutCudaGraph();
    List<List<Latency>> loads = List.of(new ArrayList<>(), new ArrayList<>());
    for (int load = 0; load < 2 * ROUNDS; load++) {
      int side = (load + load / 2) % 2;
      Task.Entrant entrant = pair.get(side);
      TimingOutcome outcome = way.timekeeper().time(entrant, plan);
      if (outcome instanceof Failure failure) {
        return new Fact.SideCheck(
            way.name(), List.of(new Fact.FinalistTimes(entrant.candidateId(), List.of(), failure)));
      }
      loads.get(side).add((Latency) outcome);
    }
    return new Fact.SideCheck(
        way.name(),
        IntStream.range(0, 2)
            .mapToObj(
                side -> new Fact.FinalistTimes(pair.get(side).candidateId(), loads.get(side), null))
            .toList());
  }

  /** The shapes of all inputs at each end of a profile that is not where engines are ranked. */
  static List<Map<String, List<Long>>> otherShapes(Workload workload) {
    Map<String, List<Long>> timed = new LinkedHashMap<>();
    workload.timedInputs().forEach(input -> timed.put(input.name(), input.shape()));
    Set<Map<String, List<Long>>> ends = new LinkedHashSet<>();
    for (Profile profile : workload.profiles()) {
      Map<String, List<Long>> min = new LinkedHashMap<>(timed);
      Map<String, List<Long>> max = new LinkedHashMap<>(timed);
      for (Profile.ShapeRange range : profile.ranges()) {
        min.put(range.input(), range.min());
        max.put(range.input(), range.max());
      }
      ends.addAll(List.of(min, max));
    }
    ends.remove(timed);
    return ends.stream().limit(MOST_SHAPES).toList();
  }

  /** The input at another shape, filled by repeating its values, which keeps indices in range. */
  static TensorFile reshape(TensorFile input, List<Long> shape, Path file) throws IOException {
    long bytes = Dims.count(shape) * input.type().bytes();
    try (FileChannel source = FileChannel.open(input.path());
        FileChannel target =
            FileChannel.open(
                file,
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
      if (source.size() == 0 && bytes > 0) {
        target.write(ByteBuffer.allocate(1), bytes - 1);
      }
      for (long done = target.size(); done < bytes; done = target.size()) {
        target.position(done);
        if (done < source.size()) {
          source.transferTo(done, bytes - done, target);
        } else {
          long from = done % source.size();
          target.transferTo(from, Math.min(done - from, bytes - done), target);
        }
      }
    }
    return new TensorFile(input.name(), input.type(), shape, file);
  }

  private static double typical(Fact.FinalistTimes times) {
    double[] sorted = times.loads().stream().mapToDouble(Latency::ms).sorted().toArray();
    return sorted.length == 0 ? Double.POSITIVE_INFINITY : sorted[sorted.length / 2];
  }
}
