package dev.routetuner.client.triton;

import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether Triton may join requests along the first axis, which it does for any {@code
 * max_batch_size} over 1.
 *
 * @param maxSize 0 if it may not
 * @param obstacle why not
 */
record Batching(long maxSize, @Nullable String obstacle) {
  /** A batch's usual names, and those that exporters make up. */
  private static final Pattern BATCH_NAME =
      Pattern.compile("(?i)|.*batch.*|n|b|bs|none|\\?|unk__\\d+|s\\d+");

  static Batching of(Deployment tuned) {
    List<Port> inputs = tuned.model().inputs();
    if (inputs.isEmpty()) {
      return none("the model has no input");
    }
    for (Port port : tuned.ports()) {
      if (!port.ranked() || port.dims().isEmpty()) {
        return none("the model states no first axis for '%s'".formatted(port.name()));
      }
      if (!tuned.isTensorRt() && port.dims().get(0) >= 0) {
        return none("the first axis of '%s' is fixed".formatted(port.name()));
      }
    }
    Port first = inputs.get(0);
    Axis batch = Axis.of(tuned, first, 0);
    for (Port input : inputs) {
      Axis own = Axis.of(tuned, input, 0);
      if (!own.min().equals(batch.min()) || !own.max().equals(batch.max())) {
        return none("the first axes of '%s' and '%s' differ".formatted(first.name(), input.name()));
      }
      if (own.greatest() > 1 && !BATCH_NAME.matcher(own.symbol()).matches()) {
        return none(
            "the first axis of '%s' is named '%s', and so may be no batch"
                .formatted(input.name(), own.symbol()));
      }
    }
    for (Port output : tuned.model().outputs()) {
      if (!hasBatch(output, first, batch, tuned.runs())) {
        return none("the first axis of '%s' is not known to be the batch".formatted(output.name()));
      }
    }
    return !tuned.isTensorRt() || joinedRequestsFit(tuned, batch)
        ? new Batching(batch.greatest(), null)
        : none("joined requests could fit no profile");
  }

  /** A shape as a config and perf_analyzer take it, which is without the batch. */
  List<Long> perSample(List<Long> shape) {
    return maxSize == 0 ? shape : shape.subList(1, shape.size());
  }

  /** The batch size of a request with these inputs, which is 0 without batching. */
  long sizeOf(Map<String, List<Long>> inputs) {
    return maxSize == 0 ? 0 : inputs.values().iterator().next().get(0);
  }

  private static Batching none(String obstacle) {
    return new Batching(0, obstacle);
  }

  /** A run at batch 1 proves nothing, since a count of detections may well be 1 too. */
  private static boolean hasBatch(
      Port output, Port input, Axis batch, List<Map<String, List<Long>>> runs) {
    boolean seen = false;
    for (Map<String, List<Long>> run : runs) {
      List<Long> in = run.get(input.name());
      List<Long> out = run.get(output.name());
      if (in != null && out != null) {
        if (out.isEmpty() || !out.get(0).equals(in.get(0))) {
          return false;
        }
        seen |= in.get(0) > 1;
      }
    }
    long stated = output.dims().get(0);
    return stated >= 0
        ? stated == batch.least() && stated == batch.greatest()
        : seen || (!batch.symbol().isEmpty() && batch.symbol().equals(output.symbols().get(0)));
  }

  /** Whether whatever a profile takes still fits one when its batch grows to the greatest. */
  private static boolean joinedRequestsFit(Deployment tuned, Axis batch) {
    List<Axis> axes =
        Stream.concat(
                Stream.of(batch),
                tuned.model().inputs().stream()
                    .flatMap(
                        input ->
                            IntStream.range(1, input.dims().size())
                                .mapToObj(index -> Axis.of(tuned, input, index)))
                    .distinct())
            .toList();
    List<Box> profiles =
        IntStream.range(0, batch.min().size())
            .mapToObj(
                i ->
                    new Box(
                        axes.stream().map(axis -> axis.min().get(i)).toList(),
                        axes.stream().map(axis -> axis.max().get(i)).toList()))
            .toList();
    List<Box> unserved =
        profiles.stream().map(box -> box.with(0, box.min().get(0), batch.greatest())).toList();
    for (Box profile : profiles) {
      unserved = unserved.stream().flatMap(box -> box.without(profile).stream()).toList();
    }
    return unserved.isEmpty();
  }

  /** The shapes between two corners, both included. */
  private record Box(List<Long> min, List<Long> max) {
    Box with(int axis, long from, long to) {
      List<Long> low = new ArrayList<>(min);
      List<Long> high = new ArrayList<>(max);
      low.set(axis, from);
      high.set(axis, to);
      return new Box(low, high);
    }

    List<Box> without(Box other) {
      List<Box> parts = new ArrayList<>();
      Box rest = this;
      for (int axis = 0; axis < min.size(); axis++) {
        long from = Math.max(min.get(axis), other.min.get(axis));
        long to = Math.min(max.get(axis), other.max.get(axis));
        if (from > to) {
          return List.of(this);
        }
        if (min.get(axis) < from) {
          parts.add(rest.with(axis, min.get(axis), from - 1));
        }
        if (to < max.get(axis)) {
          parts.add(rest.with(axis, to + 1, max.get(axis)));
        }
        rest = rest.with(axis, from, to);
      }
      return parts;
    }
  }
}
