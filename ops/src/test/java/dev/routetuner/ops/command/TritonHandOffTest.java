package dev.routetuner.ops.command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.client.export.JobLogFile;
import dev.routetuner.core.job.JobEvent;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.SharedData;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TritonHandOffTest {
  @ParameterizedTest
  @CsvSource({
    "no-winner, 0, 1, there is no winner",
    "gain,      1, 0, the job has not finished",
    "gain,      0, 2, not in the artifact store"
  })
  void onlyTheStoredWinnerOfAJobThatIsOverBecomesAVersion(
      String job, int eventsToCome, int exitCode, String why, @TempDir Path folder)
      throws IOException {
    List<JobEvent> log =
        JobLogFile.read(
            SharedData.projectRoot().resolve("schemas/released/0.1.0/logs/" + job + ".avro"));
    JobLogFile.write(folder.resolve("log"), log.subList(0, log.size() - eventsToCome));

    Product.Ended run =
        Tools.routetuner(
                "replay",
                folder.resolve("log").toString(),
                "--dataDir=" + folder.resolve("data"),
                "--exportTriton=" + folder.resolve("m"))
            .assertExit(exitCode);

    assertThat(run.out() + run.err()).contains(why);
    assertThat(folder.resolve("m")).doesNotExist();
  }
}
