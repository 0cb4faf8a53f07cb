package dev.routetuner.client.export;

import static dev.routetuner.testing.TestJobs.events;
import static dev.routetuner.testing.TestJobs.opening;
import static dev.routetuner.testing.TestJobs.timed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.JobEvent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobLogFileTest {
  @TempDir Path folder;

  @Test
  void aLogCutAnywhereGivesItsWholeEvents() throws IOException {
    List<JobEvent> events = events("job", opening("d"), timed("d", 1));
    Path file = folder.resolve("log.avro");
    List<Long> ends = new ArrayList<>();
    try (JobLogFile log = JobLogFile.start(file, events.subList(0, 4))) {
      ends.add(Files.size(file));
      for (JobEvent event : events.subList(4, 6)) {
        log.append(event);
        ends.add(Files.size(file));
      }
    }
    byte[] whole = Files.readAllBytes(file);

    for (long size = ends.get(0); size <= whole.length; size++) {
      long cut = size;
      Files.write(file, Arrays.copyOf(whole, (int) cut));
      assertThat(JobLogFile.read(file))
          .as("cut at %d", cut)
          .isEqualTo(events.subList(0, 3 + (int) ends.stream().filter(end -> end <= cut).count()));
    }
  }

  @Test
  void damageBeforeTheLastEventIsNeverTakenForTheEnd() throws IOException {
    List<JobEvent> events = events("job", opening("d"), timed("d", 1));
    Path file = folder.resolve("log.avro");
    long start;
    long end;
    try (JobLogFile log = JobLogFile.start(file, events.subList(0, 3))) {
      start = Files.size(file);
      log.append(events.get(3));
      end = Files.size(file);
      log.append(events.get(4));
      log.append(events.get(5));
    }
    byte[] whole = Files.readAllBytes(file);

    for (long at = start; at < end; at++) {
      byte[] damaged = whole.clone();
      damaged[(int) at] ^= (byte) 0xfe;
      Files.write(file, damaged);
      try {
        assertThat(JobLogFile.read(file)).as("damage at %d", at - start).hasSize(6);
      } catch (BadRequestException refusal) {
        assertThat(refusal).hasMessageContaining("log.avro is damaged");
      }
    }
  }

  @Test
  void anotherFileIsRefusedByName() throws IOException {
    Path file = Files.writeString(folder.resolve("notes.txt"), "not a log");

    assertThatThrownBy(() -> JobLogFile.read(file))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining("notes.txt is not a job log");
  }
}
