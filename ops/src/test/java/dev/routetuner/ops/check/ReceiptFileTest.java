package dev.routetuner.ops.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.result.Results;
import dev.routetuner.testing.TestJobs;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReceiptFileTest {
  @TempDir Path folder;

  /** A receipt of format 1, which every later version must open. Never write it afresh. */
  static ObjectNode sample() throws IOException {
    try (InputStream in = ReceiptFileTest.class.getResourceAsStream("format-1.receipt.json")) {
      return (ObjectNode) new ObjectMapper().readTree(in);
    }
  }

  private Receipt read(Object json) throws IOException {
    return ReceiptFile.read(Files.writeString(folder.resolve("e.receipt.json"), json.toString()));
  }

  @Test
  void formatOneOpensEvenWithFieldsThatCameLater() throws IOException {
    Receipt receipt = read(sample().put("later", 1));

    assertThat(receipt.accuracy().threshold()).isEqualTo(1e-4);
    assertThat(receipt.weights()).extracting(Receipt.Weights::location).containsExactly("m.data");
    assertThat(receipt.build().profiles().get(0).ranges().get(0).opt()).containsExactly(2L, 64L);
    assertThat(receipt.machine().tensorrt()).isNull();
    assertThat(receipt.accuracy().metrics()).isEmpty();
    assertThat(receipt.dataSet()).isNull();
    assertThat(receipt.serving()).isNull();
    assertThat(receipt.timing().mix()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          ''        ; formatVersion ; 2      ; needs a later routetuner
          ''        ; pairs         ; [null] ; receipt.pairs[] is missing
          ''        ; seed          ; null   ; damaged
          /machine  ; device        ; null   ; receipt.machine.device is missing
          /engine   ; sha256        ; "../x" ; SHA-256
          /accuracy ; losses        ; 3      ; damaged
          """)
  void aDamagedReceiptIsAWrongRequest(String parent, String field, String value, String message)
      throws IOException {
    ObjectNode tree = sample();
    ((ObjectNode) tree.at(parent)).set(field, new ObjectMapper().readTree(value));

    assertThatThrownBy(() -> read(tree))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "[]", "{\"formatVersion\": 1}", "{\"formatVersion\": 1, \"eng"})
  void soIsAnotherFile(String text) {
    assertThatThrownBy(() -> read(text)).isInstanceOf(BadRequestException.class);
  }

  @Test
  void aRetuneStartsFromTheWinnerAndThenTheFinalistsIfThereAreAny() throws IOException {
    ObjectNode tree = sample();
    ObjectNode build = tree.withObjectProperty("build").put("changes", "-a=1");
    read(tree);
    assertThat(Receipts.routes(folder.resolve("e"))).containsExactly("-a=1");

    build.putArray("finalists").add("-b=2").add("");
    read(tree);
    assertThat(Receipts.routes(folder.resolve("e"))).containsExactly("-a=1", "-b=2", "");
  }

  @Test
  void aJobStoppedBeforeItsFinalClaimsNoSpeedUp() throws IOException {
    JobState state = TestJobs.state(TestJobs.opening("a", "b"), TestJobs.timed("a", 2));
    PrintStream out = new PrintStream(OutputStream.nullOutputStream(), false, UTF_8);

    Receipts.save(folder.resolve("e"), state, Results.of(state), Provenance.UNKNOWN, out);

    Receipt receipt = ReceiptFile.read(folder.resolve("e.receipt.json"));
    assertThat(receipt.result())
        .isEqualTo(
            new Receipt.ResultRecord("searching", "unconfirmed", 2.0, 2.0, null, null, List.of()));
    assertThat(receipt.timing().inFinal()).isFalse();
    assertThat(receipt.timing().loads()).containsExactly(TestJobs.latency(2));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/dev/null", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"})
  void aDeviceGetsNoReceipt(String device) {
    assertThat(Receipts.beside(Path.of(device))).isNull();
  }

  @Test
  void anEngineWithHostCodeNeedsLeaveFromTheCommandLine() throws IOException {
    ObjectNode tree = sample();
    tree.withObjectProperty("runSettings").put("engine_host_code", "allowed");
    Receipt receipt = read(tree);

    assertThatThrownBy(() -> new CheckFlags().requireHostCodeAllowed(receipt))
        .hasMessageContaining("--allowHostCode");
  }

  @Test
  void secretsAreWithheldFromTheCommand() {
    assertThat(
            Secrets.scrub(
                List.of(
                    "--schemaRegistry=https://me:p@ss@registry.example?k=v",
                    "--validator=mine:limit=3,apiKey=a$b",
                    "--validator",
                    "mine:url=https://me:pw@judge.example",
                    "--validator=per-output:next_token=l0:0")))
        .containsExactly(
            "--schemaRegistry=https://<withheld>@registry.example?<withheld>",
            "--validator=mine:limit=3,apiKey=<withheld>",
            "--validator",
            "mine:url=<withheld>",
            "--validator=per-output:next_token=l0:0");
  }
}
