package dev.routetuner.ops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.OutsidePrograms;
import dev.routetuner.testing.SharedData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Lints and type-checks the Python files that ruff.toml does not exclude. */
class PythonSourcesTest {
  private static final Path ROOT = SharedData.projectRoot();
  private static final Pattern TEST = Pattern.compile("(^|/)(tests?/|test_)|_test\\.py$");

  @TempDir Path folder;

  @Test
  void areLintedAndFormatted() throws Exception {
    assertThat(ruff(ROOT)).isEmpty();
  }

  @Test
  void areFullyTyped() throws Exception {
    assertThat(mypy(ROOT)).isEmpty();
  }

  @Test
  void eachCheckFindsItsFault() throws Exception {
    Files.copy(ROOT.resolve("ruff.toml"), folder.resolve("ruff.toml"));
    String untyped = "def same(x):\n    return x\n";
    Path benchmarks = Files.createDirectory(folder.resolve("benchmarks"));
    Files.writeString(benchmarks.resolve("unused.py"), "import os\n");
    Files.writeString(benchmarks.resolve("cramped.py"), "x=1\n");
    Files.writeString(benchmarks.resolve("untyped.py"), untyped);
    Files.writeString(benchmarks.resolve("test_untyped.py"), untyped);
    Files.writeString(benchmarks.resolve("run.py"), "import os\nx=1\n" + untyped);

    assertThat(ruff(folder)).contains("unused.py", "cramped.py").doesNotContain("run.py");
    assertThat(mypy(folder)).contains("/untyped.py").doesNotContain("test_untyped.py", "run.py");
  }

  private static String ruff(Path tree) throws Exception {
    return faults(tree, "ruff", "check", "--no-cache")
        + faults(tree, "ruff", "format", "--no-cache", "--diff");
  }

  /** One folder at a time, since scripts in different folders may share a name. */
  private static String mypy(Path tree) throws Exception {
    OutsidePrograms.find("mypy");
    String cache = "--cache-dir=" + ROOT.resolve("ops/target/mypy");
    Map<Path, List<String>> runs = new TreeMap<>();
    for (String file :
        Tools.run("ruff", "check", "--show-files", tree.toString()).lines().toList()) {
      String name = tree.toRealPath().relativize(Path.of(file).toRealPath()).toString();
      if (name.endsWith(".py") && !TEST.matcher(name).find()) {
        runs.computeIfAbsent(
                Path.of(file).getParent(),
                first -> new ArrayList<>(List.of("--strict", "--follow-imports=silent", cache)))
            .add(name);
      }
    }
    StringBuilder faults = new StringBuilder();
    for (List<String> args : runs.values()) {
      faults.append(faults(tree, "mypy", args.toArray(String[]::new)));
    }
    return faults.toString();
  }

  /** What a program says if it fails, and else nothing. */
  private static String faults(Path tree, String program, String... args)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(args));
    command.add(0, OutsidePrograms.find(program));
    Process process =
        new ProcessBuilder(command).directory(tree.toFile()).redirectErrorStream(true).start();
    String said = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() == 0 ? "" : program + " failed:\n" + said;
  }
}
