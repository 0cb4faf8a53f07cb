package dev.routetuner.validator.spi;

import java.util.List;
import java.util.Map;

/** Judges all pairs at once, as a metric over a data set must. */
public non-sealed interface DataSetValidator extends Validator {
  /** Scores an engine on the pairs, of which there is at least one. */
  Answer judge(List<PairView> pairs, Map<String, String> parameters) throws Exception;
}
