package dev.routetuner.ops.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.common.testing.SharedData;
import dev.routetuner.ops.Main;
import dev.routetuner.ops.display.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A log that a release wrote keeps giving the result that its live run gave. */
class ReleasedLogsTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Sentences for people, which may be reworded. */
  private static final Set<String> PROSE = Set.of("message", "reason", "summary", "warnings");

  @Test
  void everyRecordedLogReplaysToItsResult(@TempDir Path folder) throws IOException {
    List<Path> releases;
    try (Stream<Path> folders = Files.list(SharedData.projectRoot().resolve("schemas/released"))) {
      releases = folders.toList();
    }
    assertThat(releases).isNotEmpty();
    for (Path release : releases) {
      Path replayed = folder.resolve("result.json");
      ByteArrayOutputStream said = new ByteArrayOutputStream();
      PrintStream out = new PrintStream(said, true, UTF_8);
      List<String> line =
          List.of(
              "replay",
              release.resolve("job-log.avro").toString(),
              "--dataDir=" + folder,
              "--exportResult=" + replayed);

      assertThat(Main.run(line, new Terminal(out, out, 0))).as(said.toString(UTF_8)).isZero();

      JsonNode recorded = JSON.readTree(release.resolve("result.json").toFile());
      assertThat(recorded.path("candidates")).hasSizeGreaterThan(1);
      assertKept(release.getFileName().toString(), recorded, JSON.readTree(replayed.toFile()));
    }
  }

  /** Today's result may have more fields. */
  private static void assertKept(String path, JsonNode recorded, JsonNode today) {
    if (recorded.isObject()) {
      recorded
          .propertyStream()
          .filter(field -> !PROSE.contains(field.getKey()))
          .forEach(
              field ->
                  assertKept(
                      path + "/" + field.getKey(), field.getValue(), today.path(field.getKey())));
    } else if (recorded.isArray()) {
      assertThat(today).as(path).hasSameSizeAs(recorded);
      for (int i = 0; i < recorded.size(); i++) {
        assertKept(path + "/" + i, recorded.get(i), today.path(i));
      }
    } else {
      assertThat(today.toString()).as(path).isEqualTo(recorded.toString());
    }
  }
}
