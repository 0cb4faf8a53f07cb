package dev.routetuner.ops.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.routetuner.ops.testing.Product;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Goes on with what a release's {@code tune} left. Its files name a folder and a CPU, so those are
 * first replaced by what the release would have written here.
 */
class ReleasedJobIT {
  private static final String RELEASES = "dev.routetuner.ops.api.Release#all";
  private static final String LOG = "data/jobs/resumed/log.avro";
  private static final String[] CONTINUE = {"--continue", "--tuningCacheFile=tune.jsonl"};

  @TempDir Path folder;

  @ParameterizedTest
  @MethodSource(RELEASES)
  void aSuspendedJobGoesOnWithoutBuildingAFinishedRouteAgain(Release release) throws Exception {
    Product product = suspendedHere(release);
    Path log = product.file(LOG);
    JsonNode suspended = Release.json(product.file("result.json"));
    List<JsonNode> finished =
        suspended
            .path("candidates")
            .valueStream()
            .filter(row -> row.hasNonNull("latency"))
            .toList();
    List<JsonNode> rows = product.rows("tune.jsonl");
    assertThat(suspended.at("/setting/search").asText()).isEqualTo("auto");
    assertThat(Release.facts(log, "FinalPlanned")).isEmpty();
    assertThat(finished.stream().map(row -> row.get("phase")).distinct()).hasSizeGreaterThan(2);

    product.start(Release.TWO_CORES, CONTINUE).end().assertExit(0);

    JsonNode result = Release.json(product.file("result.json"));
    assertThat(result.path("stage").asText()).isEqualTo("finished");
    assertThat(result.path("finalists")).isNotEmpty();
    assertThat(Release.sha256(Files.readAllBytes(product.file("m.plan"))))
        .isEqualTo(result.at("/winner/engineDigest").asText());
    for (JsonNode row : finished) {
      List<JsonNode> same =
          result
              .path("candidates")
              .valueStream()
              .filter(other -> settings(other).equals(settings(row)))
              .toList();
      assertThat(same).as("the rows of %s", row.get("route")).hasSize(1);
      JsonNode measured = row.<ObjectNode>deepCopy().retain("id", "outcome", "latency", "losses");
      assertThat(Release.differences(row.get("route").asText(), measured, same.get(0))).isEmpty();
    }
    assertThat(Release.facts(log, "Judged"))
        .extracting(judged -> judged.get("candidateId"))
        .doesNotHaveDuplicates();
    JsonNode rowsNow =
        Release.JSON.valueToTree(
            product.rows("tune.jsonl").stream()
                .filter(
                    row -> rows.stream().anyMatch(old -> old.get("iter").equals(row.get("iter"))))
                .toList());
    assertThat(Release.differences("tune.jsonl", Release.JSON.valueToTree(rows), rowsNow))
        .isEmpty();
  }

  @ParameterizedTest
  @MethodSource(RELEASES)
  void sigtermEndsItWith143AndKeepsItsLog(Release release) throws Exception {
    Product product = suspendedHere(release);
    List<JsonNode> judged = Release.facts(product.file(LOG), "Judged");

    try (Product.Running running = product.start(Release.TWO_CORES, CONTINUE)) {
      running.awaitErr("Continuing job").process().destroy();
      running.end().assertExit(143);
    }

    List<JsonNode> kept = Release.facts(product.file(LOG), "Judged");
    assertThat(kept.stream().map(fact -> fact.get("candidateId")))
        .containsAll(judged.stream().map(fact -> fact.get("candidateId")).toList());
  }

  private Product suspendedHere(Release release) throws IOException {
    release.unpack("suspended.zip", folder);
    Product product = Product.in(folder);
    moveToThisCpu(product.file(LOG));
    Path cache = product.file("tune.jsonl");
    String recordedIn = product.lines("tune.jsonl").get(0).at("/routetuner/working_dir").asText();
    Files.writeString(cache, Files.readString(cache).replace(recordedIn, folder.toString()));
    return product;
  }

  private static Set<String> settings(JsonNode row) {
    return Set.of(row.get("route").asText().split(" ", -1));
  }

  private static void moveToThisCpu(Path log) throws IOException {
    ByteArrayOutputStream moved = new ByteArrayOutputStream();
    try (DataFileReader<GenericRecord> reader =
            new DataFileReader<>(log.toFile(), new GenericDatumReader<>());
        DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
      writer.setMeta("routetuner.format", reader.getMeta("routetuner.format"));
      writer.create(reader.getSchema(), moved);
      for (GenericRecord event : reader) {
        GenericRecord fact = (GenericRecord) event.get("fact");
        if (fact.getSchema().getName().equals("Accepted")) {
          GenericRecord pool = (GenericRecord) fact.get("pool");
          assertThat(pool.get("id")).hasToString(idOf(pool));
          pool.put("device", Release.thisCpu());
          pool.put("id", idOf(pool));
        }
        writer.append(event);
      }
    }
    Files.write(log, moved.toByteArray());
  }

  /** Work is addressed to a pool by this id, so builders must go on deriving the same one. */
  private static String idOf(GenericRecord pool) {
    String identity =
        pool.get("device").toString() + new TreeMap<>((Map<?, ?>) pool.get("versions"));
    return pool.get("backend") + "-" + Release.sha256(identity.getBytes(UTF_8)).substring(0, 10);
  }
}
