package dev.routetuner.builder;

import dev.routetuner.builder.service.DeviceGroup;
import dev.routetuner.builder.service.Devices;
import dev.routetuner.builder.service.JobWatch;
import dev.routetuner.builder.service.LocalModels;
import dev.routetuner.builder.service.Tasks;
import dev.routetuner.builder.service.WorkHandler;
import dev.routetuner.builder.service.WorkResult;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.pool.PoolEvent;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.platform.kafka.Announcer;
import dev.routetuner.platform.kafka.Cluster;
import dev.routetuner.platform.kafka.PoisonGuard;
import dev.routetuner.platform.kafka.Reader;
import dev.routetuner.platform.kafka.Received;
import dev.routetuner.platform.kafka.Topics;
import dev.routetuner.platform.kafka.WorkQueue;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins a builder's devices to a cluster: it announces their pools and takes those pools' work. */
public final class BuilderService implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(BuilderService.class);
  private static final Duration POLL = Duration.ofSeconds(1);

  /** A shorter wait for a device may be for the job's own validator, or for a spare worker. */
  private static final Duration BLOCKED = Duration.ofSeconds(1);

  private final Cluster cluster;
  private final ArtifactStore store;
  private final Devices devices;
  private final MeterRegistry meters;
  private final LocalModels models;
  private final JobWatch jobs = new JobWatch();
  private final List<WorkQueue<WorkItem>> queues = new ArrayList<>();
  private final List<Announcer> announcers = new ArrayList<>();
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile @Nullable Reader statuses;
  private volatile boolean draining;

  private BuilderService(
      Cluster cluster, ArtifactStore store, Devices devices, MeterRegistry meters) {
    this.cluster = cluster;
    this.store = store;
    this.devices = devices;
    this.meters = meters;
    models = new LocalModels(store, devices);
  }

  /**
   * Starts with workers that were launched earlier, and closes them when it closes or fails to
   * start. The cluster must have its fixed topics.
   *
   * @throws BadRequestException if the back end cannot start
   */
  public static BuilderService start(
      Cluster cluster, ArtifactStore store, LocalBuilder builder, MeterRegistry meters) {
    Devices devices = builder.devices();
    BuilderService service = new BuilderService(cluster, store, devices, meters);
    try {
      FunctionCounter.builder("routetuner.worker.restarts", devices, Devices::workersLost)
          .description("Workers that died or were killed, and are replaced")
          .register(meters);
      // A rate misses the first event of a series that did not start at zero.
      meters.timer("routetuner.build.duration", "outcome", "built");
      meters.timer("routetuner.timing.duration", "kind", "measure");
      meters.timer("routetuner.timing.duration", "kind", "final");
      service.followStatuses();
      devices.groups().forEach(service::join);
      return service;
    } catch (RuntimeException e) {
      service.close();
      throw e;
    }
  }

  /** Whether it still takes work in every pool. */
  public boolean healthy() {
    return queues.stream().allMatch(WorkQueue::healthy);
  }

  /** Takes no more work, and waits for the work in hand. */
  public void drain() {
    draining = true;
    // At once, or one pool would go on taking work while another finishes.
    List<Thread> drains = queues.stream().map(queue -> new Thread(queue::drain, "drain")).toList();
    drains.forEach(Thread::start);
    try {
      for (Thread drain : drains) {
        drain.join();
      }
    } catch (InterruptedException e) {
      drains.forEach(Thread::interrupt);
      Thread.currentThread().interrupt();
    }
  }

  /** Kills the workers, and gives the work in hand back to its queue. */
  @Override
  public void close() {
    closed.countDown();
    Reader reader = statuses;
    if (reader != null) {
      reader.wakeup();
    }
    queues.forEach(WorkQueue::close);
    devices.close();
    announcers.forEach(Announcer::close);
  }

  private void join(DeviceGroup group) {
    String poolId = group.offer().pool().id();
    String memberId = "builder-" + UUID.randomUUID();
    CompletableFuture<WorkQueue<WorkItem>> queue = new CompletableFuture<>();
    WorkHandler handler =
        new WorkHandler(
            new Tasks(devices, group, store, models, () -> queue.join().standIn(), meters),
            store,
            jobs,
            this::publish);
    cluster.ensurePool(poolId);
    PoisonGuard<WorkItem> guard =
        new PoisonGuard<>(store, "doing", WorkItem::jobId, WorkItem::workId, handler);
    queue.complete(
        cluster.workQueue(Topics.candidates(poolId), group.slots(), group.slots(), guard));
    queues.add(queue.join());
    cluster.sendAndWait(Topics.POOLS, poolId, new PoolEvent(group.offer()));
    announcers.add(
        Announcer.start(
            cluster,
            () ->
                new PoolEvent.Heartbeat(
                    memberId,
                    poolId,
                    draining ? 0 : group.slots(),
                    guard.heldBeside(handler.held()),
                    List.of(),
                    handler.blocked(BLOCKED),
                    handler.building())));
    log.info(
        "Building on {} with up to {} workers.", group.offer().pool().describe(), group.slots());
  }

  private void publish(WorkItem work, WorkResult answer) {
    if (answer instanceof WorkResult.Report built) {
      cluster.sendAndWait(Topics.BUILDS, work.key(), built.report());
    } else {
      Fact fact = ((WorkResult.Logged) answer).fact();
      cluster.sendAndWait(
          Topics.JOB_LOG,
          work.jobId(),
          new JobEvent(work.jobId(), System.currentTimeMillis(), fact));
    }
  }

  /** Catches up first, so that no work is started for a job that ended long ago. */
  private void followStatuses() {
    Reader reader = cluster.reader();
    try {
      reader.follow(Topics.JOB_STATUS, this::onStatus).catchUp();
    } catch (RuntimeException e) {
      reader.close();
      throw e;
    }
    statuses = reader;
    Thread thread = new Thread(() -> keepReading(reader), "builder-job-status");
    thread.setDaemon(true);
    thread.start();
  }

  private void keepReading(Reader reader) {
    try (reader) {
      while (closed.getCount() > 0) {
        try {
          reader.poll(POLL);
        } catch (RuntimeException e) {
          log.warn("Cannot read the jobs' status: {}", Errors.describe(e));
          if (closed.await(POLL.toMillis(), TimeUnit.MILLISECONDS)) {
            return;
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void onStatus(Received<JobStatus> received) {
    JobStatus status = received.value();
    if (status != null) {
      jobs.update(status);
      if (status.stage().ended()) {
        models.jobEnded(status.jobId());
      }
    }
  }
}
