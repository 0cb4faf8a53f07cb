package dev.routetuner.ops.cli.tune;

import dev.routetuner.client.FollowedJob;
import dev.routetuner.client.JobClient;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Model;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.ops.cli.options.ClusterChoice;
import dev.routetuner.ops.command.StopSignal;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.setup.Connections;
import dev.routetuner.platform.kafka.Cluster;
import dev.routetuner.platform.kafka.ClusterAddress;
import java.io.IOException;
import java.util.List;

/** Sends one job to a running cluster and follows it. Leaving does not stop the job. */
final class RemoteJob {
  private final Invocation job;
  private final ClusterChoice choice;
  private final Terminal terminal;

  RemoteJob(Invocation job, ClusterChoice choice, Terminal terminal) {
    this.job = job;
    this.choice = choice;
    this.terminal = terminal;
  }

  int run() throws IOException {
    if (job.newTimeOut() != null) {
      throw new BadRequestException(
          "A job in a cluster keeps its time limit. Leave out --tuningTimeOut to follow it, or send a new job.");
    }
    ClusterAddress address =
        Connections.address(
            choice.bootstrapServers(), choice.schemaRegistry(), choice.clientConfig());
    ArtifactStore store = Connections.store(choice.artifactStore(), job.data());
    JobSpec spec = RequestFiles.store(job, store, terminal);
    try (StopSignal stop = new StopSignal(LocalJob.SAVING_TIME);
        Cluster cluster = Cluster.connect(address)) {
      JobClient client = new JobClient(cluster);
      JobSpec known = JobState.fold(job.jobId(), client.log(job.jobId())).spec();
      if (known == null && job.resumed()) {
        throw new BadRequestException(
            "Cannot continue: the cluster has no job " + job.jobId() + ".");
      }
      if (known == null) {
        client.submit(job.jobId(), spec);
      } else if (job.resumed()) {
        SameJobCheck.requireSame(known, spec);
      } else if (!work(known).equals(work(spec))) {
        throw new BadRequestException(
            "The cluster has another job named " + job.jobId() + ". Choose another --jobId.");
      }
      FollowedJob followed = new FollowedJob(job.jobId(), List.of());
      try (TuneListener listener =
          new TuneListener(job, followed.state(), store, null, stop, terminal)) {
        client.follow(followed, listener);
      }
      return ResultExport.deliver(job, followed, store, terminal);
    }
  }

  /** A request without the words for people, which other clients may leave out. */
  private static JobSpec work(JobSpec spec) {
    return new JobSpec(
        new Model(spec.model().file(), spec.model().weights(), ""),
        spec.pool(),
        spec.search(),
        spec.shapes(),
        spec.pairs(),
        spec.accuracy(),
        spec.timing(),
        spec.builder(),
        spec.seed(),
        spec.buildTimeOutSeconds(),
        spec.keepAllEngines(),
        spec.calibration(),
        spec.keepOnnx(),
        List.of(),
        spec.dataSet(),
        spec.serving());
  }
}
