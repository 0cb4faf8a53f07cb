package dev.routetuner.ops.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.ops.setup.DataFolder;
import dev.routetuner.testing.SharedData;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The packaged command, run as a user would in a folder of their own. */
public record Product(Path home, Path folder) {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The package that the build made, or the one that {@code routetuner.home} names. */
  public static Product in(Path folder) {
    String home = System.getProperty("routetuner.home");
    return new Product(
        home != null ? Path.of(home) : SharedData.projectRoot().resolve("ops/target/routetuner"),
        folder);
  }

  /** A command that has ended. */
  public record Ended(int exitCode, String out, String err) {
    public Ended assertExit(int expected) {
      assertThat(exitCode).as("the exit code after%n%s%n%s", out, err).isEqualTo(expected);
      assertThat(err).doesNotContain("\tat ");
      return this;
    }
  }

  /** A command that is running, as the leader of a process group of its own. */
  public record Running(Process process, Path out, Path err) implements AutoCloseable {
    public Ended end() throws IOException, InterruptedException {
      boolean ended = process.waitFor(8, TimeUnit.MINUTES);
      close();
      assertThat(ended).as("it ended, after%n%s", Files.readString(err)).isTrue();
      return new Ended(process.exitValue(), Files.readString(out), Files.readString(err));
    }

    /** Waits until standard error holds {@code text}. */
    public Running awaitErr(String text) {
      await()
          .atMost(Duration.ofMinutes(3))
          .pollInterval(Duration.ofMillis(20))
          .until(() -> !process.isAlive() || Files.readString(err).contains(text));
      assertThat(err).content().contains(text);
      return this;
    }

    /** Signals the whole process group, as a terminal does. */
    public void pressCtrlC() throws IOException, InterruptedException {
      assertThat(
              new ProcessBuilder("bash", "-c", "kill -INT -- -" + process.pid()).start().waitFor())
          .isZero();
    }

    /** Kills the command alone, as {@code kill -9} does. */
    @Override
    public void close() {
      process.destroyForcibly().onExit().join();
    }
  }

  public Ended run(String... args) throws IOException, InterruptedException {
    return start(args).end();
  }

  public Running start(String... args) throws IOException {
    return start(Map.of(), args);
  }

  public Running start(Map<String, String> environment, String... args) throws IOException {
    // A build that runs in the background hands down an ignored SIGINT.
    List<String> command =
        new ArrayList<>(
            List.of(
                "setsid",
                "env",
                "--default-signal=INT",
                home.resolve("bin/routetuner").toString()));
    command.addAll(List.of(args));
    Path logs = Files.createTempDirectory(folder, "run");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(logs.resolve("out").toFile())
            .redirectError(logs.resolve("err").toFile());
    builder.environment().put("XDG_CACHE_HOME", folder.resolve("cache").toString());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().putAll(environment);
    String locks = System.getProperty("routetuner.lockFolder");
    builder
        .environment()
        .merge(
            "ROUTETUNER_JAVA_OPTS",
            ClassArchive.option(home) + (locks == null ? "" : " -Droutetuner.lockFolder=" + locks),
            (given, ours) -> ours + " " + given);
    return new Running(builder.start(), logs.resolve("out"), logs.resolve("err"));
  }

  /** A line of flags without spaces in them, and then some with. */
  public static String[] line(String flags, String... more) {
    return Stream.concat(Pattern.compile(" ").splitAsStream(flags), Stream.of(more))
        .toArray(String[]::new);
  }

  public Path file(String name) {
    return folder.resolve(name);
  }

  /** The default data folder. */
  public DataFolder data() {
    return DataFolder.of(file("cache/routetuner"));
  }

  public JobResult result(String name) throws IOException {
    return JobResult.parse(Files.readAllBytes(file(name)));
  }

  /** The lines of a cache file, the header first. */
  public List<JsonNode> lines(String name) throws IOException {
    List<JsonNode> lines = new ArrayList<>();
    for (String line : Files.readAllLines(file(name))) {
      lines.add(JSON.readTree(line));
    }
    return lines;
  }

  /** The rows of a cache file, by {@code iter}. */
  public List<JsonNode> rows(String name) throws IOException {
    return lines(name).stream()
        .skip(1)
        .sorted(Comparator.comparingInt(row -> row.get("iter").asInt()))
        .toList();
  }

  /** Writes the small MLP with an input and its true output: m.onnx, x.bin and y.bin. */
  public Product withMlp() throws IOException {
    TestModels.mlp(file("m.onnx"));
    float[] x = TestModels.random(64, 7);
    TestModels.writeFloats(file("x.bin"), x);
    TestModels.writeFloats(file("y.bin"), TestModels.mlpOutput(x));
    return this;
  }
}
