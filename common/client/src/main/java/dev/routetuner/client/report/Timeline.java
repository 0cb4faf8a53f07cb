package dev.routetuner.client.report;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The best time so far, over the time that the job ran. */
final class Timeline {
  private static final String ID = "timeline";
  private static final String TITLE = "Best so far";

  /** A valid engine that was faster than all before it. */
  record Step(double seconds, TimedRow engine) {}

  private final Map<String, Double> timedAt = new HashMap<>();
  private double seconds;

  /** The time in which a job was suspended does not count, nor does a clock's step backwards. */
  Timeline(String jobId, List<JobEvent> log) {
    JobState state = new JobState(jobId);
    long latest = 0;
    for (JobEvent event : log) {
      boolean running = state.accepted() != null;
      if (!state.apply(event)) {
        continue;
      }
      if (running && !(event.fact() instanceof Fact.Resumed)) {
        seconds += Math.max(0, event.at() - latest) / 1000.0;
      }
      latest = Math.max(latest, event.at());
      if (event.fact() instanceof Fact.Measured measured) {
        measured.measurements().forEach(each -> timedAt.put(each.candidateId(), seconds));
      }
    }
  }

  double seconds() {
    return seconds;
  }

  List<Step> steps(List<TimedRow> timed) {
    List<Step> all =
        timed.stream()
            .filter(each -> each.valid() && timedAt.containsKey(each.row().id()))
            .map(each -> new Step(requireNonNull(timedAt.get(each.row().id())), each))
            .sorted(
                Comparator.comparingDouble(Step::seconds)
                    .thenComparingDouble(step -> step.engine().ms()))
            .toList();
    List<Step> steps = new ArrayList<>();
    for (Step step : all) {
      if (steps.isEmpty() || step.engine().ms() < steps.get(steps.size() - 1).engine().ms()) {
        steps.add(step);
      }
    }
    return steps;
  }

  Element draw(List<TimedRow> timed) {
    List<Step> steps = steps(timed);
    if (steps.isEmpty()) {
      return Plot.empty(ID, TITLE, "No valid engine was timed.");
    }
    Plot plot = new Plot(TITLE, 270);
    int unit = seconds > 300 ? 60 : 1;
    Scale x = new Scale(0, Math.max(seconds, 1) / unit, Plot.LEFT, Plot.RIGHT);
    Scale y =
        Scale.around(steps.stream().mapToDouble(step -> step.engine().ms()), plot.bottom, Plot.TOP);
    plot.xAxis(
        x, 0, Scale::number, (unit == 1 ? "seconds" : "minutes") + " since the job was accepted");
    plot.yAxis(y, Scale::number, timed.get(0).speed().axis());
    plot.steps(
        "best",
        steps.stream()
            .map(step -> new double[] {x.at(step.seconds() / unit), y.at(step.engine().ms())})
            .toList(),
        x.at(seconds / unit));
    steps.forEach(
        step ->
            plot.dot(
                "valid",
                x.at(step.seconds() / unit),
                y.at(step.engine().ms()),
                4,
                step.engine().describe()));
    return plot.card(
        ID, TITLE, "The fastest valid engine by its one timing in the search. Lower is better.");
  }
}
