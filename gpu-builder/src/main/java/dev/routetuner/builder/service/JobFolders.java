package dev.routetuner.builder.service;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Scratch folders whose content a job's builds share. One goes when nobody uses it, and its job has
 * ended or others have taken its place.
 */
final class JobFolders<T> {
  private final Scratch scratch;
  private final String purpose;
  private final int keptUnused;

  /** The least recently used first. */
  private final Map<Key, Entry<T>> entries = new LinkedHashMap<>(16, 0.75f, true);

  JobFolders(Scratch scratch, String purpose, int keptUnused) {
    this.scratch = scratch;
    this.purpose = purpose;
    this.keptUnused = keptUnused;
  }

  @FunctionalInterface
  interface Maker<T> {
    T make(Path folder) throws IOException, InterruptedException;
  }

  /** Content that stays until this is closed. */
  record Lease<T>(T content, Runnable release) implements AutoCloseable {
    @Override
    public void close() {
      release.run();
    }
  }

  private record Key(String jobId, Object subject) {}

  private static final class Entry<T> {
    private final Scratch.Folder folder;
    private final Once<T> content = new Once<>();
    private int users;
    private boolean jobEnded;

    Entry(Scratch.Folder folder) {
      this.folder = folder;
    }
  }

  /** Makes what is not there, or waits for the thread that does. A failure is not remembered. */
  Lease<T> lease(String jobId, Object subject, Maker<T> maker)
      throws IOException, InterruptedException {
    Entry<T> entry = take(new Key(jobId, subject));
    try {
      T content = entry.content.get(() -> maker.make(entry.folder.path()));
      return new Lease<>(content, () -> release(entry));
    } catch (IOException | InterruptedException | RuntimeException e) {
      release(entry);
      throw e;
    }
  }

  synchronized void jobEnded(String jobId) {
    entries.forEach((key, entry) -> entry.jobEnded |= key.jobId().equals(jobId));
    tidy();
  }

  private synchronized Entry<T> take(Key key) throws IOException {
    Entry<T> entry = entries.get(key);
    if (entry == null) {
      entry = new Entry<>(scratch.newFolder(purpose));
      entries.put(key, entry);
    }
    entry.users++;
    return entry;
  }

  private synchronized void release(Entry<T> entry) {
    entry.users--;
    tidy();
  }

  private void tidy() {
    long unused = entries.values().stream().filter(entry -> entry.users == 0).count();
    for (Iterator<Entry<T>> all = entries.values().iterator(); all.hasNext(); ) {
      Entry<T> entry = all.next();
      if (entry.users == 0 && (entry.jobEnded || !entry.content.isMade() || unused > keptUnused)) {
        entry.folder.close();
        all.remove();
        unused--;
      }
    }
  }
}
