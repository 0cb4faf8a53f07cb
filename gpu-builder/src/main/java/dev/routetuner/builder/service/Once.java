package dev.routetuner.builder.service;

import java.io.IOException;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A value that one thread makes while the others wait. A failure is not remembered. */
final class Once<T> {
  private final ReentrantLock making = new ReentrantLock();
  private volatile @Nullable T value;

  @FunctionalInterface
  interface Work<T, E extends Exception> {
    T run() throws E, IOException, InterruptedException;
  }

  <E extends Exception> T get(Work<T, E> work) throws E, IOException, InterruptedException {
    making.lockInterruptibly();
    try {
      T made = value;
      if (made == null) {
        made = work.run();
        value = made;
      }
      return made;
    } finally {
      making.unlock();
    }
  }

  boolean isMade() {
    return value != null;
  }
}
