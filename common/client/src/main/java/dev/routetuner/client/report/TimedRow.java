package dev.routetuner.client.report;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.client.text.AccuracyFigure;
import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Latency;
import java.util.ArrayList;
import java.util.List;

/** A candidate that has a time. */
record TimedRow(JobResult.Row row, double ms, AccuracyFigure figure, Speed speed) {
  static List<TimedRow> in(JobResult result) {
    AccuracyFigure figure = AccuracyFigure.of(result);
    Speed speed = Speed.of(result);
    List<TimedRow> timed = new ArrayList<>();
    for (JobResult.Row row : result.candidates()) {
      Latency latency = row.latency();
      if (latency != null && latency.ms() > 0 && Double.isFinite(latency.ms())) {
        timed.add(new TimedRow(row, latency.ms(), figure, speed));
      }
    }
    return timed;
  }

  boolean valid() {
    return row.reason() == null;
  }

  boolean hasFigure() {
    return figure.value(row) != null;
  }

  /** Its loss or score; 0 if it has none. */
  double accuracy() {
    return requireNonNullElse(figure.value(row), 0.0);
  }

  String describe() {
    return Text.route(row)
        + "\n"
        + speed.text(ms)
        + (hasFigure() ? ", " + figure.name() + " " + figure.text(row) : "");
  }
}
