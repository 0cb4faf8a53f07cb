package dev.routetuner.expander.serving;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.trial.UnderLoad;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What follows the search of routes for a job that said how it will be served. The leading route is
 * built again with other profiles, and each finalist gets its streams and batch size. Like a
 * strategy, it is a pure function of the trials.
 */
public final class ServingSearch {
  private static final List<Integer> STREAMS = List.of(1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48);

  /** A lead of one single timing over another that noise seldom gives. */
  private static final double LEAD = 1.02;

  /**
   * A safer precision within this ratio of the leader gets its profiles too, so that it can win.
   */
  private static final double CLOSE = 1.1;

  /** A route to build with profiles of its own. */
  public record Build(Trial twin, List<Profile> profiles) {}

  /**
   * What to do next. The final can begin once there is nothing to build or time.
   *
   * @param finalists the default first, if it is among them
   * @param loads for each finalist; empty if they run on one stream
   */
  public record Step(
      List<Build> builds, List<UnderLoad> timings, List<Trial> finalists, List<Load> loads) {}

  private final JobSpec spec;
  private final Serving serving;
  private final Workload workload;
  private final ServingPlan plan;
  private final Trials all;
  private final boolean mayBuild;
  private final double boundMs;

  /** On a CPU, more calls than cores gain only by taking time from other programs. */
  private final int mostStreams;

  private final Set<Build> builds = new LinkedHashSet<>();
  private final Set<UnderLoad> timings = new LinkedHashSet<>();
  private final Set<Trial> field = new LinkedHashSet<>();

  private ServingSearch(JobSpec spec, Pool pool, Workload workload, Trials all, boolean mayBuild) {
    this.spec = spec;
    this.workload = workload;
    this.all = all;
    this.mayBuild = mayBuild;
    mostStreams = Math.min(pool.cores().orElse(Serving.MAX_STREAMS), Serving.MAX_STREAMS);
    serving = requireNonNull(spec.serving());
    plan = requireNonNull(workload.serving());
    boundMs = requireNonNullElse(serving.maxComputeLatencyMs(), Double.POSITIVE_INFINITY);
  }

  /**
   * The next step, while no trial is running.
   *
   * @param picked the finalists of the search of routes
   * @param mayBuild whether the time limit leaves room for a build
   */
  public static Step next(
      JobSpec spec,
      Pool pool,
      Workload workload,
      Trials all,
      List<Trial> picked,
      boolean mayBuild) {
    return workload.serving() == null || picked.isEmpty()
        ? new Step(List.of(), List.of(), picked, List.of())
        : new ServingSearch(spec, pool, workload, all, mayBuild).run(picked);
  }

  private Step run(List<Trial> picked) {
    field.addAll(picked);
    Trial leader = leader(picked);
    if (plan.searchesProfiles() && plan.batches().isEmpty()) {
      new ProfileSearch(spec, workload)
          .run(leader, profiles -> build(leader, profiles))
          .filter(best -> builds.isEmpty())
          .ifPresent(best -> enter(leader, best, picked));
    }
    Load load = serving.searchLoad();
    if (load == null || !builds.isEmpty()) {
      return new Step(List.copyOf(builds), List.of(), List.copyOf(field), List.of());
    }
    Map<Trial, Load> loads = new LinkedHashMap<>();
    if (searchesStreams() || serving.maxComputeLatencyMs() != null || !plan.batches().isEmpty()) {
      loads = searchLoads(leader, picked, load);
    } else {
      for (Trial trial : field) {
        loads.put(trial, load);
      }
    }
    return new Step(
        List.copyOf(builds),
        List.copyOf(timings),
        List.copyOf(loads.keySet()),
        List.copyOf(loads.values()));
  }

  /** The likely winner of a final among {@code picked}: the simplest that is about the fastest. */
  private Trial leader(List<Trial> picked) {
    double fastest = picked.stream().mapToDouble(Trial::ms).min().orElseThrow();
    return picked.stream()
        .filter(trial -> trial.ms() <= LEAD * fastest)
        .min(
            Comparator.comparing((Trial trial) -> trial.changes().lossiest())
                .thenComparingInt(trial -> trial.changes().steps().size())
                .thenComparingDouble(Trial::ms))
        .orElse(picked.get(0));
  }

  /** The trial of {@code twin}'s route with these profiles; without one, asks for it. */
  private Optional<Trial> build(Trial twin, List<Profile> profiles) {
    Optional<Trial> built =
        all.settled().stream()
            .filter(
                trial ->
                    trial.candidate().profiles().equals(profiles)
                        && trial.changes().equals(twin.changes()))
            .findFirst()
            .map(trial -> trial.valid() ? trial.leader() : trial);
    if (built.isEmpty() && mayBuild) {
      builds.add(new Build(twin, profiles));
    }
    return built;
  }

  /** Adds a build of the leader to the final, and the like of a safer route that may yet win. */
  private void enter(Trial leader, Trial reprofiled, List<Trial> picked) {
    field.add(reprofiled);
    picked.stream()
        .filter(trial -> leader.changes().isLossierThan(trial.changes()))
        .min(Comparator.comparingDouble(Trial::ms))
        .filter(safer -> leader.limitInDoubt() || safer.ms() <= CLOSE * leader.ms())
        .flatMap(safer -> build(safer, reprofiled.candidate().profiles()))
        .filter(Trial::validAndTimed)
        .ifPresent(field::add);
  }

