package dev.routetuner.ops.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.SharedData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EventsTest {
  private static final String LOG =
      SharedData.projectRoot().resolve("schemas/released/0.1.0/logs/gain.avro").toString();

  @TempDir Path folder;

  private Product.Ended run(String flags, String... more) {
    return Tools.routetuner(Product.line(flags.replace("@", folder + "/"), more));
  }

  private List<JsonNode> events() throws IOException {
    return Product.in(folder).lines("e.jsonl");
  }

  @Test
  void aWrongRequestEndsWithTheMessageAndTheExitCode() throws IOException {
    Product.Ended run =
        run("--events=@e.jsonl --useSpinWait --backend=onnxruntime --dataDir=@d --onnx=@gone.onnx");

    assertThat(events())
        .extracting(event -> event.get("event").asText())
        .containsExactly("start", "note", "error");
    assertThat(events().get(0).get("formatVersion").asInt()).isEqualTo(1);
    assertThat(events().get(2).get("exitCode").asInt()).isEqualTo(run.exitCode()).isEqualTo(2);
    assertThat(run.err().lines())
        .containsExactly(
            "note: " + events().get(1).get("message").asText(),
            "error: " + events().get(2).get("message").asText());
  }

  @Test
  void theResultIsTheExportedDocument() throws IOException {
    run("replay --events=@e.jsonl --dataDir=@d --exportResult=@r.json --exportReport=@r.html", LOG)
        .assertExit(0);

    JsonNode last = events().get(1);
    assertThat(last.get("event").asText()).isEqualTo("result");
    assertThat(last.get("result"))
        .isEqualTo(new ObjectMapper().readTree(folder.resolve("r.json").toFile()));
    assertThat(last.get("report").asText()).isEqualTo(folder.resolve("r.html").toString());
    assertThat(last.get("engine").isNull()).isTrue();
  }

  @Test
  void aStreamReplacesOnlyAnEarlierStream() throws IOException {
    run("tnue --events=@e.jsonl").assertExit(2);
    run("--version --events=@e.jsonl").assertExit(0);
    assertThat(events()).hasSize(1);

    Path model = Files.writeString(folder.resolve("m.onnx"), "a model");
    assertThat(run("--onnx=@m.onnx --events=@m.onnx").assertExit(2).err())
        .contains("holds no events");
    assertThat(model).hasContent("a model");
  }

  @Test
  void aStreamThatCannotBeWrittenFailsTheCommand() {
    assertThat(run("--version --events=/dev/full").assertExit(3).err()).contains("--events");
    assertThat(run("--version --events=@no/such/e").assertExit(2).err()).contains("no such");
    assertThat(run("--version --events @e").assertExit(2).err()).contains("--events=FILE");
  }
}
