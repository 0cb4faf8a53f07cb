package dev.routetuner.client.triton;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.Results;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.result.ServingResult.ShapeResult;
import dev.routetuner.core.trial.Built;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.testing.TestJobs;
import dev.routetuner.testing.TestModels;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TritonExportTest {
  @TempDir Path root;
  private Path onnx;
  private Path folder;
  private ArtifactStore store;

  @BeforeEach
  void makeAnEngine() throws IOException {
    onnx = TestModels.mlp(root.resolve("engine.onnx"));
    folder = root.resolve("models/mlp");
    store = new FolderStore(root.resolve("store"));
  }

  @Test
  void theFirstExportMakesTheModel() throws IOException {
    TritonExport.check(folder);
    assertThat(folder.getParent()).doesNotExist();

    String said = export(job(onnx, Map.of("threads", "2")));

    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("1", "config.pbtxt");
    assertThat(folder.resolve("1/model.onnx")).hasSameBinaryContentAs(onnx);
    assertThat(folder.resolve("1/model.onnx.receipt.json")).exists();
    assertThat(folder.resolve("config.pbtxt")).content().contains("name: \"mlp\"", "[1, 64]");
    assertThat(said)
        .contains("ONNX Runtime 1,", "perf_analyzer -m mlp -x 1 ")
        .doesNotContain("Warning");
  }

  @Test
  void aPlanGetsTheModelsTensorsItsProfileAndItsTimedGraph() throws IOException {
    List<Long> timed = List.of(4L, 64L);
    Profile.ShapeRange range =
        new Profile.ShapeRange("x", List.of(1L, 64L), timed, List.of(8L, 64L));
    Workload workload =
        new Workload(
            new Model(store.put(TestModels.dynamicMlp(root.resolve("dynamic.onnx"))), List.of()),
            List.of(new Profile(List.of(range))),
            List.of(),
            List.of(new Tensor("x", ElementType.FP32, timed, TestJobs.FILE)),
            TestJobs.UNCHECKED,
            BuilderOptions.NONE,
            60,
            List.of(),
            false);
    List<Fact> opening = new ArrayList<>(TestJobs.opening("d"));
    opening.set(
        1,
        new Fact.Accepted(
            workload, Deployments.GPU, "1", "", List.of(), null, "", List.of(), Map.of(), 1));

    String said = export(job(opening, Files.writeString(root.resolve("plan"), "ftrt"), Map.of()));

    assertThat(folder.resolve("1/model.plan")).hasContent("ftrt");
    assertThat(folder.resolve("config.pbtxt"))
        .content()
        .contains("tensorrt_plan", "max_batch_size: 8", "profile: [\"0\"]", " batch_size: 4");
    assertThat(said).contains("TensorRT 10.6.0", "-b 4").doesNotContain("Warning");
  }

  @Test
  void laterExportsChangeNoVersionAndNoConfig() throws IOException {
    export(job(onnx, Map.of("threads", "2")));
    String config = Files.readString(folder.resolve("config.pbtxt"));
    Files.createDirectory(folder.resolve("9"));
    Files.createDirectory(folder.resolve("backup-99"));

    assertThat(export(job(onnx, Map.of("threads", "2")))).contains("-x 10 ");
    assertThat(folder.resolve("config.pbtxt.new")).doesNotExist();

    Files.createSymbolicLink(folder.resolve("config.pbtxt.new"), Path.of("config.pbtxt"));
    assertThat(export(job(onnx, Map.of("threads", "7")))).contains("-x 11 ", "differs");
    assertThat(folder.resolve("config.pbtxt")).hasContent(config);
    assertThat(folder.resolve("config.pbtxt.new")).content().contains("\"7\"");
    assertThat(folder.resolve("9")).isEmptyDirectory();
  }

  @Test
  void aServingJobGivesItsLoadItsGraphsAndItsCommonestShape() throws IOException {
    JobState state = job(onnx, Map.of());
    Map<String, List<Long>> rare = Map.of("x", List.of(1L, 64L));
    Map<String, List<Long>> common = Map.of("x", List.of(8L, 64L));
    List<ShapeResult> shapes =
        List.of(
            new ShapeResult(rare, 0.3, 0, true, 1.0, 1.0, null),
            new ShapeResult(common, 0.7, 0, false, 1.0, 1.0, null));
    ServingResult serving =
        new ServingResult(
            "throughput",
            List.of(),
            shapes,
            4,
            8,
            List.of("x"),
            null,
            null,
            null,
            null,
            null,
            null,
            List.of());

    Deployment tuned =
        Deployment.of(state, state.trials().get("d"), serving, ModelSignature.read(onnx));

    assertThat(tuned.instances()).isEqualTo(4);
    assertThat(tuned.batch()).isEqualTo(8);
    assertThat(tuned.graphs()).containsExactly(rare);
    assertThat(tuned.typical()).isEqualTo(common);
  }

  @Test
  void aZippedEngineIsUnpackedForTheServer() throws IOException {
    Path zip = root.resolve("engine.zip");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(zip))) {
      out.putNextEntry(new ZipEntry("model.onnx"));
      Files.copy(onnx, out);
      out.putNextEntry(new ZipEntry("model.onnx.data"));
      out.write(7);
    }

    export(job(zip, Map.of("container", "zip")));

    assertThat(folder.resolve("1").toFile().list())
        .containsExactlyInAnyOrder(
            "model.onnx", "model.onnx.data", "model.zip", "model.zip.receipt.json");
  }

  @Test
  void aFailedExportLeavesNoVersion() throws IOException {
    JobState damaged = job(Files.writeString(root.resolve("text"), "no model"), Map.of());
    assertThatThrownBy(() -> export(damaged)).isInstanceOf(BadRequestException.class);
    assertThat(folder).isEmptyDirectory();

    JobState cleaned = job(onnx, Map.of());
    store.remove("job", "d");
    assertThatThrownBy(() -> export(cleaned)).hasMessageContaining("not in the artifact store");
    assertThat(folder).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource({
    "models, it is a repository",
    "models/mlp/2, Leave the version out",
    "models/my model, the model's name",
    "engine.onnx/m, engine.onnx is not a folder"
  })
  void aPlaceThatIsNoModelsFolderIsRefused(String place, String cause) throws IOException {
    export(job(onnx, Map.of()));

    assertThatThrownBy(() -> TritonExport.check(root.resolve(place)))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void anAddressIsNotTakenForAFolder() {
    assertThatThrownBy(() -> TritonExport.check(Path.of("s3://bucket/m")))
        .hasMessageContaining("it is an address");
  }

  private JobState job(Path engine, Map<String, String> settings) throws IOException {
    return job(TestJobs.opening("d"), engine, settings);
  }

  private JobState job(List<Fact> opening, Path engine, Map<String, String> settings)
      throws IOException {
    Engine stored = new Engine(store.scope("job", "d").put(engine), settings, "d", null);
    return TestJobs.state(
        opening,
        List.of(new Fact.Judged("d", new Built(stored, List.of(), 1), TestJobs.PASSED)),
        TestJobs.timed("d", 1).subList(1, 3),
        TestJobs.finale(TestJobs.loads("d", 1, 1)));
  }

  private String export(JobState state) throws IOException {
    ByteArrayOutputStream said = new ByteArrayOutputStream();
    TritonExport.write(
        folder,
        state,
        Results.of(state),
        store,
        engine -> Files.createFile(Path.of(engine + ".receipt.json")),
        new PrintStream(said, true, UTF_8));
    return said.toString(UTF_8);
  }
}
