package dev.routetuner.expander.drive;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.space.SearchMode;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.core.trial.UnderLoad;
import dev.routetuner.expander.search.Action;
import dev.routetuner.expander.search.Strategy;
import dev.routetuner.expander.serving.ServingSearch;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns what a search proposes into the facts that plan it. */
final class Planner {

  /** The characters of routes in one chunk of a plan. */
  private static final int CHUNK = 32_000;

  private Planner() {}

  /** The chunks of a phase with the first {@code room} of the builds in {@code actions}. */
  static List<Fact> phase(JobState state, Strategy strategy, List<Action> actions, int room) {
    List<Axis> axes = requireNonNull(state.accepted()).axes();
    SearchMode mode = SearchMode.parse(requireNonNull(state.spec()).search().mode());
    int phase = state.phasesPlanned();
    int iter = state.trials().phases().stream().mapToInt(List::size).sum();
    List<Candidate> candidates = new ArrayList<>();
    List<Route> planned = new ArrayList<>();
    for (Action action : actions.subList(0, Math.min(room, actions.size()))) {
      Route route = ((Action.Build) action).route();
      candidates.add(candidate(state, iter++, route.toString(), route.changes(axes).toString()));
      if (state.phasesCut() > 0) {
        planned.add(route);
      }
    }
    if (phase == 0 && mode != SearchMode.SINGLE) {
      Candidate baseline =
          candidates.stream()
              .filter(each -> each.changes().isEmpty())
              .findFirst()
              .orElseGet(() -> candidate(state, null, "", ""));
      candidates.remove(baseline);
      candidates.add(0, baseline);
    }
    int madeUp =
        state.phasesCut() == 0
            ? 0
            : Math.max(
                0, state.phasesCut() - strategy.phasesShort(JobDriver.routeTrials(state), planned));
    return chunks(
        phase,
        candidates,
        actions.size() > room,
        madeUp,
        Math.max(0, strategy.routesAhead(JobDriver.routeTrials(state)) - candidates.size()));
  }

  /**
   * A phase that builds routes again. They get no row in the cache file, which cannot name
   * profiles.
   */
  static Fact profiles(JobState state, List<ServingSearch.Build> builds) {
    List<Candidate> candidates = new ArrayList<>();
    for (ServingSearch.Build build : builds) {
      Candidate twin = build.twin().candidate();
      candidates.add(
          new Candidate(
              idOf(twin.id() + build.profiles()),
              null,
              twin.route(),
              twin.changes(),
              build.profiles()));
    }
    return new Fact.Planned(state.phasesPlanned(), candidates, true, false, 0, 0);
  }

  /** A batch of those timings that are of the first one's kind. */
  static Fact loads(JobState state, List<UnderLoad> timings) {
    boolean confirms = timings.get(0).confirms();
    List<UnderLoad> batch = timings.stream().filter(each -> each.confirms() == confirms).toList();
    return new Fact.MeasurePlanned(
        nextBatch(state),
        batch.stream().map(each -> each.trial().id()).toList(),
        batch.stream().map(UnderLoad::load).toList(),
        confirms);
  }

  static String nextBatch(JobState state) {
    return "m" + state.trials().batchesPlanned();
  }

  private static Candidate candidate(
      JobState state, @Nullable Integer iter, String route, String changes) {
    String name =
        String.join(
            "\n",
            state.jobId(),
            String.valueOf(state.phasesPlanned()),
            String.valueOf(iter),
            route);
    return new Candidate(idOf(name), iter, route, changes, List.of());
  }

  private static String idOf(String name) {
    return "c" + Artifact.digestOf(name).substring(0, 15);
  }

  private static List<Fact> chunks(
      int phase, List<Candidate> candidates, boolean cut, int madeUp, int ahead) {
    List<Fact> chunks = new ArrayList<>();
    List<Candidate> chunk = new ArrayList<>();
    int size = 0;
    for (Candidate candidate : candidates) {
      if (size >= CHUNK) {
        chunks.add(new Fact.Planned(phase, chunk, false, false, 0, 0));
        chunk = new ArrayList<>();
        size = 0;
      }
      chunk.add(candidate);
      size += candidate.id().length() + candidate.route().length() + candidate.changes().length();
    }
    chunks.add(new Fact.Planned(phase, chunk, true, cut, madeUp, ahead));
    return chunks;
  }
}
