package dev.routetuner.builder.tensorrt;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import org.jspecify.annotations.Nullable;

/** The C library's environment, file descriptors and mappings, which Java cannot control. */
interface Libc extends Library {
  Libc C = Native.load(Platform.C_LIBRARY_NAME, Libc.class);

  int setenv(String name, String value, int overwrite);

  int unsetenv(String name);

  int pipe(int[] ends);

  int dup(int descriptor);

  int dup2(int from, int to);

  int close(int descriptor);

  long read(int descriptor, byte[] buffer, long bytes);

  long write(int descriptor, byte[] buffer, long bytes);

  int open(String path, int flags);

  Pointer mmap(
      @Nullable Pointer address,
      long bytes,
      int protection,
      int flags,
      int descriptor,
      long offset);

  int munmap(Pointer address, long bytes);

  int fflush(@Nullable Pointer stream);
}
