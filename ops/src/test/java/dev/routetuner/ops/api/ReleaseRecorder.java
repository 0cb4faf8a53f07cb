package dev.routetuner.ops.api;

import static dev.routetuner.ops.testing.Product.line;
import static dev.routetuner.testing.TestModels.floats;
import static dev.routetuner.testing.TestModels.node;
import static dev.routetuner.testing.TestModels.value;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ai.onnx.proto.OnnxMl.GraphProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.testing.DataSets;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.PrecisionModels;
import dev.routetuner.testing.SharedData;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Records the cases that schemas/released/README.md lists. Only record-release starts it. */
class ReleaseRecorder {
  private static final String CPU = "--backend=onnxruntime --duration=0 --warmUp=0 --onnx=m.onnx";
  private static final String SPI = "dev/routetuner/validator/spi";

  private final Release release =
      Release.of(requireNonNull(System.getProperty("routetuner.recordRelease")));
  private Product product;

  /** Cache files and receipts hold their folder's path, so it is a plain one. */
  @BeforeEach
  void makeFolder() throws IOException {
    product =
        Product.in(Files.createDirectory(Path.of(System.getProperty("java.io.tmpdir"), "release")));
    Files.createDirectories(release.file("logs"));
  }

  @AfterEach
  void removeFolder() throws Exception {
    if (product != null) {
      remove(".");
    }
  }

  @Test
  void fullSearch() throws Exception {
    product
        .withMlp()
        .run(
            line(
                Served.JOB + " --jobId=recorded --loadInputs=x:x.bin --loadRefOutputs=y:y.bin",
                "--tuningSearch=full",
                "--tuneBuildRoutes=-opt_level=[off|all] -threads=[0|1]",
                "--exportResult=" + release.file("result.json")))
        .assertExit(0);
    product.run("replay", "recorded", "--exportLog=" + release.file("job-log.avro")).assertExit(0);
  }

  /** Reading the weights takes the time, so int8 gains on a CPU without VNNI too. */
  @Test
  void gain() throws Exception {
    writeMatMul(1, 4096);
    tune("gain", 0, "--accuracyAlgorithm=cos --accuracyThreshold=1e-2");
  }

  @Test
  void repair() throws Exception {
    PrecisionModels.overflowing(product.file("m.onnx"));
    TestModels.writeFloats(product.file("x.bin"), TestModels.random(64, 7));
    tune("repair", 0, "--accuracyAlgorithm=cos --accuracyThreshold=1e-3");
  }

  /** The scaled input is a denormal, whose rounding is lost once the scale joins the product. */
  @Test
  void invalidDefault() throws Exception {
    TestModels.write(
        product.file("m.onnx"),
        GraphProto.newBuilder()
            .addInput(value("x", ElementType.FP32, 1, 1))
            .addInitializer(floats("scale", new float[] {2e-25f}))
            .addInitializer(floats("w", new float[] {1e38f}, 1, 1))
            .addNode(node("Mul", "small", "x", "scale"))
            .addNode(node("MatMul", "y", "small", "w"))
            .addOutput(value("y", ElementType.FP32, 1, 1)));
    TestModels.writeFloats(product.file("x.bin"), 1e-20f);
    tune("invalid-default", 0, "--seed=0");
  }

  @Test
  void noWinner() throws Exception {
    TestModels.writeFloats(product.withMlp().file("y.bin"), TestModels.random(16, 1));
    tune("no-winner", 1, "--loadRefOutputs=y:y.bin --accuracyThreshold=1e-4 --keepPrecision");
  }

  @Test
  void suspendedAndResumed() throws Exception {
    writeMatMul(1, 8);
    Path cache = product.file("tune.jsonl");
    try (Product.Running running =
        product.start(
            Release.TWO_CORES,
            line(
                Served.JOB
                    + " --jobId=resumed --dataDir=data --loadInputs=x:x.bin --saveEngine=m.plan"
                    + " --tuningCacheFile=tune.jsonl --exportResult=result.json"))) {
      await()
          .atMost(Duration.ofMinutes(3))
          .pollInterval(Duration.ofMillis(5))
          .until(() -> Files.exists(cache) && Files.readString(cache).contains("-threads=1"));
      running.pressCtrlC();
      running.end().assertExit(130);
    }
    pack("suspended.zip", "data/caches");
    product
        .start(Release.TWO_CORES, "--continue", "--tuningCacheFile=tune.jsonl")
        .end()
        .assertExit(0);
    keepLog("resumed");
  }

