package dev.routetuner.ops.cli.tune;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.DataSet;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Serving;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Refuses to continue a job whose model, data, device or versions have changed. */
final class SameJobCheck {
  private SameJobCheck() {}

  static void requireSame(JobSpec before, JobSpec now) {
    refuse(contents(before), contents(now), name -> name + " has changed");
  }

  static void requireSame(Pool before, Pool now) {
    Map<String, Object> old = machine(before);
    Map<String, Object> current = machine(now);
    refuse(
        old,
        current,
        name ->
            "%s was %s and is now %s"
                .formatted(
                    name, old.getOrDefault(name, "absent"), current.getOrDefault(name, "absent")));
  }

  private static void refuse(
      Map<String, Object> before, Map<String, Object> now, UnaryOperator<String> words) {
    List<String> changed =
        Stream.concat(before.keySet().stream(), now.keySet().stream())
            .distinct()
            .filter(name -> !Objects.equals(before.get(name), now.get(name)))
            .limit(5)
            .map(words)
            .toList();
    if (!changed.isEmpty()) {
      throw new BadRequestException(
          "Cannot continue: %s. The results so far would not compare with new ones, so restore that or run the job's own command again."
              .formatted(String.join("; ", changed)));
    }
  }

  private static Map<String, Object> contents(JobSpec spec) {
    Map<String, Object> contents = new LinkedHashMap<>();
    contents.put("the model (--onnx)", spec.model().file());
    spec.model()
        .weights()
        .forEach(weights -> contents.put("the weights file " + weights.location(), weights.file()));
    for (int i = 0; i < spec.pairs().size(); i++) {
      String pair = "' of pair " + i;
      spec.pairs()
          .get(i)
          .inputs()
          .forEach(tensor -> contents.put("the input '" + tensor.name() + pair, tensor));
      spec.pairs()
          .get(i)
          .references()
          .forEach(tensor -> contents.put("the reference '" + tensor.name() + pair, tensor));
    }
    contents.put(
        "the calibration cache (--calib)", Optional.ofNullable(spec.builder().calibrationCache()));
    contents.put("the calibration data (--calibrationData)", spec.calibration());
    Optional<DataSet> data = Optional.ofNullable(spec.dataSet());
    contents.put("the data set (--dataSet)", data.map(DataSet::samples));
    contents.put(
        "the held-out part (--holdOut)",
        data.map(each -> each.holdOut() != null ? each.holdOut() : each.holdOutShare()));
    contents.put("the choice of metrics (--metric)", spec.accuracy().metrics());
    contents.put(
        "the traffic (--traffic)", Optional.ofNullable(spec.serving()).map(Serving::traffic));
    return contents;
  }

  private static Map<String, Object> machine(Pool pool) {
    Map<String, Object> machine = new LinkedHashMap<>();
    machine.put("the device", pool.device());
    pool.versions().forEach((name, version) -> machine.put("the version of " + name, version));
    return machine;
  }
}
