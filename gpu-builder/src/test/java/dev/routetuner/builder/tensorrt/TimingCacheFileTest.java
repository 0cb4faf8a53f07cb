package dev.routetuner.builder.tensorrt;

import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class TimingCacheFileTest {
  @Test
  @Timeout(60)
  void aMergeDoesNotWaitForEverForAWorkerThatStandsStill(@TempDir Path folder) throws Exception {
    Path file = Files.createFile(folder.resolve("cache.lock"));
    Process other =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Holder.class.getName(),
                file.toString())
            .start();
    try (FileChannel lock = FileChannel.open(file, WRITE)) {
      assertThat(other.inputReader().readLine()).isEqualTo("held");
      assertThat(TimingCacheFile.awaitTurn(lock, Duration.ofMillis(50))).isFalse();

      other.getOutputStream().close();
      assertThat(TimingCacheFile.awaitTurn(lock, Duration.ofMinutes(1))).isTrue();
    } finally {
      other.destroyForcibly();
    }
  }

  /** Holds a file's lock until its input ends. */
  static final class Holder {
    public static void main(String[] arguments) throws IOException {
      try (FileChannel lock = FileChannel.open(Path.of(arguments[0]), WRITE)) {
        lock.lock();
        System.out.println("held");
        System.in.readAllBytes();
      }
    }

    private Holder() {}
  }
}
