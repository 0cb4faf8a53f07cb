package dev.routetuner.ops.cli.display;

import dev.routetuner.client.text.Speed;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.ops.command.Events;
import dev.routetuner.ops.command.Terminal;
import java.util.StringJoiner;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A bar with the best so far and the time left on a terminal, and a line for each route elsewhere.
 */
public final class ProgressDisplay {
  private static final int BAR = 16;
  private static final long ESTIMATE_EVERY_MS = 30_000;
  private static final long EVENT_EVERY_MS = 1000;
  private static final String CLEAR_LINE = "\r\u001b[K";

  private final Terminal terminal;
  private final LongSupplier clockMs;
  private final JobState state;
  private final TimeLeft timeLeft = new TimeLeft();
  private final long startedAt;
  private @Nullable JobStatus status;

  /** What the search of loads is doing, whose length the pace of the builds does not tell. */
  private @Nullable String loadActivity;

  private long estimatedAt;
  private long sentAt;
  private String shown = "";

  /** The caller keeps {@code state} up to date. */
  public ProgressDisplay(Terminal terminal, LongSupplier clockMs, JobState state) {
    this.terminal = terminal;
    this.clockMs = clockMs;
    this.state = state;
    this.startedAt = clockMs.getAsLong();
    this.estimatedAt = startedAt;
    this.sentAt = startedAt - EVENT_EVERY_MS;
  }

  /** Prints a note, of which a program that listens hears too. */
  public void note(String line) {
    clear();
    terminal.note(line);
  }

  /** Prints a line that stays. */
  public void say(String line) {
    clear();
    terminal.err().println(line);
  }

  /** Reports a fact that the state has just taken, other than that a trial settled. */
  public void logged(Fact fact) {
    DataParts data = DataSetProgress.data(state);

    if (fact instanceof Fact.Accepted accepted) {
      say("Job %s runs on %s.".formatted(state.jobId(), accepted.pool().describe()));
      if (data != null) {
        say(
            "The data set has %s and %s."
                .formatted(
                    DataSetProgress.samples(data, Part.SEARCH),
                    DataSetProgress.samples(data, Part.HELD_OUT)));
      }
    }
    if (terminal.columns() == 0) {
      DataSetProgress.line(fact, state).ifPresent(this::say);
    }
    if (fact instanceof Fact.Planned || fact instanceof Fact.FinalPlanned) {
      loadActivity = null;
    } else if (fact instanceof Fact.MeasurePlanned batch && !batch.loads().isEmpty()) {
      String activity =
          batch.confirms() ? "confirming the latency bound" : "timing engines under load";
      if (terminal.columns() == 0 && !activity.equals(loadActivity)) {
        say("Now " + activity + ".");
      }
      loadActivity = activity;
    }
  }

  /** Reports the {@code count}th candidate to settle. */
  public void settled(Trial trial, int count) {
    timeLeft.settled(count, clockMs.getAsLong());
    if (terminal.columns() > 0) {
      return;
    }
    Latency latency = trial.latency();
    String route = Text.route(trial.candidate());
    say(
        "[%d/%d] %s"
            .formatted(
                count,
                state.trials().all().size(),
                latency != null && trial.valid()
                    ? Speed.of(state).text(latency.ms()) + "  " + route
                    : "%s  %s: %s"
                        .formatted(
                            trial.outcome(),
                            route,
                            Text.line(String.valueOf(trial.reason()), 300))));
  }

  /** Takes the selector's latest word. */
  public void status(JobStatus next) {
    JobStatus before = status;
    status = next;
    send();
    if (next.stage() == JobStatus.Stage.WAITING
        && next.message() != null
        && (before == null || !next.message().equals(before.message()))) {
      say(waiting(next));
    }
    if (terminal.columns() == 0
        && next.stage() == JobStatus.Stage.FINAL
        && (before == null || before.stage() != next.stage())) {
      say(
          DataSetProgress.data(state) != null
              ? "Final: judging the best engines on the held-out samples, and timing those that pass."
              : "Final: timing the best engines again.");
    }
  }

  /**
   * Redraws the bar if it has changed. Without a terminal, it says now and then how long is left.
   */
  public void tick() {
    long now = clockMs.getAsLong();
    if (now - sentAt >= EVENT_EVERY_MS) {
      send();
    }
    if (terminal.columns() == 0 && loadActivity == null && now - estimatedAt >= ESTIMATE_EVERY_MS) {
      estimatedAt = now;
      timeLeft.words(state, now).ifPresent(left -> say("The search has " + left + "."));
    }
    String bar = terminal.columns() == 0 ? "" : Text.line(bar(), terminal.columns() - 1);
    if (!bar.equals(shown)) {
      terminal.err().print(CLEAR_LINE + bar);
      terminal.err().flush();
      shown = bar;
    }
  }

  /** Removes the bar. */
  public void clear() {
    if (!shown.isEmpty()) {
      terminal.err().print(CLEAR_LINE);
      terminal.err().flush();
      shown = "";
    }
  }

  private static String waiting(JobStatus status) {
    return "Job " + status.jobId() + " is " + status.message() + ".";
  }

  private void send() {
    sentAt = clockMs.getAsLong();
    terminal.events().progress(this::progress);
  }

  private Events.Progress progress() {
    JobStatus.Best best = status == null ? null : status.best();
    return new Events.Progress(
        state.jobId(),
        (status == null ? JobStatus.Stage.WAITING : status.stage()).label(),
        status == null ? 0 : status.planned(),
        status == null ? 0 : status.settled(),
        status == null ? null : status.defaultMs(),
        best == null ? null : best.timeMs(),
        (sentAt - startedAt) / 1000,
        status != null && status.stage() == JobStatus.Stage.WAITING && status.message() != null
            ? waiting(status)
            : bar());
  }

  private String bar() {
    long now = clockMs.getAsLong();
    String elapsed = Text.duration((now - startedAt) / 1000);
    String activity = loadActivity == null ? DataSetProgress.activity(state) : loadActivity;
    if (status == null || status.planned() == 0) {
      return (activity == null ? "Preparing, " : "Preparing: " + activity + ", ") + elapsed;
    }
    int filled = BAR * status.settled() / status.planned();
    StringJoiner parts = new StringJoiner("  ");
    parts.add(
        "[%s%s] %d/%d"
            .formatted(
                "#".repeat(filled), "-".repeat(BAR - filled), status.settled(), status.planned()));
    JobStatus.Best best = status.best();
    if (best == null || best.timeMs() == null) {
      parts.add(status.settled() == 0 ? "first build" : "no valid engine yet");
    } else {
      parts.add(
          "best "
              + Speed.of(state).text(best.timeMs())
              + (status.defaultMs() == null
                  ? ""
                  : " (" + Text.times(status.defaultMs() / best.timeMs()) + ")"));
    }
    if (activity != null) {
      parts.add(activity + ", " + elapsed + " so far");
    } else if (status.stage() == JobStatus.Stage.FINAL) {
      parts.add("final, " + elapsed + " so far");
    } else {
      parts.add(timeLeft.words(state, now).orElse(elapsed + " so far"));
    }
    return parts.toString();
  }
}
