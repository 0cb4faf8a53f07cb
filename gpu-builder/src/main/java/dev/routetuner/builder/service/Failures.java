package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.common.artifact.UnreadableArtifactException;
import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.error.Errors;
import dev.routetuner.common.work.Failure;
import dev.routetuner.common.work.FailureKind;

/** Turns what a piece of work threw into its outcome. */
final class Failures {
  private static final int MESSAGE_LENGTH = 2000;

  private Failures() {}

  /**
   * The failure that {@code error} stands for.
   *
   * @throws InterruptedException if the work was stopped, and so has no outcome
   */
  static Failure of(Exception error) throws InterruptedException {
    FailureKind kind = kindOf(error);
    if (Thread.interrupted() || kind == FailureKind.ABANDONED) {
      throw new InterruptedException();
    }
    String message = Errors.describe(error);
    return new Failure(
        kind,
        message.length() <= MESSAGE_LENGTH
            ? message
            : message.substring(0, MESSAGE_LENGTH) + "...");
  }

  private static FailureKind kindOf(Exception error) {
    if (error instanceof BackendException reported) {
      return reported.failure().kind();
    }
    if (error instanceof UnreadableArtifactException) {
      return FailureKind.UNREADABLE;
    }
    return error instanceof BadRequestException ? FailureKind.REFUSED : FailureKind.MACHINE;
  }
}
