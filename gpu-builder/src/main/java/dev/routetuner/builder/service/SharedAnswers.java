package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;

/** Lets one thread work out an answer for all that need it. A failure is not remembered. */
final class SharedAnswers<Q, A> {
  private static final int KEPT = 24;

  /** The least recently used first. */
  private final Map<Q, Once<A>> slots = new LinkedHashMap<>(16, 0.75f, true);

  /** Waits while another thread works on the same question. */
  A get(Q question, Once.Work<A, BackendException> work)
      throws BackendException, IOException, InterruptedException {
    return slot(question).get(work);
  }

  synchronized void forget(Q question) {
    slots.remove(question);
  }

  private synchronized Once<A> slot(Q question) {
    Once<A> slot = slots.computeIfAbsent(question, unused -> new Once<>());
    if (slots.size() > KEPT) {
      slots.remove(slots.keySet().iterator().next());
    }
    return slot;
  }
}
