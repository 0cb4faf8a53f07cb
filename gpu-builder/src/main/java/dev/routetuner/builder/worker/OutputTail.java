package dev.routetuner.builder.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/** The last lines that a worker printed. */
final class OutputTail {
  private static final int KEPT_LINES = 60;
  private static final int LINE_LENGTH = 300;

  private final Deque<String> lines = new ArrayDeque<>();

  /** Reads a stream to its end, and shows each line to {@code listener}. */
  void follow(InputStream stream, Consumer<String> listener) {
    StringBuilder line = new StringBuilder();
    try (Reader reader = new InputStreamReader(stream, UTF_8)) {
      char[] buffer = new char[4096];
      for (int read = reader.read(buffer); read >= 0; read = reader.read(buffer)) {
        for (int i = 0; i < read; i++) {
          char c = buffer[i];
          if (c == '\n') {
            finish(line, listener);
          } else if (line.length() < LINE_LENGTH) {
            line.append(Character.isISOControl(c) ? ' ' : c);
          }
        }
      }
    } catch (IOException closed) {
      // The process is gone, and what it printed so far is all there is.
    }
    finish(line, listener);
  }

  synchronized List<String> lines() {
    return List.copyOf(lines);
  }

  synchronized void clear() {
    lines.clear();
  }

  private void finish(StringBuilder line, Consumer<String> listener) {
    String text = line.toString().strip();
    line.setLength(0);
    if (!text.isEmpty()) {
      synchronized (this) {
        if (lines.size() == KEPT_LINES) {
          lines.removeFirst();
        }
        lines.addLast(text);
      }
      listener.accept(text);
    }
  }
}
