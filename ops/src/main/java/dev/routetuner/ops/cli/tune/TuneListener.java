package dev.routetuner.ops.cli.tune;

import dev.routetuner.client.JobListener;
import dev.routetuner.client.export.JobLogFile;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.ops.cli.display.ProgressDisplay;
import dev.routetuner.ops.command.Events;
import dev.routetuner.ops.command.StopSignal;
import dev.routetuner.ops.command.Terminal;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What {@code tune} does while it follows its job: it shows progress and writes files. */
final class TuneListener implements JobListener, Closeable {
  private final Invocation job;
  private final JobState state;
  private final @Nullable JobLogFile logFile;
  private final StopSignal stop;
  private final Events events;
  private final ProgressDisplay progress;
  private final TrialFiles files;
  private final BestSoFar bestSoFar;
  private int shown;
  private boolean news = true;

  /**
   * Listens from {@code state} on, which the client keeps up to date.
   *
   * @param logFile null for a job in a cluster, which keeps the log itself
   */
  TuneListener(
      Invocation job,
      JobState state,
      ArtifactStore store,
      @Nullable JobLogFile logFile,
      StopSignal stop,
      Terminal terminal)
      throws IOException {
    this.job = job;
    this.state = state;
    this.logFile = logFile;
    this.stop = stop;
    this.events = terminal.events();
    this.progress = new ProgressDisplay(terminal, System::currentTimeMillis, state);
    this.files = new TrialFiles(job, store, progress::note);
    this.bestSoFar = new BestSoFar(job.options().saveEngine(), store, progress::say);
    this.shown = state.trials().settled().size();
    // A resumed job's files may lag behind its log.
    files.update(state);
  }

  @Override
  public void logged(JobEvent event) throws IOException {
    if (logFile != null) {
      logFile.append(event);
    }
    news = true;
    progress.logged(event.fact());
    files.update(state);
    List<Trial> settled = state.trials().settled();
    for (; shown < settled.size(); shown++) {
      progress.settled(settled.get(shown), shown + 1);
    }
  }

  @Override
  public void status(JobStatus status) {
    // A local job's services are known to be on their way.
    if (status.stage() != JobStatus.Stage.WAITING || job.options().cluster() != null) {
      progress.status(status);
    }
  }

  @Override
  public void tick() {
    // Of the events of one poll, only the last one's best is worth a copy.
    if (news) {
      news = false;
      bestSoFar.update(state);
    }
    progress.tick();
  }

  @Override
  public boolean leaves() {
    return stop.raised() || events.broken();
  }

  @Override
  public void close() throws IOException {
    progress.clear();
    files.close();
  }
}
