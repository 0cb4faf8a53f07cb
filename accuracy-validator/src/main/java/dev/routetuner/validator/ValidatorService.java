package dev.routetuner.validator;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.pool.PoolEvent.Heartbeat;
import dev.routetuner.core.work.BuildReport;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.platform.kafka.Announcer;
import dev.routetuner.platform.kafka.Cluster;
import dev.routetuner.platform.kafka.PoisonGuard;
import dev.routetuner.platform.kafka.Topics;
import dev.routetuner.platform.kafka.WorkQueue;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Takes builds from their topic and logs each one's outcome together with its verdict. */
public final class ValidatorService implements AutoCloseable {
  /** While judging is quick, this many more builds are in hand, so their facts travel together. */
  private static final int LANES = 16;

  private final WorkQueue<BuildReport> queue;
  private final Announcer announcer;

  private ValidatorService(WorkQueue<BuildReport> queue, Announcer announcer) {
    this.queue = queue;
    this.announcer = announcer;
  }

  /**
   * Starts judging.
   *
   * @param timeOut the limit for one call of a named validator
   * @param slots how many builds are judged at once
   */
  public static ValidatorService start(
      Cluster cluster,
      ArtifactStore store,
      Validators validators,
      Duration timeOut,
      int slots,
      MeterRegistry meters) {
    if (timeOut.toMillis() <= 0) {
      throw new BadRequestException("--validatorTimeOut must be more than 0 seconds.");
    }
    Gauge.builder("routetuner.validation.stuck.calls", validators, Validators::stuckCalls)
        .description("Calls of validators that passed their time-out and cannot be stopped")
        .register(meters);
    ReportHandler handler =
        new ReportHandler(
            new Judge(store, validators, timeOut),
            event -> cluster.sendAndWait(Topics.JOB_LOG, event.jobId(), event),
            slots,
            meters);
    PoisonGuard<BuildReport> guard =
        new PoisonGuard<>(store, "judging", BuildReport::jobId, BuildReport::candidateId, handler);
    String member = "validator-" + UUID.randomUUID();
    return new ValidatorService(
        cluster.workQueue(Topics.BUILDS, slots, LANES, guard),
        Announcer.start(
            cluster,
            () ->
                new Heartbeat(
                    member,
                    null,
                    slots,
                    guard.heldBeside(handler.held()),
                    validators.names(),
                    List.of(),
                    Map.of())));
  }

  /** Whether it still takes builds. */
  public boolean healthy() {
    return queue.healthy();
  }

  /** Takes no more builds, and waits until those in hand are logged. */
  public void drain() {
    queue.drain();
  }

  /** Stops the validators that are running, and gives their builds back to the topic. */
  @Override
  public void close() {
    queue.close();
    announcer.close();
  }
}
