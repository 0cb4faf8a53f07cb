package dev.routetuner.ops.report;

import dev.routetuner.common.result.JobResult;
import dev.routetuner.common.work.Latency;
import dev.routetuner.ops.display.Text;
import java.util.ArrayList;
import java.util.List;

/** A candidate that has a time. */
record Timed(JobResult.Row row, double ms) {
  static List<Timed> in(JobResult result) {
    List<Timed> timed = new ArrayList<>();
    for (JobResult.Row row : result.candidates()) {
      Latency latency = row.latency();
      if (latency != null && latency.ms() > 0 && Double.isFinite(latency.ms())) {
        timed.add(new Timed(row, latency.ms()));
      }
    }
    return timed;
  }

  boolean valid() {
    return row.reason() == null;
  }

  /** The worst of its losses; 0 if it has none. */
  double loss() {
    return row.losses().values().stream().max(Double::compare).orElse(0.0);
  }

  String describe() {
    return Text.route(row.changes())
        + "\n"
        + Text.ms(ms)
        + (row.losses().isEmpty() ? "" : ", loss " + Text.loss(row.losses()));
  }
}
