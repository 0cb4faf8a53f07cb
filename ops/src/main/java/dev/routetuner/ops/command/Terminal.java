package dev.routetuner.ops.command;

import java.io.PrintStream;

/**
 * Where output goes: results to {@code out}, and progress, notes and errors to {@code err}. Both
 * are {@link Lines}, so a text of several lines is printed line by line.
 *
 * @param columns the width of the terminal that {@code err} is, or 0 if it is none
 * @param events where the same goes for a program
 */
public record Terminal(PrintStream out, PrintStream err, int columns, Events events) {
  public Terminal {
    out = new Lines(out);
    err = new Lines(err);
  }

  /** A terminal that no program listens to. */
  public Terminal(PrintStream out, PrintStream err, int columns) {
    this(out, err, columns, Events.NONE);
  }

  /** This process's streams. The launcher says how wide the terminal is. */
  public static Terminal system() {
    return new Terminal(
        System.out, System.err, Integer.getInteger("routetuner.columns", 0), Events.NONE);
  }

  public Terminal with(Events other) {
    return new Terminal(out, err, columns, other);
  }

  public void note(String text) {
    events.note(text);
    err.println("note: " + text);
  }

  /** A note that needs no label. */
  public void say(String text) {
    events.note(text);
    err.println(text);
  }
}
