package dev.routetuner.expander.search;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.space.NodeRanges;
import dev.routetuner.core.space.PrecisionClass;
import java.util.BitSet;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the search for a precision knows of the job.
 *
 * @param nodes by class label, the positions of its nodes as {@link NodeRanges} spells them; empty
 *     if the search may not make exceptions
 * @param threshold the limit on a trial's loss, if there is one
 */
record PrecisionFacts(Map<String, String> nodes, @Nullable Double threshold) {
  static final PrecisionFacts NONE = new PrecisionFacts(Map.of(), null);

  /** The first layers on the model's float inputs; null if there are none. */
  @Nullable String stem() {
    return nodes.get(Fact.Accepted.STEM);
  }

  BitSet nodesOf(PrecisionClass group) {
    return NodeRanges.parse(nodes.getOrDefault(group.label(), NodeRanges.NONE)).orElseThrow();
  }
}