  private Map<Trial, Load> searchLoads(Trial leader, List<Trial> picked, Load routeLoad) {
    Integer batch =
        plan.batches().isEmpty() ? null : (Integer) Math.toIntExact(plan.mix().get(0).rows());
    Load start = new Load(routeLoad.streams(), batch, routeLoad.byThroughput());
    Map<Trial, LoadSearch> searches = new LinkedHashMap<>();
    Stream.of(picked.stream().filter(Trial::baseline), Stream.of(leader), otherThreads(leader))
        .flatMap(trials -> trials)
        .forEach(trial -> searches.put(trial, search(trial, streams(trial), start)));
    if (!timings.isEmpty()) {
      return Map.of();
    }
    LoadSearch lead = requireNonNull(searches.get(leader));
    Load peak = lead.peak().orElse(start);
    if (plan.searchesProfiles() && lead.peak().isPresent()) {
      tuneForBatch(leader, lead, picked, searches);
    }
    for (Trial trial : field) {
      searches.computeIfAbsent(trial, unused -> follow(trial, peak));
    }
    double best =
        searches.entrySet().stream()
            .mapToDouble(each -> rate(each.getKey(), each.getValue()))
            .max()
            .orElse(0);
    searches.forEach(
        (trial, search) -> {
          if (rate(trial, search) * LEAD >= best) {
            field.add(trial);
          }
        });
    Map<Trial, Load> loads = new LinkedHashMap<>();
    if (timings.isEmpty() && builds.isEmpty()) {
      for (Trial trial : field) {
        LoadSearch search = requireNonNull(searches.get(trial));
        (serving.maxComputeLatencyMs() == null ? search.chosen() : search.confirmed())
            .ifPresent(load -> loads.put(trial, load));
      }
    }
    return loads;
  }

  /**
   * Builds the leader for its best batch. An engine is slow far above its opt, so a much greater
   * batch that kept the bound gets a build too.
   */
  private void tuneForBatch(
      Trial leader, LoadSearch lead, List<Trial> picked, Map<Trial, LoadSearch> searches) {
    Load peak = lead.peak().orElseThrow();
    Integer best = peak.batch();
    if (best == null) {
      return;
    }
    List<Trial> built = new ArrayList<>();
    for (int batch :
        Stream.concat(
                Stream.of(best), lead.greatestBatch().filter(most -> most >= 2 * best).stream())
            .toList()) {
      List<Profile> profiles =
          List.of(
              Partition.withOpt(
                  workload.profiles().get(0), plan.atBatch(plan.mix().get(0).shapes(), batch)));
      if (!profiles.equals(workload.profiles())) {
        build(leader, profiles).filter(Trial::validAndTimed).ifPresent(built::add);
      }
    }
    built.forEach(trial -> searches.put(trial, search(trial, streams(trial), peak)));
    built.stream()
        .filter(trial -> timings.isEmpty() && builds.isEmpty())
        .max(Comparator.comparingDouble(trial -> rate(trial, requireNonNull(searches.get(trial)))))
        .ifPresent(trial -> enter(leader, trial, picked));
  }

  /** An engine like the leader keeps its streams, unless no batch keeps the bound with those. */
  private LoadSearch follow(Trial trial, Load peak) {
    List<Integer> streams = streams(trial);
    if (trial.reprofiled() || plan.batches().isEmpty() || !streams.contains(peak.streams())) {
      return search(trial, streams, peak);
    }
    LoadSearch alike = search(trial, List.of(peak.streams()), peak);
    return alike.foundNone() ? search(trial, streams, peak) : alike;
  }

  /** On a CPU, fewer threads with more calls often win, which the search of routes cannot see. */
  private Stream<Trial> otherThreads(Trial leader) {
    Set<String> seen = new HashSet<>(Set.of(threads(leader)));
    return all.contenders().stream()
        .filter(
            trial ->
                searchesStreams()
                    && trial.changes().precision().equals(leader.changes().precision()))
        .filter(trial -> !trial.reprofiled() && seen.add(threads(trial)));
  }

  private static String threads(Trial trial) {
    return trial.changes().values().getOrDefault(KnobCatalog.THREADS, "");
  }

  private LoadSearch search(Trial trial, List<Integer> streams, Load start) {
    return new LoadSearch(
        trial, new LoadSearch.Space(streams, plan.batches(), start), boundMs, timings);
  }

  private static double rate(Trial trial, LoadSearch search) {
    return search.peak().map(trial.loads()::samplesPerSecond).orElse(0.0);
  }

  private boolean searchesStreams() {
    return serving.byThroughput() && serving.infStreams() == null;
  }

  /** The numbers of streams that the request, the cores and the memory allow. */
  private List<Integer> streams(Trial trial) {
    if (!searchesStreams()) {
      return List.of(serving.leastStreams());
    }
    Long cap = spec.search().maxDeviceMemoryBytes();
    Workload own =
        trial.reprofiled() ? workload.withProfiles(trial.candidate().profiles()) : workload;
    return Stream.concat(
            STREAMS.stream().filter(count -> count < mostStreams), Stream.of(mostStreams))
        .filter(count -> cap == null || trial.engine().servedBytes(own, count) <= cap)
        .toList();
  }
}
