package dev.routetuner.ops.setup;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import dev.routetuner.files.store.SafeNames;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The layout of {@code --dataDir}. */
public record DataFolder(Path root) {
  /** The given folder, or the user's cache folder. */
  public static DataFolder of(@Nullable Path given) {
    if (given != null) {
      return new DataFolder(given.toAbsolutePath().normalize());
    }
    String cache = System.getenv("XDG_CACHE_HOME");
    String home = requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
    return of(
        (cache == null || cache.isEmpty() ? Path.of(home, ".cache") : Path.of(cache))
            .resolve("routetuner"));
  }

  /** Creates the folder if need be, refuses one that cannot be written, and marks it as in use. */
  public DataFolder create() {
    try {
      if (!Files.isWritable(Files.createDirectories(root))) {
        throw new AccessDeniedException(root.toString());
      }
      FolderLock.use(root);
      return this;
    } catch (IOException e) {
      if (Errors.isFullDisk(e)) {
        throw new MachineException("Cannot write to the data folder: " + Errors.describe(e), e);
      }
      throw new BadRequestException(
          "Cannot write to the data folder %s (%s). Choose another with --dataDir."
              .formatted(root, Errors.describe(e)),
          e);
    }
  }

  public Path artifacts() {
    return root.resolve("artifacts");
  }

  public Path caches() {
    return root.resolve("caches");
  }

  /** The local copies of what a store on S3 holds. */
  public Path storeCache() {
    return caches().resolve("s3");
  }

  /** The broker and registry of {@code serve}. */
  public Path broker() {
    return root.resolve("broker");
  }

  /** Where builders, and the other services of {@code serve}, keep files in the making. */
  public Path scratch() {
    return root.resolve("scratch");
  }

  /** The local jobs that have logged anything. */
  public List<String> jobIds() throws IOException {
    if (!Files.isDirectory(root.resolve("jobs"))) {
      return List.of();
    }
    try (Stream<Path> folders = Files.list(root.resolve("jobs"))) {
      return folders
          .map(folder -> folder.getFileName().toString())
          .filter(id -> SafeNames.isSafe(id) && Files.exists(jobLog(id)))
          .sorted()
          .toList();
    }
  }

  /** The folder of a local job. */
  public Path job(String jobId) {
    return root.resolve("jobs").resolve(SafeNames.requireSafe("job id", jobId));
  }

  /** The log of a local job. */
  public Path jobLog(String jobId) {
    return job(jobId).resolve("log.avro");
  }

  /** The file that a local job's process keeps locked. */
  public Path jobLock(String jobId) {
    return job(jobId).resolve("lock");
  }

  /** Whether another process is running a local job. */
  public boolean isRunning(String jobId) throws IOException {
    try (FileChannel lock = FileChannel.open(jobLock(jobId))) {
      return lock.tryLock(0, Long.MAX_VALUE, true) == null;
    } catch (NoSuchFileException neverRanHere) {
      return false;
    }
  }
}
