package dev.routetuner.ops.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.routetuner.ops.testing.Tools;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.avro.generic.GenericRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A log that a release wrote keeps giving the result and the exit code that its live run gave. */
class ReleasedLogsTest {
  /** Words of a release that were wrong, and the words that replace them. */
  private static final Map<String, String> CORRECTED = Map.of();

  /** Warnings that a release should have given, by the name of the case. */
  private static final Map<String, String> ADDED =
      Map.of(
          "cancelled",
          "The search did not finish: no route has an outcome. The verdict no-valid-engine says only that no engine has passed so far.");

  private static final String RELEASES = "dev.routetuner.ops.api.Release#all";

  @TempDir Path folder;

  @ParameterizedTest
  @MethodSource(RELEASES)
  void aFullSearch(Release release) throws IOException {
    JsonNode result = replay(release.file("job-log.avro"), release.file("result.json"), 0);

    assertThat(result.path("candidates")).hasSize(4);
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void aGain(Release release) throws IOException {
    JsonNode result = replayAuto(release, "gain", 0);

    assertThat(result.path("verdict").asText()).isEqualTo("improved");
    assertThat(result.at("/interval/low").asDouble()).isGreaterThan(1);
    assertThat(result.at("/winner/contributions")).isNotEmpty();
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void aPrecisionRepair(Release release) throws IOException {
    JsonNode result = replayAuto(release, "repair", 0);

    assertThat(result.path("candidates"))
        .filteredOn(row -> row.path("route").asText().contains("-precision:except="))
        .extracting(row -> row.path("outcome").asText())
        .contains("valid", "inaccurate");
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void anInvalidDefault(Release release) throws IOException {
    JsonNode result = replayAuto(release, "invalid-default", 0);

    assertThat(result.path("verdict").asText()).isEqualTo("default-invalid");
    assertThat(result.at("/candidates/0/reason").asText("")).isNotEmpty();
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void noWinner(Release release) throws IOException {
    assertThat(replayAuto(release, "no-winner", 1).path("winner").isNull()).isTrue();
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void aResumedJob(Release release) throws IOException {
    replayAuto(release, "resumed", 0);

    assertThat(Release.events(release.file("logs/resumed.avro")))
        .extracting(event -> ((GenericRecord) event.get("fact")).getSchema().getName())
        .containsSubsequence("Measured", "Resumed", "Judged", "Finished");
  }

  /** Only a GPU's pace is followed, so a release has this log only if it was added by hand. */
  @Test
  void drift() throws IOException {
    List<Release> releases = Release.with("logs/drift.avro");
    assertThat(releases).isNotEmpty();
    for (Release release : releases) {
      replayAuto(release, "drift", 0);

      assertThat(Release.facts(release.file("logs/drift.avro"), "Measured"))
          .flatExtracting(measured -> measured.findValues("drift"))
          .anyMatch(drift -> Math.abs(drift.asDouble() - 1) > 0.02);
    }
  }

  @Test
  void onlyANewKeyIsNoDifference() throws IOException {
    JsonNode recorded = Release.JSON.readTree("{\"a\":[{\"b\":null}]}");
    for (String today : List.of("{}", "{\"a\":[]}", "{\"a\":[{}]}", "{\"a\":[{\"b\":1}]}")) {
      assertThat(Release.differences("", recorded, Release.JSON.readTree(today))).hasSize(1);
    }
    assertThat(
            Release.differences(
                "", recorded, Release.JSON.readTree("{\"a\":[{\"b\":null,\"c\":1}]}")))
        .isEmpty();
  }

  private JsonNode replayAuto(Release release, String name, int exitCode) throws IOException {
    JsonNode result =
        replay(
            release.file("logs/" + name + ".avro"),
            release.file("logs/" + name + ".json"),
            exitCode);
    assertThat(result.at("/setting/search").asText()).isEqualTo("auto");
    assertThat(result.path("stage").asText()).isEqualTo("finished");
    return result;
  }

  /** Returns the recorded result. */
  private JsonNode replay(Path log, Path result, int exitCode) throws IOException {
    Path replayed = folder.resolve("result.json");
    Tools.routetuner("replay", log.toString(), "--dataDir=" + folder, "--exportResult=" + replayed)
        .assertExit(exitCode);
    JsonNode recorded = Release.json(result);
    assertKept(log.getFileName().toString(), recorded, Release.json(replayed));
    return recorded;
  }

  /** Today's result has the recorded value for every recorded key. */
  static void assertKept(String name, JsonNode recorded, JsonNode today) throws IOException {
    String text = recorded.toString();
    for (Map.Entry<String, String> correction : CORRECTED.entrySet()) {
      text = text.replace(correction.getKey(), correction.getValue());
    }
    JsonNode expected = Release.JSON.readTree(text);
    String added = ADDED.get(name);
    if (added != null && !text.contains(added)) {
      expected.withArrayProperty("warnings").add(added);
    }
    assertThat(Release.differences(name, expected, today)).isEmpty();
  }
}
