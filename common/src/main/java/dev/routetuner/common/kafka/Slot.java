package dev.routetuner.common.kafka;

import dev.routetuner.common.error.Errors;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ShareConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One member of a share group: it takes a record, and renews its lock until there is an answer. */
final class Slot {
  private static final Logger LOG = LoggerFactory.getLogger(Slot.class);
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final Duration RETRY = Duration.ofSeconds(1);
  private static final Duration CLOSE_TIME_OUT = Duration.ofSeconds(1);
  private static final int DEFAULT_LOCK_MS = 30_000;
  private static final int RENEWALS_PER_LOCK = 4;

  private final Clients clients;
  private final String topic;
  private final WorkRunner<?> runner;
  private final Thread thread;
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

  /** The answer to the latest record, which is pending while its handler runs. */
  private CompletableFuture<AcknowledgeType> answer =
      CompletableFuture.completedFuture(AcknowledgeType.ACCEPT);

  /** The consumer while it waits for work, which is the only time that it may be woken. */
  private @Nullable ShareConsumer<String, byte[]> idle;

  Slot(Clients clients, String topic, int index, WorkRunner<?> runner) {
    this.clients = clients;
    this.topic = topic;
    this.runner = runner;
    this.thread = Interrupts.daemon(topic + "-slot-" + index, this::run);
  }

  void start() {
    thread.start();
  }

  /** Ends the slot once the record in hand is answered. */
  synchronized void stop() {
    if (stopped.complete(true) && idle != null) {
      idle.wakeup();
    }
  }

  boolean alive() {
    return thread.isAlive();
  }

  void join(long nanos) {
    Interrupts.join(thread, nanos);
  }

  private void run() {
    while (!stopped.isDone()) {
      try {
        ShareConsumer<String, byte[]> consumer = clients.shareConsumer(topic);
        try {
          consumer.subscribe(List.of(topic));
          while (!stopped.isDone()) {
            next(consumer).ifPresent(record -> hold(consumer, record));
          }
        } finally {
          consumer.close(CLOSE_TIME_OUT);
        }
      } catch (RuntimeException e) {
        // A new consumer would take more than this slot can do, so work in hand ends unlocked.
        answer.join();
        if (!stopped.isDone()) {
          LOG.warn("Joining the share group of {} afresh: {}", topic, Errors.describe(e));
          isDoneWithin(stopped, RETRY);
        }
      }
    }
  }

  private Optional<ConsumerRecord<String, byte[]>> next(ShareConsumer<String, byte[]> consumer) {
    setIdle(consumer);
    try {
      return stopped.isDone() ? Optional.empty() : take(consumer, POLL, record -> true);
    } catch (WakeupException e) {
      return Optional.empty();
    } finally {
      setIdle(null);
    }
  }

  private synchronized void setIdle(@Nullable ShareConsumer<String, byte[]> consumer) {
    idle = consumer;
  }

  /** Polls for one wanted record, and releases any other. The poll carries the last answer. */
  private static Optional<ConsumerRecord<String, byte[]>> take(
      ShareConsumer<String, byte[]> consumer,
      Duration timeout,
      Predicate<ConsumerRecord<String, byte[]>> wanted) {
    ConsumerRecord<String, byte[]> taken = null;
    for (ConsumerRecord<String, byte[]> record : consumer.poll(timeout)) {
      if (taken == null && wanted.test(record)) {
        taken = record;
      } else {
        consumer.acknowledge(record, AcknowledgeType.RELEASE);
      }
    }
    return Optional.ofNullable(taken);
  }

  private void hold(ShareConsumer<String, byte[]> consumer, ConsumerRecord<String, byte[]> first) {
    answer = runner.start(first);
    Duration period =
        Duration.ofMillis(
            consumer.acquisitionLockTimeoutMs().orElse(DEFAULT_LOCK_MS) / RENEWALS_PER_LOCK);
    ConsumerRecord<String, byte[]> record = first;
    while (!isDoneWithin(answer, period)) {
      try {
        record = renew(consumer, record, period.multipliedBy(2));
      } catch (RuntimeException e) {
        LOG.warn("Lost the lock on {}, so it may run twice: {}", first.key(), Errors.describe(e));
        throw e;
      }
    }
    consumer.acknowledge(record, answer.join());
  }

  private static ConsumerRecord<String, byte[]> renew(
      ShareConsumer<String, byte[]> consumer,
      ConsumerRecord<String, byte[]> held,
      Duration timeout) {
    consumer.acknowledge(held, AcknowledgeType.RENEW);
    for (Optional<KafkaException> failure : consumer.commitSync(timeout).values()) {
      if (failure.isPresent()) {
        throw failure.get();
      }
    }
    Predicate<ConsumerRecord<String, byte[]>> same =
        record -> record.partition() == held.partition() && record.offset() == held.offset();
    Optional<ConsumerRecord<String, byte[]>> renewed;
    try {
      renewed = take(consumer, timeout, same);
    } catch (WakeupException cameAsTheRecordArrived) {
      renewed = take(consumer, timeout, same);
    }
    return renewed.orElseThrow(() -> new KafkaException("the broker did not renew it"));
  }

  private static boolean isDoneWithin(Future<?> future, Duration time) {
    try {
      future.get(time.toMillis(), TimeUnit.MILLISECONDS);
      return true;
    } catch (TimeoutException e) {
      return false;
    } catch (ExecutionException | InterruptedException e) {
      throw new IllegalStateException("A slot is not interrupted, and its futures do not fail", e);
    }
  }
}