  @Test
  void served() throws Exception {
    writeMatMul(1, 8);
    try (Served served = Served.start(product, Map.of())) {
      String cluster = served.clientFlags();
      product
          .run(line(Served.JOB + cluster + " --jobId=finished --exportResult=finished.json"))
          .assertExit(0);
      for (String job : List.of("cancelled", "waiting")) {
        try (Product.Running client =
            product.start(line(Served.JOB + cluster + " --gpu=absent --jobId=" + job))) {
          client.awaitErr("absent").pressCtrlC();
          client.end();
        }
      }
      product.run(line("cancel cancelled" + cluster)).assertExit(0);
      product.run(line("status cancelled" + cluster)).assertExit(0);
      product.run(line("replay cancelled --exportResult=cancelled.json" + cluster)).assertExit(1);
      Release.JSON.writeValue(
          product.file("registry.json").toFile(), ReleasedServeIT.registry(served));
      served.running().process().destroy();
      served.running().end().assertExit(0);
    }
    pack("served.zip", "served/caches");
  }

  @Test
  void validatorsAndReceipt() throws Exception {
    Path classes = Files.createDirectories(product.file("classes"));
    for (Path jar : jars()) {
      try (FileSystem zip = FileSystems.newFileSystem(jar)) {
        if (Files.exists(zip.getPath(SPI))) {
          try (Stream<Path> files = Files.list(zip.getPath(SPI))) {
            for (Path file : files.toList()) {
              Files.copy(
                  file,
                  Files.createDirectories(classes.resolve(SPI))
                      .resolve(file.getFileName().toString()));
            }
          }
        }
      }
    }
    Path spi = release.file("validator-spi.jar");
    tool("jar", "cMf", spi, "-C", classes, ".");
    remove("classes");

    String name = ReleaseValidators.class.getName();
    Path source =
        SharedData.projectRoot().resolve("ops/src/test/java/" + name.replace('.', '/') + ".java");
    tool("javac", "--release", "17", "-proc:none", "-cp", spi, "-d", classes, source);
    Files.write(
        Files.createDirectories(classes.resolve("META-INF/services"))
            .resolve("dev.routetuner.validator.spi.Validator"),
        List.of(name + "$Close", name + "$Counted"));
    Path validators = Files.createDirectories(product.file("validators"));
    tool("jar", "cMf", validators.resolve("validators.jar"), "-C", classes, ".");

    product
        .withMlp()
        .start(
            Release.TWO_CORES,
            line(
                Served.JOB
                    + " --jobId=saved --loadInputs=x:x.bin --loadRefOutputs=y:y.bin"
                    + " --setBuildRoute=-threads=1 --saveEngine=m.plan --validatorFolder=validators"
                    + " --validator=close:within=1e-3 --validator=counted"))
        .end()
        .assertExit(0);
    pack("receipt.zip", "classes");
  }

  @Test
  void dataSet() throws Exception {
    writeMatMul(1, 8);
    DataSets.stack(product.file("samples.npz"), Map.of("x", TestModels.random(16 * 8, 1)), 16);
    Files.writeString(product.file("score.sh"), DataSets.PERFECT_SCORE);
    save("data-set.zip", "--dataSet=samples.npz --metric=mine:keep=0.5", Release.METRIC_COMMAND);
  }

  @Test
  void traffic() throws Exception {
    TestModels.dynamicMlp(product.file("m.onnx"));
    Files.writeString(product.file("traffic.csv"), "batch,weight\n2,3\n16,1\n");
    save(
        "traffic.zip",
        "--traffic=traffic.csv --rankBy=throughput --infStreams=2 --maxComputeLatency=60000"
            + " --exportTriton=models/m");
  }

