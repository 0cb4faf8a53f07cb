package dev.routetuner.ops.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.routetuner.common.testing.SharedData;
import dev.routetuner.ops.Main;
import dev.routetuner.ops.display.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Outside programs that tests use, and our own commands without the cost of a process. */
public final class Tools {
  private Tools() {}

  /** A program on the PATH. The test is skipped without it. */
  public static String find(String program) {
    Optional<Path> found =
        Pattern.compile(File.pathSeparator)
            .splitAsStream(System.getenv("PATH"))
            .map(folder -> Path.of(folder, program))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(found.isPresent(), program + " is not on the PATH");
    return found.orElseThrow().toString();
  }

  /** Runs a program that must succeed, in the project's root, and returns its standard output. */
  public static String run(String program, String... args)
      throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(Stream.concat(Stream.of(find(program)), Stream.of(args)).toList())
            .directory(SharedData.projectRoot().toFile())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    String out = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as("the exit code of %s after%n%s", program, out).isZero();
    return out;
  }

  /** Runs a routetuner command in this process. Its paths must be absolute. */
  public static Product.Ended routetuner(String... args) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int code =
        Main.run(
            List.of(args),
            new Terminal(new PrintStream(out, true, UTF_8), new PrintStream(err, true, UTF_8), 0));
    return new Product.Ended(code, out.toString(UTF_8), err.toString(UTF_8));
  }
}
