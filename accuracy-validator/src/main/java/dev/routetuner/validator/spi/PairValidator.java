package dev.routetuner.validator.spi;

import java.util.Map;

/** Judges one pair at a time. An engine must pass every pair, and its highest score is recorded. */
public non-sealed interface PairValidator extends Validator {
  Answer judge(PairView pair, Map<String, String> parameters) throws Exception;
}
