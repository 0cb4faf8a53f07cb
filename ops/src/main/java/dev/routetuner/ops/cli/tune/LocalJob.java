package dev.routetuner.ops.cli.tune;

import static java.util.Objects.requireNonNull;

import dev.routetuner.builder.BackendSurvey;
import dev.routetuner.builder.Backends;
import dev.routetuner.builder.LocalBuilder;
import dev.routetuner.client.FollowedJob;
import dev.routetuner.client.JobClient;
import dev.routetuner.client.export.JobLogFile;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.expander.Expander;
import dev.routetuner.expander.RequestResolver;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.StopSignal;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.server.LocalPipeline;
import dev.routetuner.ops.setup.Closer;
import dev.routetuner.ops.setup.DataFolder;
import dev.routetuner.validator.Validators;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;

/** Runs one job on a pipeline in this process, and keeps its log in the data folder. */
final class LocalJob {
  /** How long Ctrl-C may take to save an engine of many gigabytes. */
  static final Duration SAVING_TIME = Duration.ofMinutes(2);

  private final Invocation job;
  private final TuneOptions options;
  private final Terminal terminal;
  private final DataFolder data;
  private final ArtifactStore store;

  LocalJob(Invocation job, Terminal terminal) {
    this.job = job;
    this.options = job.options();
    this.terminal = terminal;
    this.data = job.data().create();
    this.store = new FolderStore(data.artifacts());
  }

  /** Like trtexec, a job uses the first GPU unless it is told otherwise. */
  static Backends backends(TuneOptions options, DataFolder data) {
    return new Backends(
        options.tensorrtHome(),
        options.devices().isEmpty() ? List.of(0) : options.devices(),
        data.caches(),
        options.timingCacheFile(),
        options.staticPlugins(),
        options.dynamicPlugins());
  }

  int run() throws IOException {
    // Spare workers would only slow the one build while they start.
    Integer workers = options.search().buildsOneRoute() ? Integer.valueOf(1) : options.maxWorkers();
    BackendSurvey backend = backends(options, data).survey(options.poolChoice().backend()).usable();
    Validators validators =
        Validators.install(
            options.validatorFolder(),
            options.validatorCommands(),
            options.metricCommands(),
            requireNonNull(job.header().location()).workingFolder());
    validators.check(options.accuracy());
    // TensorRT takes about as long to start as a data set to be stored.
    try (LocalBuilder builder = backend.launch(workers, data.scratch())) {
      builder.startGpuWorkers();
      return run(builder, validators);
    }
  }

  private int run(LocalBuilder builder, Validators validators) throws IOException {
    Path scratch = data.job(job.jobId()).resolve("scratch");
    JobSpec spec = RequestFiles.store(job, store, terminal);
    // A mistake should not have to wait for a broker. The expander takes over what this finds.
    RequestResolver resolver =
        new RequestResolver(
            store, (workload, outputs) -> Validators.checkBuiltIns(workload, outputs, store));
    if (!job.resumed()) {
      resolver.check(spec);
    }

    try (StopSignal stop = new StopSignal(SAVING_TIME);
        Closer closer = new Closer()) {
      closer.add(lock());
      List<JobEvent> history = history(spec);
      FollowedJob followed = new FollowedJob(job.jobId(), history);
      JobState state = followed.state();
      SafeFiles.deleteTree(scratch);
      closer.add(() -> SafeFiles.deleteTree(scratch));
      try {
        // After a signal, the process ends as soon as this block does.
        closer.add(builder);
        if (state.accepted() != null) {
          SameJobCheck.requireSame(state.accepted().pool(), builder.offers().get(0).pool());
        }
        JobLogFile log = closer.add(JobLogFile.start(data.jobLog(job.jobId()), history));
        try (TuneListener listener = new TuneListener(job, state, store, log, stop, terminal)) {
          if (state.stage().ended()) {
            terminal.note("Job " + job.jobId() + " had ended; its result is exported again.");
          } else {
            LocalPipeline.Services services =
                new LocalPipeline.Services(
                    resolver, builder, validators, options.validatorTimeOut());
            JobClient client =
                new JobClient(LocalPipeline.start(closer, scratch, store, services, history));
            if (history.isEmpty()) {
              client.submit(job.jobId(), spec);
            }
            client.follow(followed, listener);
          }
        }
      } catch (IOException | RuntimeException e) {
        // A signal kills workers that are starting, and nothing can start in a JVM that is exiting.
        if (!stop.raised()) {
          throw e;
        }
      }
      if (state.stage().ended()) {
        Expander.sweep(state, store);
      }
      return ResultExport.deliver(job, followed, store, terminal);
    }
  }

  private FileChannel lock() throws IOException {
    Files.createDirectories(data.job(job.jobId()));
    FileChannel channel =
        FileChannel.open(
            data.jobLock(job.jobId()), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    if (channel.tryLock() == null) {
      channel.close();
      throw new BadRequestException(
          "Job " + job.jobId() + " is running in another process. Wait for it, or stop it first.");
    }
    return channel;
  }

  /** The log to go on from, which is empty for a new job. */
  private List<JobEvent> history(JobSpec spec) throws IOException {
    Path file = data.jobLog(job.jobId());
    List<JobEvent> events = Files.exists(file) ? JobLogFile.read(file) : List.of();
    JobState before = JobState.fold(job.jobId(), events);
    if (!job.resumed()) {
      if (before.hasBegun()) {
        throw new BadRequestException(
            "Job %s exists in %s. Choose another --jobId, or use --continue to go on with it."
                .formatted(job.jobId(), data.root()));
      }
      return List.of();
    }
    if (before.spec() == null) {
      throw new BadRequestException(
          "Cannot continue: the job's log %s is gone. Run the job's own command again."
              .formatted(file));
    }
    SameJobCheck.requireSame(before.spec(), spec);
    if (before.stage().ended() && !before.cutShort()) {
      return events;
    }
    terminal.note(
        "Continuing job %s with %d of %d routes done."
            .formatted(
                job.jobId(), before.trials().settled().size(), before.trials().all().size()));
    new LastFinal(job).record(before);
    return Resumption.reopen(before, events, job.newTimeOut(), System.currentTimeMillis());
  }
}
