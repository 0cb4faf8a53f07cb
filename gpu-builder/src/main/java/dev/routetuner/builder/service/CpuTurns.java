package dev.routetuner.builder.service;

import dev.routetuner.core.request.Part;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Orders a GPU builder's work on the CPU. Each piece uses most cores, so side by side they would
 * all end late, and with them the one that builds wait for.
 */
final class CpuTurns {
  /** The most urgent first. */
  enum Urgency {
    /** No build is judged without these references. */
    PAIRS_AND_SCREEN,
    CALIBRATION,
    SEARCH,
    HELD_OUT;

    /** Of the references of a part, or with null of the pairs. */
    static Urgency of(@Nullable Part part) {
      if (part == null || part == Part.SCREEN) {
        return PAIRS_AND_SCREEN;
      }
      return part == Part.SEARCH ? SEARCH : HELD_OUT;
    }
  }

  /** In order of arrival. Guarded by this. */
  private final List<Turn> line = new ArrayList<>();

  synchronized Turn join(Urgency urgency) {
    Turn turn = new Turn(urgency);
    line.add(turn);
    return turn;
  }

  /** One piece of work's place in the line, until it is closed. */
  final class Turn implements AutoCloseable {
    private final Urgency urgency;

    private Turn(Urgency urgency) {
      this.urgency = urgency;
    }

    /**
     * Waits while other work is more urgent, or as urgent and older. An interrupt ends the wait,
     * and the thread stays interrupted.
     */
    void await() {
      synchronized (CpuTurns.this) {
        try {
          while (!Collections.min(line, Comparator.comparing(turn -> turn.urgency)).equals(this)) {
            CpuTurns.this.wait();
          }
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
        }
      }
    }

    @Override
    public void close() {
      synchronized (CpuTurns.this) {
        line.remove(this);
        CpuTurns.this.notifyAll();
      }
    }
  }
}
