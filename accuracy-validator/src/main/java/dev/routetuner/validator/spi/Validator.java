package dev.routetuner.validator.spi;

import java.util.Map;

/**
 * A named check of an engine's outputs. Implement {@link PairValidator} or {@link DataSetValidator}
 * in a public class with a public constructor without arguments, and list the class in the jar's
 * {@code META-INF/services/dev.routetuner.validator.spi.Validator}.
 *
 * <p>One instance serves all jobs, on several threads at once. A call that throws, returns null or
 * outlasts the time-out passes nothing. At the time-out its thread is interrupted.
 */
public sealed interface Validator permits PairValidator, DataSetValidator {
  /**
   * What requests pick it by: letters, digits, '.', '_' and '-', starting with a letter or digit.
   */
  String name();

  /**
   * Refuses parameters that cannot work. Only parameters that this accepts are judged with.
   *
   * @throws IllegalArgumentException with a message for the user that names the cause and the cure
   */
  default void checkParameters(Map<String, String> parameters) {}
}
