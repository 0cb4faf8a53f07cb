package dev.routetuner.ops.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.files.UserFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a command tells another program, as the JSON Lines of {@code --events}. */
public final class Events implements AutoCloseable {
  /** Writes nothing. */
  public static final Events NONE = new Events(null);

  private static final int FORMAT_VERSION = 1;
  private static final String START = "{\"event\":\"start\"";

  private final @Nullable OutputStream out;
  private volatile @Nullable IOException failure;

  /**
   * How far a job has come.
   *
   * @param seconds since this command began to follow the job
   * @param message the same for people, as a terminal's bar shows it
   */
  public record Progress(
      String jobId,
      String stage,
      int planned,
      int settled,
      @Nullable Double defaultMs,
      @Nullable Double bestMs,
      long seconds,
      String message) {}

  private record Start(int formatVersion, String version) {}

  private record Result(Object result, @Nullable String engine, @Nullable String report) {}

  private record Failure(String message, int exitCode) {}

  private Events(@Nullable OutputStream out) {
    this.out = out;
  }

  /** Starts a stream in a pipe, in a new file, or in place of an earlier stream. */
  public static Events open(Path file) {
    String flag = FlagNames.EVENTS + "=" + file;
    try {
      // No other flag has been read yet, so this could be any input or result of the command.
      if (Files.isRegularFile(file)
          && Files.size(file) > 0
          && !UserFiles.head(file, flag).startsWith(START)) {
        throw new BadRequestException(
            flag + " would replace a file that holds no events. Name another.");
      }
      Events events = new Events(Files.newOutputStream(file));
      events.send("start", () -> new Start(FORMAT_VERSION, ProductHome.version()));
      return events;
    } catch (IOException e) {
      throw new BadRequestException("Cannot write %s: %s".formatted(flag, Errors.describe(e)), e);
    }
  }

  public void note(String message) {
    send("note", () -> Map.of("message", message));
  }

  public void progress(Supplier<Progress> progress) {
    send("progress", progress);
  }

  /** Sends what the command's {@code --exportResult} would hold. */
  public void result(Object document) {
    result(document, null, null);
  }

  /** The same, with the engine and the report if the command saved them. */
  public void result(Object document, @Nullable Path engine, @Nullable Path report) {
    send("result", () -> new Result(document, absolute(engine), absolute(report)));
  }

  private static @Nullable String absolute(@Nullable Path file) {
    return file == null ? null : file.toAbsolutePath().toString();
  }

  public void error(String message, int exitCode) {
    send("error", () -> new Failure(message, exitCode));
  }

  /** Whether an event could not be written, which in a pipe means that its reader has gone. */
  public boolean broken() {
    return failure != null;
  }

  /** Fails a command whose events were not all written. */
  public void requireWhole() {
    IOException cause = failure;
    if (cause != null) {
      throw new MachineException(
          "Cannot write to %s: %s".formatted(FlagNames.EVENTS, Errors.describe(cause)), cause);
    }
  }

  @Override
  public void close() {
    try {
      if (out != null) {
        out.close();
      }
    } catch (IOException e) {
      failure = e;
    }
  }

  private void send(String name, Supplier<?> fields) {
    if (out == null || broken()) {
      return;
    }
    try {
      ObjectNode event = Json.MAPPER.createObjectNode().put("event", name);
      event.setAll(Json.MAPPER.<ObjectNode>valueToTree(fields.get()));
      out.write((Json.MAPPER.writeValueAsString(event) + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      failure = e;
    }
  }

  /** Loaded only for a stream that is written, since that slows a command's start. */
  private static final class Json {
    static final ObjectMapper MAPPER =
        new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);
  }
}
