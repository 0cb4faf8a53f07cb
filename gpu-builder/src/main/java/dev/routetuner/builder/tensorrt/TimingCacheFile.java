package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.builder.tensorrt.NativeFiles.Bytes;
import dev.routetuner.core.error.Errors;
import dev.routetuner.files.SafeFiles;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.bytedeco.tensorrt.nvinfer.IBuilderConfig;
import org.bytedeco.tensorrt.nvinfer.ITimingCache;
import org.jspecify.annotations.Nullable;

/** TensorRT's timing cache, shared between processes through a file. It never fails a build. */
final class TimingCacheFile {
  /** Every build reads the file, so ours starts afresh at this size. */
  private static final long MAX_OWN_BYTES = 512L << 20;

  /** Far longer than the merges of all workers take. */
  private static final Duration MOST_WAIT = Duration.ofSeconds(10);

  private static final Duration POLL = Duration.ofMillis(20);

  private final Session session;
  private final Path file;
  private final boolean ours;

  /** A cache that is attached to a build, and the size that it had in the file. */
  record Attached(ITimingCache cache, long storedBytes) {}

  /**
   * @param ours whether the file may be replaced when TensorRT cannot use it
   */
  TimingCacheFile(Session session, Path file, boolean ours) {
    this.session = session;
    this.file = file;
    this.ours = ours;
  }

  Attached attach(IBuilderConfig config, NativeScope scope) throws BackendException {
    try {
      Attached stored = read(config, scope);
      if (stored != null && config.setTimingCache(stored.cache(), false)) {
        return stored;
      }
    } catch (IOException e) {
      warn("cannot be read: " + Errors.describe(e));
    } finally {
      session.log().forget();
    }
    return attachEmpty(config, scope);
  }

  /** Attaches a cache that knows nothing, so that every tactic is timed. */
  Attached attachEmpty(IBuilderConfig config, NativeScope scope) throws BackendException {
    ITimingCache empty = session.own(config.createTimingCache(null, 0), scope, "No timing cache");
    session.require(config.setTimingCache(empty, false), "TensorRT refused an empty timing cache");
    return new Attached(empty, 0);
  }

  /** Adds what the build has learnt to what the file holds by now. */
  void merge(IBuilderConfig config, Attached attached) {
    try (NativeScope scope = new NativeScope()) {
      Bytes learnt = serialise(attached.cache(), scope);
      if (learnt.size() == attached.storedBytes()) {
        return;
      }
      Files.createDirectories(file.toAbsolutePath().getParent());
      try (FileChannel lock =
          FileChannel.open(
              file.resolveSibling(file.getFileName() + ".lock"),
              StandardOpenOption.CREATE,
              StandardOpenOption.WRITE)) {
        awaitTurn(lock, MOST_WAIT);
        Attached stored = read(config, scope);
        // The stored entries win a conflict, so that all workers come to agree on their tactics.
        boolean combined =
            stored != null
                && (ours || wasUnderstood(stored, scope))
                && stored.cache().combine(attached.cache(), false);
        if (!combined && !ours && Files.exists(file) && Files.size(file) > 0) {
          warn("is not one of this TensorRT and GPU, and is left as it is");
          return;
        }
        Bytes merged = stored != null && combined ? serialise(stored.cache(), scope) : learnt;
        SafeFiles.writeAtomically(file, out -> NativeFiles.write(merged, Channels.newChannel(out)));
      }
    } catch (IOException | BackendException e) {
      warn("cannot be written: " + Errors.describe(e));
    } finally {
      session.log().forget();
    }
  }

  /**
   * Locks the file if it can within {@code limit}, and says whether it did. The holder may be
   * paused for a timing that waits for this very build. Going on without the lock can cost a
   * build's entries, and cannot tear the file.
   */
  static boolean awaitTurn(FileChannel lock, Duration limit) throws IOException {
    long end = System.nanoTime() + limit.toNanos();
    while (lock.tryLock() == null) {
      if (System.nanoTime() - end >= 0) {
        return false;
      }
      LockSupport.parkNanos(POLL.toNanos());
    }
    return true;
  }

  private @Nullable Attached read(IBuilderConfig config, NativeScope scope) throws IOException {
    if (!Files.isRegularFile(file) || (ours && Files.size(file) > MAX_OWN_BYTES)) {
      return null;
    }
    Bytes bytes = NativeFiles.read(file, scope);
    ITimingCache cache =
        bytes.size() == 0
            ? null
            : config.createTimingCache(Interop.pointer(bytes.peer()), bytes.size());
    if (cache == null) {
      return null;
    }
    scope.defer(() -> Interop.delete(cache));
    return new Attached(cache, bytes.size());
  }

  /** Of bytes that are no cache of its own, TensorRT makes an empty cache and not an error. */
  private boolean wasUnderstood(Attached stored, NativeScope scope) throws BackendException {
    return serialise(stored.cache(), scope).size() == stored.storedBytes();
  }

  private Bytes serialise(ITimingCache cache, NativeScope scope) throws BackendException {
    return Interop.bytes(session.own(cache.serialize(), scope, "TensorRT could not serialise it"));
  }

  private void warn(String problem) {
    System.err.println("The timing cache " + file + " " + problem + ".");
  }
}
