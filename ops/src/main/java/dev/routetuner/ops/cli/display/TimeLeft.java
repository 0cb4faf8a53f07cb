package dev.routetuner.ops.cli.display;

import dev.routetuner.client.text.Text;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.request.JobSpec;
import java.util.Optional;

/** Estimates how long a search goes on, from its pace so far and its time limit. */
final class TimeLeft {
  private long firstAt;
  private int firstCount;
  private long lastAt;
  private int lastCount;

  /** Notes that the {@code count}th trial has settled. */
  void settled(int count, long now) {
    // The first build fills the caches, so it says little about the pace of the others.
    if (firstCount == 0) {
      firstAt = now;
      firstCount = count;
    }
    lastAt = now;
    lastCount = count;
  }

  /** Such as "about 40 s left"; empty while nothing is known, and once the search is over. */
  Optional<String> words(JobState state, long now) {
    JobSpec spec = state.spec();
    if (spec == null || state.stage() != JobStatus.Stage.SEARCHING) {
      return Optional.empty();
    }
    Integer limit = spec.search().timeOutSeconds();
    long allowedMs = limit == null ? Long.MAX_VALUE : limit * 1000L - state.elapsedMs(now);
    // Its last builds take minutes where the others take seconds.
    boolean deep = spec.search().deep();
    if (lastCount > firstCount && !(deep && limit != null)) {
      String certainty = deep ? "at least" : "about";
      return Optional.of(words(certainty, Math.min(allowedMs, byPace(state, now))));
    }
    // The default's build may outlast the limit.
    return limit == null || lastCount == 0
        ? Optional.empty()
        : Optional.of(words("at most", allowedMs));
  }

  private long byPace(JobState state, long now) {
    int routes = state.trials().all().size() - lastCount + state.routesAhead();
    long sinceLast = now - lastAt;
    long expected = (lastAt - firstAt) * routes / (lastCount - firstCount) - sinceLast;
    // A build that is far slower than those before it is unlikely to end in the next second.
    return Math.max(expected, sinceLast / 2);
  }

  private static String words(String certainty, long ms) {
    return certainty + " " + Text.duration(Math.max(1, ms / 1000)) + " left";
  }
}
