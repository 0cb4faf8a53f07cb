package dev.routetuner.validator.spi;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * What a validator says.
 *
 * @param score a finite figure to record with the verdict, or null
 * @param reason a short line for the user; may be empty
 */
public record Answer(boolean passed, @Nullable Double score, String reason) {
  public Answer {
    requireNonNull(reason, "the reason is null");
    if (score != null && !Double.isFinite(score)) {
      throw new IllegalArgumentException("the score is " + score);
    }
  }

  public static Answer pass() {
    return new Answer(true, null, "");
  }

  public static Answer fail(String reason) {
    return new Answer(false, null, reason);
  }
}
