package dev.routetuner.ops.jobs;

import dev.routetuner.common.artifact.Names;
import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.job.JobState;
import dev.routetuner.common.job.JobStatus;
import dev.routetuner.common.kafka.Cluster;
import dev.routetuner.common.request.Accuracy;
import dev.routetuner.common.request.ImplicitLimit;
import dev.routetuner.common.request.JobSpec;
import dev.routetuner.common.request.PoolChoice;
import dev.routetuner.common.request.Request;
import dev.routetuner.ops.pipeline.Connections;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code replay --resubmit}: a logged request again, as a new job. */
final class Resubmission {
  @Option(
      names = "--resubmit",
      description = "Submits the job's request to the cluster again, as a new job.")
  private boolean resubmit;

  @Option(
      names = "--jobId",
      paramLabel = "ID",
      description = "The new job's id. Default: generated.")
  private @Nullable String jobId;

  @Option(names = "--gpu", paramLabel = "MODEL", description = "The new job's GPU model.")
  private @Nullable String gpu;

  @Option(
      names = "--tensorrtVersion",
      paramLabel = "V",
      description = "The new job's TensorRT version.")
  private @Nullable String tensorrtVersion;

  boolean wanted() {
    if (!resubmit && (jobId != null || gpu != null || tensorrtVersion != null)) {
      throw new BadRequestException(
          "--jobId, --gpu and --tensorrtVersion describe a new job. Add --resubmit.");
    }
    return resubmit;
  }

  /** Publishes the request and returns what to tell the user. */
  String submit(JobState state, JobPlace place) throws IOException {
    JobSpec old = state.spec();
    if (old == null) {
      throw new BadRequestException(
          "The log of job " + state.jobId() + " holds no readable request.");
    }
    String newId = jobId == null ? Names.newJobId() : Names.requireSafe("job id", jobId);
    Cluster cluster = place.requireRunning();
    if (!Connections.log(cluster, newId).isEmpty()) {
      throw new BadRequestException(
          "The cluster has a job named " + newId + ". Choose another --jobId.");
    }
    PoolChoice pool =
        new PoolChoice(
            old.pool().backend(),
            gpu != null ? gpu : old.pool().gpu(),
            tensorrtVersion != null ? tensorrtVersion : old.pool().tensorrtVersion());
    Accuracy accuracy =
        state.accepted() == null || ImplicitLimit.appliesTo(old)
            ? old.accuracy()
            : state.workload().accuracy();
    JobState fresh =
        Answers.ask(
            cluster,
            new Request(newId, old.with(pool, accuracy)),
            after -> after.spec() != null || after.stage().ended());
    if (fresh.stage() == JobStatus.Stage.REJECTED) {
      throw new BadRequestException("Job %s was rejected: %s".formatted(newId, fresh.message()));
    }
    return "Submitted job %s. 'routetuner status %s' follows it.".formatted(newId, newId);
  }
}
