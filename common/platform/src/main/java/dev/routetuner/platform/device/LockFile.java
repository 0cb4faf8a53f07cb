package dev.routetuner.platform.device;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.Errors;
import dev.routetuner.core.error.MachineException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;

/**
 * One process's part in a device's lock: locks on three bytes of an empty file. The device byte is
 * the lock itself. Processes that wait to be alone share the claim byte, so a newcomer that cannot
 * lock that byte for an instant knows to stay out. Processes whose work cannot be paused share the
 * busy byte. No method blocks, and none is thread-safe.
 */
final class LockFile {
  private static final long DEVICE_BYTE = 0;
  private static final long CLAIM_BYTE = 1;
  private static final long BUSY_BYTE = 2;

  private final Path path;
  private @Nullable FileChannel channel;
  private @Nullable FileLock device;
  private @Nullable FileLock claim;
  private @Nullable FileLock busy;

  LockFile(Path path) {
    this.path = path;
  }

  /** Shares the device, unless another process has claimed it or owns it. */
  boolean tryShare() {
    try (FileLock unclaimed = channel().tryLock(CLAIM_BYTE, 1, false)) {
      if (unclaimed != null && device == null) {
        device = channel().tryLock(DEVICE_BYTE, 1, true);
      }
      return unclaimed != null && device != null;
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  /** Whether another process has claimed the device. This one must not have. */
  boolean isClaimed() {
    return isTaken(CLAIM_BYTE);
  }

  /** Whether another process has work that cannot be paused. This one must have none. */
  boolean isBusy() {
    return isTaken(BUSY_BYTE);
  }

  /** Shows whether this process has such work. Failing to can only pause others too early. */
  void showBusy(boolean isBusy) {
    try {
      if (isBusy && busy == null) {
        busy = channel().tryLock(BUSY_BYTE, 1, true);
      } else if (!isBusy && busy != null) {
        busy.release();
        busy = null;
      }
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  /** Keeps new sharers out. */
  boolean tryClaim() {
    try {
      if (claim == null) {
        claim = channel().tryLock(CLAIM_BYTE, 1, true);
      }
      return claim != null;
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  /** Takes the device, which this process must not hold, if no other holds it. */
  boolean tryOwn() {
    try {
      device = channel().tryLock(DEVICE_BYTE, 1, false);
      return device != null;
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  /** Lets go of the rest. An idle file is closed, so that it may be cleaned away and made anew. */
  void keepOnly(boolean keepDevice, boolean keepClaim) {
    try {
      if (!keepDevice && device != null) {
        device.release();
        device = null;
      }
      if (!keepClaim && claim != null) {
        claim.release();
        claim = null;
      }
      if (device == null && claim == null && channel != null) {
        FileChannel idle = channel;
        channel = null;
        idle.close();
      }
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  private boolean isTaken(long position) {
    try (FileLock free = channel().tryLock(position, 1, false)) {
      return free == null;
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  private FileChannel channel() throws IOException {
    if (channel == null) {
      if (Files.notExists(path, LinkOption.NOFOLLOW_LINKS)) {
        create();
      }
      channel =
          FileChannel.open(
              path, StandardOpenOption.READ, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS);
    }
    return channel;
  }

  /** The file appears with its permissions in place, so no other user finds it closed to them. */
  private void create() throws IOException {
    Path folder = requireNonNull(path.getParent());
    if (!Files.isDirectory(folder)) {
      permit(Files.createDirectories(folder), "rwxrwxrwx");
    }
    Path draft = Files.createTempFile(folder, ".", ".partial");
    try {
      permit(draft, "rw-rw-rw-");
      Files.createLink(path, draft);
    } catch (FileAlreadyExistsException ignored) {
      // Another process was first, and its file is the lock.
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static void permit(Path path, String permissions) throws IOException {
    PosixFileAttributeView view =
        Files.getFileAttributeView(path, PosixFileAttributeView.class, LinkOption.NOFOLLOW_LINKS);
    if (view != null) {
      view.setPermissions(PosixFilePermissions.fromString(permissions));
    }
  }

  private MachineException unusable(IOException cause) {
    return new MachineException(
        "Cannot use the device lock %s (%s). Make its folder writable for all users."
            .formatted(path, Errors.describe(cause)),
        cause);
  }
}
