package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Lets one thread work out an answer for all that need it. A failure is not remembered. */
final class SharedAnswers<Q, A> {
  private static final int KEPT = 24;

  /** The least recently used first. */
  private final Map<Q, Slot<A>> slots = new LinkedHashMap<>(16, 0.75f, true);

  @FunctionalInterface
  interface Work<A> {
    A run() throws BackendException, IOException, InterruptedException;
  }

  private static final class Slot<A> {
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable A answer;
  }

  /** Waits while another thread works on the same question. */
  A get(Q question, Work<A> work) throws BackendException, IOException, InterruptedException {
    Slot<A> slot = slot(question);
    slot.lock.lockInterruptibly();
    try {
      if (slot.answer == null) {
        slot.answer = work.run();
      }
      return slot.answer;
    } finally {
      slot.lock.unlock();
    }
  }

  synchronized void forget(Q question) {
    slots.remove(question);
  }

  private synchronized Slot<A> slot(Q question) {
    Slot<A> slot = slots.computeIfAbsent(question, unused -> new Slot<>());
    if (slots.size() > KEPT) {
      slots.remove(slots.keySet().iterator().next());
    }
    return slot;
  }
}
