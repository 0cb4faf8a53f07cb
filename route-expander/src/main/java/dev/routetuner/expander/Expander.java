package dev.routetuner.expander;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.space.Axis;
import dev.routetuner.core.space.Knob;
import dev.routetuner.expander.admission.GeneratedInputs;
import dev.routetuner.expander.admission.Tiling;
import dev.routetuner.expander.admission.WorkloadResolver;
import dev.routetuner.expander.drive.Retention;
import dev.routetuner.expander.search.SearchCheck;
import dev.routetuner.files.store.ArtifactStore;
import java.io.IOException;
import java.util.List;

/** What the expander can do for a command that runs no service. */
public final class Expander {
  private Expander() {}

  /**
   * The axes of a search on a back end with these knobs; none for an empty expression.
   *
   * @throws BadRequestException if the search or the builder options are wrong, or clash
   */
  public static List<Axis> checkSearch(
      Search search, BuilderOptions builder, String backend, List<Knob> knobs) {
    return SearchCheck.check(search, builder, backend, knobs);
  }

  /** Stores the input that a job with {@code seed} generates in the place of {@code like}. */
  public static Tensor generateAgain(Tensor like, long seed, ArtifactStore store)
      throws IOException {
    return GeneratedInputs.again(like, seed, store);
  }

  /**
   * Stores the input that a job cuts or repeats from {@code source} in the place of {@code like}.
   */
  public static Tensor tileAgain(Tensor like, Tensor source, ArtifactStore store)
      throws IOException {
    return Tiling.to(like.shape(), source, store);
  }

  /** A saved engine's workload on a new data set, of which every sample is held out. */
  public static Workload wholeDataSet(
      Workload saved, Artifact manifest, long seed, ArtifactStore store) {
    return WorkloadResolver.wholeDataSet(saved, manifest, seed, store);
  }

  /** Removes from the store what an ended job no longer needs. */
  public static void sweep(JobState state, ArtifactStore store) {
    Retention.sweep(state, store);
  }
}
