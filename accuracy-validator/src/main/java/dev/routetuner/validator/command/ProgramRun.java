package dev.routetuner.validator.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** One run of a program, which leaves none of its processes behind. */
final class ProgramRun {
  /**
   * Runs its arguments in the new process group that setsid gives it. The end of its input, which
   * also comes when this JVM is killed, kills the group, orphans included. So does the end of the
   * program, more gently, since the shell must live to report the exit code.
   */
  private static final String SUPERVISOR =
      """
      exec 3<&0 </dev/null
      (read line <&3; kill -s KILL 0) >/dev/null 2>&1 &
      "$@" 3<&-
      code=$?
      exec >/dev/null 2>&1
      trap '' TERM
      kill -s TERM 0
      wait
      exit $code
      """;

  private static final Optional<Path> SETSID = Programs.onPath("setsid");
  private static final int MAX_LINE_BYTES = 2048;
  private static final long PATIENCE_MS = 1000;

  /** How a program ended. */
  record Exit(int code, String lastLine) {}

  private volatile String lastLine = "";

  private ProgramRun() {}

  /** Runs a program to its end, or kills it when this thread is interrupted. */
  static Exit run(List<String> command, Map<String, String> environment)
      throws IOException, InterruptedException {
    List<String> words = new ArrayList<>();
    SETSID.ifPresent(
        setsid -> words.addAll(List.of(setsid.toString(), "/bin/sh", "-c", SUPERVISOR, "sh")));
    words.addAll(command);
    ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
    builder.environment().putAll(environment);
    Process process = builder.start();
    try {
      if (SETSID.isEmpty()) {
        process.getOutputStream().close();
      }
      ProgramRun run = new ProgramRun();
      Thread reader = new Thread(() -> run.follow(process.getInputStream()), "validator-output");
      reader.setDaemon(true);
      reader.start();
      int code = process.waitFor();
      reader.join(PATIENCE_MS);
      return new Exit(code, run.lastLine);
    } finally {
      if (process.isAlive()) {
        kill(process);
      }
    }
  }

  /** Kills the group, and then the descendants that have left it. */
  private static void kill(Process process) throws IOException, InterruptedException {
    List<ProcessHandle> descendants = process.descendants().toList();
    try {
      process.getOutputStream().close();
      process.waitFor(SETSID.isPresent() ? PATIENCE_MS : 0, TimeUnit.MILLISECONDS);
    } finally {
      process.toHandle().destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
  }

  /** Keeps the start of the last line that is not blank, however much is printed. */
  private void follow(InputStream output) {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    try (output) {
      for (int next = output.read(); next >= 0; next = output.read()) {
        if (next == '\n' || next == '\r') {
          end(line);
        } else if (line.size() < MAX_LINE_BYTES) {
          line.write(next);
        }
      }
    } catch (IOException ignored) {
      // The pipe went with the process, and what was read so far stands.
    }
    end(line);
  }

  private void end(ByteArrayOutputStream line) {
    String text = line.toString(UTF_8).strip();
    line.reset();
    if (!text.isEmpty()) {
      lastLine = text;
    }
  }
}
