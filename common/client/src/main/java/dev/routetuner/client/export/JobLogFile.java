package dev.routetuner.client.export;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.platform.kafka.Topics;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.file.SeekableFileInput;
import org.apache.avro.file.SeekableInput;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;

/**
 * A job's log as an Avro container file. Each event is flushed as a block of its own, so a kill
 * costs at most the event that was being written.
 */
public final class JobLogFile implements Closeable {
  private static final String VERSION_KEY = "routetuner.format";
  private static final long VERSION = 1;

  private final DataFileWriter<GenericRecord> writer;

  private JobLogFile(DataFileWriter<GenericRecord> writer) {
    this.writer = writer;
  }

  /** Replaces {@code file} with {@code events} in one step, and opens it for more. */
  public static JobLogFile start(Path file, List<JobEvent> events) throws IOException {
    write(file, events);
    return new JobLogFile(newWriter().appendTo(file.toFile()));
  }

  /** Writes a whole log in one step. */
  @SuppressWarnings("resource") // The stream belongs to writeAtomically.
  public static void write(Path file, List<JobEvent> events) throws IOException {
    SafeFiles.writeAtomically(
        file,
        out -> {
          DataFileWriter<GenericRecord> writer =
              newWriter().setMeta(VERSION_KEY, VERSION).create(schema(), out);
          for (JobEvent event : events) {
            writer.append(Topics.JOB_LOG.mapper().toAvro(event));
          }
          writer.flush();
        });
  }

  /** Reads every whole event; a torn last one is left out. */
  public static List<JobEvent> read(Path file) throws IOException {
    List<JobEvent> events = new ArrayList<>();
    try (SeekableInput in = new SeekableFileInput(file.toFile());
        DataFileReader<GenericRecord> reader = open(file, in)) {
      try {
        while (reader.hasNext()) {
          events.add(Topics.JOB_LOG.mapper().fromAvro(reader.next()));
        }
      } catch (AvroRuntimeException | BadRequestException e) {
        if (!(e.getCause() instanceof EOFException)) {
          throw new BadRequestException(damaged(file, events, Errors.describe(e)), e);
        }
      }
      if (hasLaterBlock(reader, in.length())) {
        throw new BadRequestException(damaged(file, events, "the next one has a wrong length."));
      }
    }
    return events;
  }

  private static String damaged(Path file, List<JobEvent> whole, String how) {
    return "The job log %s is damaged after %d events: %s".formatted(file, whole.size(), how);
  }

  /** Damage can look like the end of the file, but only a torn block is the last. */
  private static boolean hasLaterBlock(DataFileReader<?> reader, long length) throws IOException {
    try {
      reader.sync(reader.previousSync());
      return reader.previousSync() < length;
    } catch (EOFException noMarker) {
      return false;
    }
  }

  public void append(JobEvent event) throws IOException {
    writer.append(Topics.JOB_LOG.mapper().toAvro(event));
    writer.flush();
  }

  @Override
  public void close() throws IOException {
    writer.close();
  }

  private static DataFileReader<GenericRecord> open(Path file, SeekableInput in) {
    DataFileReader<GenericRecord> reader;
    try {
      reader = new DataFileReader<>(in, Topics.JOB_LOG.mapper().datumReader());
    } catch (IOException e) {
      throw new BadRequestException(
          "%s is not a job log: %s".formatted(file, Errors.describe(e)), e);
    }
    String version = reader.getMetaString(VERSION_KEY);
    if (!String.valueOf(VERSION).equals(version)) {
      throw new BadRequestException(
          version == null
              ? file + " is not a job log."
              : "%s has job log format %s, which needs a later routetuner."
                  .formatted(file, version));
    }
    return reader;
  }

  private static DataFileWriter<GenericRecord> newWriter() {
    return new DataFileWriter<>(new GenericDatumWriter<>(schema()));
  }

  private static Schema schema() {
    return Topics.JOB_LOG.schema();
  }
}
