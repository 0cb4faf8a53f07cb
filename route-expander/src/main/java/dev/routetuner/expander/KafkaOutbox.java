package dev.routetuner.expander;

import dev.routetuner.common.job.JobEvent;
import dev.routetuner.common.kafka.Cluster;
import dev.routetuner.common.kafka.Topics;
import dev.routetuner.common.work.WorkItem;
import dev.routetuner.expander.drive.Outbox;

/** Sends decisions without waiting: the driver's own timers make up for one that is lost. */
@SuppressWarnings("FutureReturnValueIgnored")
record KafkaOutbox(Cluster cluster) implements Outbox {
  @Override
  public void log(JobEvent event) {
    cluster.send(Topics.JOB_LOG, event.jobId(), event);
  }

  @Override
  public void emit(String poolId, WorkItem work) {
    cluster.send(Topics.candidates(poolId), work.key(), work);
  }
}