  /** Tries every word in the code that looks like a flag, and so finds those not in the help. */
  @Test
  void flags() throws Exception {
    Pattern flag = Pattern.compile("--[a-zA-Z][a-zA-Z0-9]*(=-?[a-zA-Z0-9]+)?");
    Set<String> words = new TreeSet<>();
    for (Path jar : jars()) {
      try (FileSystem zip = FileSystems.newFileSystem(jar);
          Stream<Path> files = Files.walk(zip.getPath("/"))) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          flag.matcher(Files.readString(file, ISO_8859_1))
              .results()
              .map(MatchResult::group)
              .forEach(words::add);
        }
      }
    }
    words.remove("--help");
    // Its file is written even when the line is refused.
    words.removeIf(word -> word.startsWith(FlagNames.EVENTS));
    String events = FlagNames.EVENTS + "=/dev/null";
    List<String> lines = new ArrayList<>();
    for (String command : ReleaseFlagProbe.COMMANDS) {
      ReleaseFlagProbe probe = new ReleaseFlagProbe(command);
      if (probe.takes(events)) {
        lines.add(command + ", " + events);
      }
      for (String word : words) {
        List<String> forms = new ArrayList<>();
        Stream.of(word).filter(probe::takes).forEach(forms::add);
        for (String joint : forms.isEmpty() ? List.of("=", " ") : List.of("=")) {
          Stream.of("2", "a=b", "true", "/dev/null")
              .map(value -> word + joint + value)
              .filter(probe::takes)
              .findFirst()
              .ifPresent(forms::add);
        }
        // A word with a value counts only where the flag takes no other.
        if (word.contains("=")) {
          forms.retainAll(probe.takes(word.replaceFirst("=.*", "=2")) ? Set.of() : Set.of(word));
        }
        if (!forms.isEmpty()) {
          lines.add(command + ", " + String.join(", ", forms));
        }
      }
    }
    Files.write(release.file("flags.csv"), lines);
  }

  /** Writes m.onnx, which is one matrix product, and its input x.bin. */
  private void writeMatMul(int rows, int width) throws IOException {
    TestModels.write(
        product.file("m.onnx"),
        GraphProto.newBuilder()
            .addInput(value("x", ElementType.FP32, rows, width))
            .addInitializer(floats("w", TestModels.random(width * width, 1), width, width))
            .addNode(node("MatMul", "y", "x", "w"))
            .addOutput(value("y", ElementType.FP32, rows, width)));
    TestModels.writeFloats(product.file("x.bin"), TestModels.random(rows * width, 2));
  }

  private void tune(String job, int exitCode, String flags) throws Exception {
    product
        .run(
            line(
                "%s --jobId=%s --dataDir=data --loadInputs=x:x.bin --exportResult=result.json %s"
                    .formatted(CPU, job, flags)))
        .assertExit(exitCode);
    keepLog(job);
  }

  /** Keeps an engine with its receipt, its result and its data folder. */
  private void save(String archive, String flags, String... more) throws Exception {
    String job =
        "%s --jobId=saved --dataDir=data --tuneBuildRoutes=-threads=[1] --saveEngine=m.plan --exportResult=result.json %s"
            .formatted(Served.JOB, flags);
    product.start(Release.TWO_CORES, line(job, more)).end().assertExit(0);
    pack(archive, "data/caches");
  }

  private void keepLog(String job) throws IOException {
    Files.copy(
        product.file("data/jobs/" + job + "/log.avro"),
        release.file("logs/" + job + ".avro"),
        REPLACE_EXISTING);
    Files.writeString(
        release.file("logs/" + job + ".json"), Release.json(product.file("result.json")) + "\n");
  }

  /** Keeps the folder, without the commands' output and what {@code needless} names. */
  private void pack(String archive, String needless) throws Exception {
    remove(needless);
    remove("cache");
    try (Stream<Path> files = Files.list(product.folder())) {
      for (Path file : files.toList()) {
        if (file.getFileName().toString().matches("run\\d+")) {
          remove(file.toString());
        }
      }
    }
    release.pack(archive, product.folder());
  }

  private void remove(String name) throws Exception {
    Tools.run("rm", "-rf", product.file(name).normalize().toString());
  }

  private List<Path> jars() throws IOException {
    try (Stream<Path> jars = Files.list(product.home().resolve("lib"))) {
      return jars.filter(jar -> jar.getFileName().toString().startsWith("routetuner-")).toList();
    }
  }

  private static void tool(String name, Object... args) {
    String[] words = Stream.of(args).map(Object::toString).toArray(String[]::new);
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, words))
        .as(name)
        .isZero();
  }
}
