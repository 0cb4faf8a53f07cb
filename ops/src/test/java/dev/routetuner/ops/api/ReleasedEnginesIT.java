package dev.routetuner.ops.api;

import static dev.routetuner.ops.testing.Product.line;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.routetuner.ops.testing.Product;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Uses the engines that a release saved, as if it had tuned them on this CPU. */
class ReleasedEnginesIT {
  @TempDir Path folder;

  static List<Release> withDataSet() throws IOException {
    return Release.with("data-set.zip");
  }

  static List<Release> withTraffic() throws IOException {
    return Release.with("traffic.zip");
  }

  @ParameterizedTest
  @MethodSource("dev.routetuner.ops.api.Release#all")
  void checkReadsAReceiptAndRunsItsValidators(Release release) throws Exception {
    Product product = savedHere(release, "receipt.zip");
    Path file = product.file("m.plan.receipt.json");
    JsonNode receipt = Release.json(file);

    String said =
        check(product, "--revalidate", "--validatorFolder=validators", "--loads=2")
            .assertExit(0)
            .out();

    assertThat(receipt.at("/accuracy/validators").findValuesAsText("name"))
        .containsExactly("close", "counted");
    assertThat(said)
        .containsPattern("ok +The model")
        .containsPattern("ok +2 of 2 given tensors")
        .containsPattern("ok +The engine passes again");

    Files.writeString(file, Files.readString(file).replace("\"1e-3\"", "\"-1\""));
    assertThat(check(product, "--revalidate", "--validatorFolder=validators").assertExit(1).out())
        .contains("pair 0 is off in shape [1, 16]");
  }

  @ParameterizedTest
  @MethodSource("withDataSet")
  void aDataSetsEnginePassesItsHeldOutSamplesAgainAndStartsARetune(Release release)
      throws Exception {
    Product product = savedHere(release, "data-set.zip");
    JsonNode result = replay(product, "data-set", "");

    check(
            product,
            "--revalidate",
            "--loads=1",
            "--dataDir=data",
            "--exportResult=checked.json",
            Release.METRIC_COMMAND)
        .assertExit(0);
    assertThat(Release.json(product.file("checked.json")).at("/revalidated/samples").asInt())
        .isPositive()
        .isEqualTo(result.at("/accuracy/heldOut/samples").asInt());

    String retune = Served.JOB + " --startFrom=m.plan.receipt.json --exportResult=retuned.json";
    product.start(Release.TWO_CORES, line(retune)).end().assertExit(0);
    assertThat(product.result("retuned.json").candidates())
        .extracting(row -> row.changes())
        .containsExactly("", "-threads=1");
  }

  @ParameterizedTest
  @MethodSource("withTraffic")
  void aTrafficJobGivesTheSameTritonModel(Release release) throws Exception {
    Product product = savedHere(release, "traffic.zip");

    JsonNode result = replay(product, "traffic", " --exportTriton=again/m");

    assertThat(result.at("/serving/shapes")).hasSize(2);
    assertThat(files(product.file("again"))).containsAll(files(product.file("models")));
    assertThat(product.file("again/m/config.pbtxt"))
        .hasSameTextualContentAs(product.file("models/m/config.pbtxt"));
    check(product, "--revalidate", "--loads=1", "--dataDir=data").assertExit(0);
  }

  /** Returns the recorded result, which the job's data folder must give again. */
  private static JsonNode replay(Product product, String name, String flags) throws Exception {
    product
        .run(line("replay saved --dataDir=data --exportResult=again.json" + flags))
        .assertExit(0);
    JsonNode recorded = Release.json(product.file("result.json"));
    ReleasedLogsTest.assertKept(name, recorded, Release.json(product.file("again.json")));
    return recorded;
  }

  private Product savedHere(Release release, String archive) throws IOException {
    release.unpack(archive, folder);
    Path receipt = folder.resolve("m.plan.receipt.json");
    String device = Release.json(receipt).at("/machine/device").asText();
    Files.writeString(receipt, Files.readString(receipt).replace(device, Release.thisCpu()));
    return Product.in(folder);
  }

  private static Product.Ended check(Product product, String... flags) throws Exception {
    return product.start(Release.TWO_CORES, line("check m.plan", flags)).end();
  }

  private static List<Path> files(Path root) throws IOException {
    try (Stream<Path> tree = Files.walk(root)) {
      return tree.map(root::relativize).toList();
    }
  }
}
