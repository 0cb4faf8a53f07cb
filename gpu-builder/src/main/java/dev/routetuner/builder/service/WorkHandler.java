package dev.routetuner.builder.service;

import dev.routetuner.builder.worker.DeviceLease;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.work.Task;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.SafeNames;
import dev.routetuner.platform.kafka.PoisonGuard;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Does one pool's work, from its delivery to its answer. Several threads call it at once. */
public final class WorkHandler implements PoisonGuard.Handler<WorkItem> {
  private static final Logger log = LoggerFactory.getLogger(WorkHandler.class);

  private final ArtifactStore store;
  private final JobWatch jobs;
  private final BiConsumer<WorkItem, WorkResult> publisher;
  private final Tasks tasks;
  private final Map<Thread, WorkItem> held = new ConcurrentHashMap<>();

  /** {@code publisher} returns once the answer is safe. */
  public WorkHandler(
      Tasks tasks, ArtifactStore store, JobWatch jobs, BiConsumer<WorkItem, WorkResult> publisher) {
    this.tasks = tasks;
    this.store = store;
    this.jobs = jobs;
    this.publisher = publisher;
  }

  @FunctionalInterface
  private interface Attempt {
    WorkResult answer(Supplier<ArtifactStore> scope) throws InterruptedException;
  }

  /** The keys of the work in hand. */
  public List<String> held() {
    return held.values().stream().map(WorkItem::key).sorted().toList();
  }

  /** The keys of the work that has waited for {@code least}, while its job has no device here. */
  public List<String> blocked(Duration least) {
    Set<String> running = new HashSet<>();
    List<WorkItem> waiting = new ArrayList<>();
    for (DeviceLease lease : tasks.leases()) {
      WorkItem work = held.get(lease.thread());
      Duration waited = lease.waited();
      if (work != null && waited == null) {
        running.add(work.jobId());
      } else if (work != null && waited != null && waited.compareTo(least) >= 0) {
        waiting.add(work);
      }
    }
    return waiting.stream()
        .filter(work -> !running.contains(work.jobId()))
        .map(WorkItem::key)
        .sorted()
        .toList();
  }

  /** The seconds that each build under way has run, by its key. */
  public Map<String, Double> building() {
    Map<String, Double> seconds = new HashMap<>();
    for (DeviceLease lease : tasks.leases()) {
      WorkItem work = held.get(lease.thread());
      Duration time = lease.building();
      if (work != null && time != null) {
        seconds.put(work.key(), (double) time.toSeconds());
      }
    }
    return seconds;
  }

  /**
   * Publishes one answer, or none if the job no longer wants it.
   *
   * @throws InterruptedException if the builder is stopping, and another should take the work
   */
  @Override
  public void handle(WorkItem work, boolean repeated) throws InterruptedException {
    respond(work, scope -> tasks.perform(work, scope));
  }

  @Override
  public void giveUp(WorkItem work, int unanswered) throws InterruptedException {
    String why =
        "This work took down the builders that tried it: %d deliveries went unanswered."
            .formatted(unanswered);
    respond(work, scope -> WorkResult.failed(work, new Failure(FailureKind.CRASHED, why)));
  }

  private void respond(WorkItem work, Attempt attempt) throws InterruptedException {
    if (!SafeNames.isSafe(work.jobId()) || !SafeNames.isSafe(work.workId())) {
      log.warn("Dropping work whose job id or work id is not allowed.");
      return;
    }
    held.put(Thread.currentThread(), work);
    try (MDC.MDCCloseable job = MDC.putCloseable("job", work.jobId());
        MDC.MDCCloseable candidate = MDC.putCloseable("candidate", work.workId())) {
      WorkResult answer = answerIfWanted(work, attempt);
      if (answer == null) {
        log.debug("The job no longer wants this work.");
      } else {
        if (answer instanceof WorkResult.Report sent
            && sent.report().outcome() instanceof Failure failure) {
          log.info(
              "The {} failed ({}): {}",
              work.task() instanceof Task.Build ? "build" : "run",
              failure.kind().label(),
              failure.message());
        }
        publisher.accept(work, answer);
      }
    } finally {
      held.remove(Thread.currentThread());
    }
  }

  private @Nullable WorkResult answerIfWanted(WorkItem work, Attempt attempt)
      throws InterruptedException {
    JobWatch.Ticket ticket = jobs.begin(work);
    if (ticket == null) {
      return null;
    }
    AtomicBoolean stored = new AtomicBoolean();
    try {
      WorkResult answer =
          attempt.answer(
              () -> {
                stored.set(true);
                return store.scope(work.jobId(), work.workId());
              });
      if (ticket.finish()) {
        return answer;
      }
    } catch (InterruptedException e) {
      if (ticket.finish()) {
        throw e;
      }
    } finally {
      ticket.finish();
    }
    if (stored.get() && jobs.isDisposable(work)) {
      try {
        store.remove(work.jobId(), work.workId());
      } catch (IOException e) {
        log.warn("Cannot remove what cancelled work stored: {}", Errors.describe(e));
      }
    }
    return null;
  }
}
