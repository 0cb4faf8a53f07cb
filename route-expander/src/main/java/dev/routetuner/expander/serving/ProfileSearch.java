package dev.routetuner.expander.serving;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.trial.Trial;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Chooses a route's profiles for a mix. The first build has all that promise a gain. There is
 * another only if that one cannot win, or if some of its profiles gave nothing.
 */
final class ProfileSearch {
  /** The share of the mix's time that a profile must save, for its memory and its build. */
  private static final double PRICE = 0.005;

  private static final int MOST_BUILDS = 3;

  private final JobSpec spec;
  private final Serving serving;
  private final Workload workload;
  private final ServingPlan plan;

  ProfileSearch(JobSpec spec, Workload workload) {
    this.spec = spec;
    this.workload = workload;
    serving = requireNonNull(spec.serving());
    plan = requireNonNull(workload.serving());
  }

  /**
   * The best of the builds that it asked for and that passed.
   *
   * @param build gives the trial of the route with some profiles, or asks for it
   */
  Optional<Trial> run(Trial leader, Function<List<Profile>, Optional<Trial>> build) {
    double[] before = times(leader);
    if (before.length != plan.mix().size()) {
      return Optional.empty();
    }
    Partition partition = new Partition(plan, workload.profiles().get(0), before);
    Optional<Trial> best = Optional.empty();
    int most = affordable(leader);
    for (int builds = 0; builds < MOST_BUILDS && most > 0; builds++) {
      List<Profile> profiles = partition.best(most, PRICE);
      Trial trial =
          profiles.equals(workload.profiles()) ? null : build.apply(profiles).orElse(null);
      if (trial == null) {
        break;
      }
      if (trial.validAndTimed()) {
        best =
            best.filter(earlier -> earlier.ms() * (1 + spec.search().minGain()) <= trial.ms())
                .or(() -> Optional.of(trial));
        int useful = useful(profiles, before, times(trial));
        most = useful < profiles.size() && useful > 1 ? useful : 0;
      } else {
        most = profiles.size() - 1;
      }
    }
    return best;
  }

  /**
   * No context is smaller than that of the one whole profile, which has the greatest shapes too.
   */
  private int affordable(Trial leader) {
    Long cap = spec.search().maxDeviceMemoryBytes();
    return IntStream.rangeClosed(1, serving.maxProfiles())
        .filter(
            count ->
                cap == null
                    || leader
                            .engine()
                            .servedBytes(
                                workload.withProfiles(
                                    Collections.nCopies(count, workload.profiles().get(0))),
                                serving.leastStreams())
                        <= cap)
        .max()
        .orElse(1);
  }

  /** Those that saved their price, and one for the rest. */
  private int useful(List<Profile> profiles, double[] before, double[] after) {
    double[] saved = new double[profiles.size()];
    double mean = 0;
    for (int i = 0; i < after.length; i++) {
      TimedShape shape = plan.mix().get(i);
      saved[Profile.serving(profiles, shape.shapes()).orElseThrow()] +=
          shape.weight() * (before[i] - after[i]);
      mean += shape.weight() * before[i];
    }
    double price = PRICE * mean;
    return 1 + (int) IntStream.range(0, saved.length).filter(i -> saved[i] >= price).count();
  }

  /** The time of one inference at each shape. Under throughput, a timing has that of one sample. */
  private double[] times(Trial trial) {
    List<Latency.ShapeTime> times = requireNonNull(trial.latency()).byShape();
    return IntStream.range(0, Math.min(times.size(), plan.mix().size()))
        .mapToDouble(
            i -> times.get(i).ms() * (serving.byThroughput() ? plan.mix().get(i).rows() : 1))
        .toArray();
  }
}
