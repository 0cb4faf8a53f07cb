package dev.routetuner.platform.avro;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Cancel;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Request;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.request.Shapes;
import dev.routetuner.core.request.Timing;
import dev.routetuner.platform.kafka.Topics;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AvroMapperTest {
  private static final AvroMapper<Request> REQUESTS = Topics.REQUESTS.mapper();
  private static final String DIGEST = "ab".repeat(32);
  private static final Schema SMALL_REQUEST =
      new Schema.Parser()
          .parse(
              """
              {"type": "record", "name": "Request", "namespace": "dev.routetuner.schemas", "fields": [
                {"name": "jobId", "type": "string"},
                {"name": "action", "type": {"type": "record", "name": "JobSpec", "fields": [
                  {"name": "model", "type": {"type": "record", "name": "Model", "fields": [
                    {"name": "file", "type": {"type": "record", "name": "Artifact", "fields": [
                      {"name": "digest", "type": "string"}, {"name": "size", "type": "long"}
                    ]}}]}}]}}]}
              """);

  record Sample(String name, List<Long> numbers) {}

  private static final Schema SAMPLE = sample("name", "numbers", "long");

  private interface Writing {
    void to(Encoder out) throws IOException;
  }

  private static byte[] bytes(Writing writing) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    writing.to(EncoderFactory.get().directBinaryEncoder(out, null));
    return out.toByteArray();
  }

  private static byte[] smallRequest(String digest) throws IOException {
    return bytes(
        out -> {
          out.writeString("job");
          out.writeString(digest);
          out.writeLong(7);
        });
  }

  private static Schema sample(String text, String list, String item) {
    return SchemaBuilder.record("Sample")
        .fields()
        .requiredString(text)
        .name(list)
        .type(SchemaBuilder.array().items().type(item))
        .noDefault()
        .endRecord();
  }

  @Test
  void aRequestWithOnlyAJobIdAndAModelGetsTheDefaults() throws IOException {
    assertThat(REQUESTS.read(SMALL_REQUEST, smallRequest(DIGEST), 0))
        .isEqualTo(
            new Request(
                "job",
                new JobSpec(
                    new Model(new Artifact(DIGEST, 7), List.of()),
                    new PoolChoice("tensorrt", null, null),
                    new Search("fast", "", null, 0.01, true),
                    new Shapes(Map.of(), List.of()),
                    List.of(),
                    new Accuracy("l0", null, 1e-5, 1e-5, false, List.of()),
                    new Timing(200, 3, 10, true, false),
                    BuilderOptions.NONE,
                    0,
                    3600,
                    false,
                    List.of(),
                    false,
                    List.of())));
  }

  record Grown(long size, double share) {}

  record Grove(List<Grown> list, Map<String, Grown> map) {}

  private static Schema grove(Schema element) {
    return SchemaBuilder.record("Grove")
        .fields()
        .name("list")
        .type(Schema.createArray(element))
        .noDefault()
        .name("map")
        .type(Schema.createMap(element))
        .noDefault()
        .endRecord();
  }

  @Test
  void elementsOfARecordThatHasSinceGainedAFieldAreRead() throws IOException {
    Schema old = SchemaBuilder.record("Grown").fields().requiredLong("size").endRecord();
    Schema today =
        SchemaBuilder.record("Grown")
            .fields()
            .requiredLong("size")
            .name("share")
            .type()
            .doubleType()
            .doubleDefault(0.5)
            .endRecord();
    byte[] twoInAListAndOneInAMap = HexFormat.of().parseHex("04020400" + "0202610600");

    assertThat(
            new AvroMapper<>(Grove.class, grove(today)).read(grove(old), twoInAListAndOneInAMap, 0))
        .isEqualTo(
            new Grove(
                List.of(new Grown(1, 0.5), new Grown(2, 0.5)), Map.of("a", new Grown(3, 0.5))));
  }

  @Test
  void aRecordsOwnRefusalIsPassedOn() {
    assertThatThrownBy(() -> REQUESTS.read(SMALL_REQUEST, smallRequest("../etc"), 0))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining("SHA-256");
  }

  @Test
  void aValueOfAnotherTypeIsUnreadable() {
    assertThatThrownBy(() -> REQUESTS.read(SAMPLE, new byte[] {0, 0}, 0))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("missing required field");
  }

  @ParameterizedTest
  @CsvSource({
    "long, feffffff0e, claims 2013265919 bytes",
    "long, 01, claims -1 bytes",
    "long, 00feffffff0e02, cut short",
    "null, 00feffffff0e00, too many parts",
    "long, 0001100200, not of the size",
    "long, 00ffffffffffffffffffffff, too long",
    "long, 000000, 1 bytes follow"
  })
  void aLyingLengthIsRefusedBeforeDecoding(String item, String hex, String reason) {
    AvroMapper<Sample> mapper = new AvroMapper<>(Sample.class, SAMPLE);
    assertThatThrownBy(
            () -> mapper.read(sample("name", "numbers", item), HexFormat.of().parseHex(hex), 0))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }

  @Test
  void blocksThatStateTheirSizeAreRead() throws IOException {
    assertThat(
            new AvroMapper<>(Sample.class, SAMPLE)
                .read(SAMPLE, HexFormat.of().parseHex("02780304020400"), 0))
        .isEqualTo(new Sample("x", List.of(1L, 2L)));
  }

  @Test
  void anEndlessSchemaIsRefused() {
    Schema endless =
        SchemaBuilder.record("Loop").fields().name("next").type("Loop").noDefault().endRecord();
    assertThatThrownBy(() -> REQUESTS.read(endless, new byte[100_000], 0))
        .hasMessageContaining("too many parts");
  }

  @Test
  void damagedBytesGiveAValueOrARefusal() throws IOException {
    ByteArrayOutputStream sound = new ByteArrayOutputStream();
    REQUESTS.write(REQUESTS.read(SMALL_REQUEST, smallRequest(DIGEST), 0), sound);
    Random random = new Random(1);
    int refused = 0;
    for (int i = 0; i < 3000; i++) {
      byte[] damaged = sound.toByteArray();
      damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
      try {
        assertThat(REQUESTS.read(REQUESTS.schema(), damaged, 0).action()).isNotNull();
      } catch (IOException | BadRequestException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(1, 2999);
  }

  @Test
  void aRecordThatDisagreesWithItsSchemaIsRefused() {
    assertThatThrownBy(() -> new AvroMapper<>(Sample.class, sample("title", "numbers", "long")))
        .hasMessageContaining("no field name");
    assertThatThrownBy(() -> new AvroMapper<>(Sample.class, sample("name", "numbers", "int")))
        .hasMessageContaining("the types differ");
    assertThatThrownBy(() -> REQUESTS.toAvro(new Request(null, new Cancel(""))))
        .hasMessage("Request.jobId must not be null");
  }
}
