"""A routetuner client for a store in a folder. docs/events.md describes what it sends and reads."""

import hashlib
import io
import os
import time
import uuid
from pathlib import Path

import numpy
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

REQUESTS = "routetuner.requests"
STATUS = "routetuner.job-status"
RUNNING = ("WAITING", "SEARCHING", "FINAL")
PATIENCE_SECONDS = 30


class Store:
    """Files by SHA-256. A scope is () for what clients submit, or (job id, work id)."""

    def __init__(self, root):
        self.root = Path(root)

    def put(self, stream):
        """Stores a binary stream and returns its Artifact."""
        folder = self.root / "sha256"
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f".{uuid.uuid4()}.partial"
        try:
            with open(partial, "wb") as out:
                artifact = _copy(stream, out)
            os.replace(partial, folder / artifact["digest"])
            return artifact
        finally:
            partial.unlink(missing_ok=True)

    def put_file(self, path):
        with open(path, "rb") as stream:
            return self.put(stream)

    def put_tensor(self, name, array):
        """Stores an array's bare elements and returns its Tensor."""
        elements = array.astype(array.dtype.newbyteorder("<")).tobytes(order="C")
        return {
            "name": name,
            "type": array.dtype.name.upper().replace("FLOAT", "FP"),
            "shape": list(numpy.shape(array)),
            "data": self.put(io.BytesIO(elements)),
        }

    def export(self, job_id, work_id, artifact, target):
        """Copies what a job produced to `target`, which appears only if the digest is right."""
        source = self.root / "jobs" / job_id / work_id / "sha256" / artifact["digest"]
        partial = Path(f"{target}.partial")
        try:
            with open(source, "rb") as stream, open(partial, "wb") as out:
                if _copy(stream, out) != artifact:
                    raise OSError(f"{source} is corrupt")
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


class Client:
    """`kafka` and `registry` are the settings of Confluent's clients, TLS and SASL included."""

    def __init__(self, kafka, registry):
        self.kafka = kafka
        self.registry = SchemaRegistryClient(registry)

    def submit(self, job_id, spec):
        self._send(job_id, ("dev.routetuner.schemas.JobSpec", spec))

    def cancel(self, job_id, reason=""):
        self._send(job_id, ("dev.routetuner.schemas.Cancel", {"reason": reason}))

    def follow(self, job_id, seconds):
        """Yields the job's statuses up to its last, or raises TimeoutError."""
        decode = AvroDeserializer(self.registry)
        context = SerializationContext(STATUS, MessageField.VALUE)
        # librdkafka wants a group id, though the partitions are assigned and nothing is committed.
        consumer = Consumer({"group.id": "routetuner-client", **self.kafka, "enable.auto.commit": False})
        try:
            topic = consumer.list_topics(STATUS, timeout=PATIENCE_SECONDS).topics[STATUS]
            if topic.error:
                raise KafkaException(topic.error)
            consumer.assign([TopicPartition(STATUS, each, OFFSET_BEGINNING) for each in topic.partitions])
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                message = consumer.poll(0.5)
                if message is None:
                    continue
                if message.error():
                    raise KafkaException(message.error())
                if message.key() == job_id.encode() and message.value():
                    status = decode(message.value(), context)
                    yield status
                    if status["stage"] not in RUNNING:
                        return
            raise TimeoutError(f"job {job_id} has not ended after {seconds} s")
        finally:
            consumer.close()

    def _send(self, job_id, action):
        # The service has registered the schema, and its defaults fill in what is left out.
        encode = AvroSerializer(self.registry, conf={"auto.register.schemas": False, "use.latest.version": True})
        value = encode({"jobId": job_id, "action": action}, SerializationContext(REQUESTS, MessageField.VALUE))
        errors = []
        producer = Producer({**self.kafka, "message.timeout.ms": PATIENCE_SECONDS * 1000})
        producer.produce(REQUESTS, value, job_id, on_delivery=lambda error, _: errors.append(error))
        producer.flush()
        if errors[0]:
            raise KafkaException(errors[0])


def _copy(stream, out):
    digest, size = hashlib.sha256(), 0
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
        out.write(chunk)
        size += len(chunk)
    return {"digest": digest.hexdigest(), "size": size}
