package dev.routetuner.ops.cli.tune;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.client.export.SavedOnnx;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.trial.Candidate;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.testing.TestJobs;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SavedOnnxTest {
  @Test
  void weightsInTheWayAreReusedIfEqualAndNeverReplaced(@TempDir Path folder) throws IOException {
    ArtifactStore store = new FolderStore(folder.resolve("store"));
    Model model = ModelFiles.store(TestModels.externalWeights(folder.resolve("m.onnx")), store);
    SavedOnnx.export(model, store, folder.resolve("beside.onnx"));
    assertThat(ModelFiles.store(folder.resolve("beside.onnx"), store)).isEqualTo(model);

    Path weights = Files.writeString(folder.resolve(TestModels.WEIGHTS), "something else");
    assertThatThrownBy(() -> SavedOnnx.export(model, store, folder.resolve("again.onnx")))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining("mlp.bin");
    assertThat(weights).hasContent("something else");
    assertThat(folder.resolve("again.onnx")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({
    "-precision:matmul=int8, the job ran without --saveOnnx",
    "-threads=1, not in the artifact store"
  })
  void aModelThatWasNotKeptIsNotReplacedByAnother(String route, String why, @TempDir Path folder) {
    JobState state =
        TestJobs.state(
            TestJobs.opening().subList(0, 2),
            List.of(new Fact.Planned(0, List.of(new Candidate("a", 0, route, route)), true)),
            TestJobs.timed("a", 1));

    assertThatThrownBy(
            () -> SavedOnnx.export(state, "a", new FolderStore(folder), folder.resolve("t.onnx")))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContainingAll(why, "--setBuildRoute=" + route);
  }

  @Test
  void aRequestIsRefusedForThatBeforeItsJob(@TempDir Path folder) throws IOException {
    TestModels.externalWeights(folder.resolve("m.onnx"));
    Path weights = folder.resolve("out").resolve(TestModels.WEIGHTS);
    Files.createDirectories(weights.getParent());
    Files.writeString(weights, "something else");
    TuneOptions options =
        TuneOptions.parse(
            List.of("--backend=onnxruntime", "--onnx=m.onnx", "--saveOnnx=out/t.onnx"), folder);

    assertThatThrownBy(
            () ->
                RequestFiles.store(
                    Invocation.fresh(List.of(), folder, options),
                    new FolderStore(folder.resolve("store")),
                    Terminal.system()))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining("holds something else");
  }
}
