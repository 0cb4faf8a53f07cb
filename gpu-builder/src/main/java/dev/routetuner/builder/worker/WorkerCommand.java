package dev.routetuner.builder.worker;

import dev.routetuner.builder.backend.Launch;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

/** The command line and the environment of a worker process. */
final class WorkerCommand {
  private static final Path SHELL = Path.of("/bin/sh");

  /**
   * A signal that is ignored stays so across exec, which covers the JVM's start-up. Signals for the
   * whole process group are the parent's to act on. When memory runs out, the kernel is to take a
   * worker rather than the parent.
   */
  private static final String PRELUDE =
      "trap '' HUP INT QUIT TERM; ulimit -c 0;"
          + " { echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; exec \"$@\"";

  private static final List<String> LIGHT_JVM =
      List.of(
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "-Xshare:auto",
          "-Xms8m",
          "-Xrs");

  private static final List<String> SECRET_PREFIXES = List.of("ROUTETUNER_", "AWS_");

  /** These are meant for the parent: they may hold passwords, agents or another collector. */
  private static final Set<String> JVM_VARIABLES =
      Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "JAVA_OPTS");

  private WorkerCommand() {}

  /** A worker that connects to {@code socket} and leaves all its litter in {@code folder}. */
  static ProcessBuilder of(Launch launch, Path socket, Path folder) {
    List<String> command = new ArrayList<>();
    if (Files.isExecutable(SHELL)) {
      command.addAll(List.of(SHELL.toString(), "-c", PRELUDE, "routetuner-worker"));
    }
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(LIGHT_JVM);
    command.add("-XX:ErrorFile=" + folder.resolve("crash.log").toString().replace("%", "%%"));
    command.add("-Djava.io.tmpdir=" + folder);
    command.addAll(launch.jvmOptions());
    StringJoiner classPath = new StringJoiner(File.pathSeparator);
    launch.classPath().forEach(jar -> classPath.add(jar.toString()));
    classPath.add(System.getProperty("java.class.path"));
    command.addAll(
        List.of("-cp", classPath.toString(), WorkerMain.class.getName(), socket.toString()));

    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().removeIf(WorkerCommand::isWithheld);
    builder.environment().putAll(launch.environment());
    return builder;
  }

  private static boolean isWithheld(String variable) {
    return JVM_VARIABLES.contains(variable)
        || SECRET_PREFIXES.stream().anyMatch(variable::startsWith);
  }
}
