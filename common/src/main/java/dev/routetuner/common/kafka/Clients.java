package dev.routetuner.common.kafka;

import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.error.Errors;
import dev.routetuner.common.error.MachineException;
import dev.routetuner.common.registry.RegistryClient;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.ShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Makes Kafka's clients for one cluster, and puts their failures into words. */
final class Clients {
  private final ClusterAddress address;
  private final Map<String, Object> common = new HashMap<>();

  Clients(ClusterAddress address) {
    this.address = address;
    common.put("enable.metrics.push", "false");
    common.put("metric.reporters", "");
    common.put("retry.backoff.ms", "20");
    address
        .clientProperties()
        .forEach(
            (key, value) -> {
              if (!RegistryClient.owns(key) && !key.startsWith("routetuner.")) {
                common.put(key, value);
              }
            });
    common.put("bootstrap.servers", address.bootstrapServers());
  }

  Map<String, Object> properties() {
    return new HashMap<>(common);
  }

  Admin admin() {
    return create(Map.of(), Admin::create);
  }

  Producer<String, byte[]> producer() {
    return create(
        Map.of(
            "acks",
            "all",
            "linger.ms",
            "0",
            // What is sent during one request then shares the next, and a lone record does not
            // wait.
            "max.in.flight.requests.per.connection",
            "1",
            "max.block.ms",
            Long.toString(address.timeOut().toMillis()),
            "max.request.size",
            Integer.toString(Topics.MAX_RECORD_BYTES)),
        all -> new KafkaProducer<>(all, new StringSerializer(), new ByteArraySerializer()));
  }

  KafkaConsumer<String, byte[]> consumer(Map<String, String> more) {
    Map<String, String> own = new HashMap<>(more);
    own.put("allow.auto.create.topics", "false");
    own.put("auto.offset.reset", "earliest");
    own.put("enable.auto.commit", "false");
    own.put("isolation.level", "read_committed");
    return create(
        own,
        all -> new KafkaConsumer<>(all, new StringDeserializer(), new ByteArrayDeserializer()));
  }

  ShareConsumer<String, byte[]> shareConsumer(String group, int records) {
    return create(
        Map.of(
            "group.id", group,
            "allow.auto.create.topics", "false",
            "share.acknowledgement.mode", "explicit",
            "share.acquire.mode", "record_limit",
            "max.poll.records", Integer.toString(records),
            // Closing waits for the fetch in flight, and so does a fetch from another broker.
            "fetch.max.wait.ms", "200"),
        all ->
            new KafkaShareConsumer<>(all, new StringDeserializer(), new ByteArrayDeserializer()));
  }

  private <C> C create(Map<String, String> own, Function<Map<String, Object>, C> constructor) {
    Map<String, Object> all = properties();
    all.putAll(own);
    try {
      return constructor.apply(all);
    } catch (KafkaException e) {
      // The JAAS parser quotes the words that it stumbles on, which may be the password.
      if (Arrays.stream(rootOf(e).getStackTrace())
          .anyMatch(frame -> frame.getClassName().endsWith(".JaasConfig"))) {
        throw new BadRequestException(
            "The client property sasl.jaas.config is malformed. Its form is:"
                + " <login module> required username=\"...\" password=\"...\";");
      }
      throw failure("connect", e);
    }
  }

  /** Says that {@code action} failed, where, and why. */
  MachineException failure(String action, Throwable error) {
    Throwable root = rootOf(error);
    if (root instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    String why =
        root instanceof TimeoutException
                || root instanceof org.apache.kafka.common.errors.TimeoutException
            ? "it did not answer in time. Check the address and the security settings."
            : Errors.describe(root);
    return new MachineException(
        "Cannot %s with Kafka at %s: %s".formatted(action, address.bootstrapServers(), why), error);
  }

  private static Throwable rootOf(Throwable error) {
    Throwable cause = error.getCause();
    return cause == null ? error : rootOf(cause);
  }
}
