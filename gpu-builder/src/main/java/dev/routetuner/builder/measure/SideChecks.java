package dev.routetuner.builder.measure;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.work.Task;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Times a final's possible winners against the default in the ways that servers also run engines:
 * without a CUDA graph, and at the ends of the optimisation profiles.
 */
final class SideChecks {
  private static final int ROUNDS = 5;
  private static final int MOST_SHAPES = 4;

  private SideChecks() {}

  /** A way to run, in words, and how to time it. */
  record Way(String name, EngineTimer timer, boolean cudaGraph) {}

  /**
   * The first engine, which is the default, and those that beat it beyond the noise; or none. The
   * winner is among them, whichever gain counts and however ties are broken.
   */
  static List<Task.EngineRef> engines(Task.RunFinal task, Fact.FinalTimed timed) {
    if (task.minGain() == null) {
      return List.of();
    }
    List<Fact.FinalistTimes> finalists = timed.finalists();
    List<Task.EngineRef> engines = new ArrayList<>(task.entrants().stream().limit(1).toList());
    for (int i = 1; i < finalists.size(); i++) {
      Speedup speedup =
          Speedup.of(finalists.get(0).loads(), finalists.get(i).loads(), finalists.size() - 1);
      if (speedup != null && speedup.clearsNoise()) {
        engines.add(task.entrants().get(i));
      }
    }
    return engines.size() > 1 ? engines : List.of();
  }

  /** Of those, the default and a clear leader; or all, if there is none. */
  static List<Task.EngineRef> toCheck(Task.RunFinal task, Fact.FinalTimed timed) {
    List<Task.EngineRef> engines = engines(task, timed);
    if (engines.isEmpty()) {
      return engines;
    }
    return ClearLeader.among(timed.finalists(), requireNonNull(task.minGain()))
        .flatMap(id -> engines.stream().filter(each -> each.candidateId().equals(id)).findFirst())
        .map(leader -> List.of(engines.get(0), leader))
        .orElse(engines);
  }

  /** Times the engines over a few fresh loads each, forwards and backwards in turn. */
  static Fact.SideCheck run(Way way, List<Task.EngineRef> engines, Timing timing)
      throws InterruptedException {
    TimingPlan plan =
        way.cudaGraph() ? TimingPlan.brief(timing) : TimingPlan.brief(timing).withoutCudaGraph();
    RoundTimings timings = new RoundTimings(engines);
    for (int round = 0; round < ROUNDS; round++) {
      timings.keep(timings.round(way.timer(), plan));
      timings.reorder(Collections::reverse);
    }
    return new Fact.SideCheck(way.name(), timings.times());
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
}
