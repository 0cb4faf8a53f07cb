package dev.routetuner.ops.cli.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.export.CacheFile;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.files.store.ArtifactStore;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes each settled trial's row of the cache file, and its engine for --saveAllEngines. */
final class TrialFiles implements Closeable {
  private final Invocation job;
  private final ArtifactStore store;
  private final Consumer<String> say;
  private @Nullable CacheFile cache;
  private int written;
  private int overturned;
  private long overturnedByLimit;

  TrialFiles(Invocation job, ArtifactStore store, Consumer<String> say) {
    this.job = job;
    this.store = store;
    this.say = say;
  }

  /** Nothing is written until the job has begun, since it can be rejected up to then. */
  void update(JobState state) throws IOException {
    if (!state.hasBegun()) {
      return;
    }
    Path file = job.options().tuningCacheFile();
    if (file != null && cache == null) {
      cache = job.resumed() ? CacheFile.reopen(file) : startCache(file, state);
    }
    List<Trial> settled = state.trials().settled();
    if (overturned < state.trials().overturned()) {
      overturned = state.trials().overturned();
      explainStricterLimit(state);
      if (file != null) {
        close();
        cache = CacheFile.withoutRows(file);
        for (Trial trial : settled.subList(0, written)) {
          cache.add(trial);
        }
      }
    }
    for (; written < settled.size(); written++) {
      saveEngine(settled.get(written));
      if (cache != null) {
        cache.add(settled.get(written));
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (cache != null) {
      cache.close();
    }
  }

  /** A trial that the search samples overturn has a line of its own. */
  private void explainStricterLimit(JobState state) {
    long count =
        overturned
            - state.trials().all().stream().filter(trial -> trial.failedOn(Part.SEARCH)).count();
    if (count > overturnedByLimit && ImplicitLimit.appliesTo(requireNonNull(state.spec()))) {
      overturnedByLimit = count;
      say.accept(
          "A route is far more accurate than the default, so the strict limit holds after all. Routes that no longer pass: %d."
              .formatted(count));
    }
  }

  private CacheFile startCache(Path file, JobState state) throws IOException {
    Path earlier = CacheFile.keepEarlier(file, job.header());
    if (earlier != null) {
      say.accept(
          "%s existed, and is kept as %s, which --continue also takes.".formatted(file, earlier));
    }
    return CacheFile.create(file, job.header(), state, RequestFiles.forHeader(job.options()));
  }

  private void saveEngine(Trial trial) throws IOException {
    Integer iter = trial.candidate().iter();
    if (job.options().saveAllEngines() && iter != null && trial.built() != null) {
      store
          .scope(job.jobId(), trial.id())
          .export(trial.engine().file(), Path.of(job.options().saveEngine() + ".iter" + iter));
    }
  }
}
