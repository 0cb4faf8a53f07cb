package dev.routetuner.expander.search;

import dev.routetuner.core.space.NodeRanges;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Trial;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the few nodes that make a precision fail. Each round splits the suspects into blocks and
 * lowers one block at a time, on top of the nodes already cleared, so several culprits show at
 * once. Every such route that passes is a candidate in its own right. That costs about 33 builds,
 * and at most 57.
 */
final class PrecisionBisection {
  private static final int ROUNDS = 4;
  private static final int BUILDS_A_ROUND = 8;

  /** The share of the threshold that cleared nodes may use up, since losses only roughly add. */
  private static final double BUDGET = 0.85;

  private final Replay replay;
  private final Route form;
  private final BitSet nodes;
  private final @Nullable Double threshold;

  /** {@code nodes} are all that {@code form} lowers. */
  PrecisionBisection(Replay replay, Route form, BitSet nodes, @Nullable Double threshold) {
    this.replay = replay;
    this.form = form;
    this.nodes = nodes;
    this.threshold = threshold;
  }

  /** Runs up to five phases, starting from nodes that are thought to be safe. */
  void run(BitSet safe) {
    runUnless(safe, () -> false);
  }

  /** The same, but it ends after a round that shows it to be {@code futile}. */
  void runUnless(BitSet safe, BooleanSupplier futile) {
    BitSet proven = new BitSet();
    List<BitSet> cleared = safe.isEmpty() || safe.equals(nodes) ? List.of() : List.of(safe);
    boolean stuck = false;
    for (int round = 0; round < ROUNDS; round++) {
      BitSet lowered = union(proven, cleared);
      List<BitSet> blocks = split(lowered, stuck ? 2 * BUILDS_A_ROUND : BUILDS_A_ROUND);
      List<Route> routes = new ArrayList<>(candidate(lowered));
      blocks.forEach(block -> routes.add(lowering(union(lowered, List.of(block)))));
      replay.run(routes);
      if (futile.getAsBoolean()) {
        return;
      }
      if (!lowered.isEmpty() && !replay.get(lowering(lowered)).validAndTimed()) {
        // The blocks pass apart and not together, so only the better half stays.
        cleared = cleared.subList(0, cleared.size() / 2);
        continue;
      }
      proven = lowered;
      cleared = harmless(lowered, blocks);
      if (cleared.isEmpty() && blocks.stream().allMatch(block -> block.cardinality() == 1)) {
        return;
      }
      // With a culprit in every block, only a finer split can tell more.
      stuck = cleared.isEmpty();
    }
    replay.run(candidate(union(proven, cleared)));
  }

  private List<Route> candidate(BitSet lowered) {
    return lowered.isEmpty() ? List.of() : List.of(lowering(lowered));
  }

  private List<BitSet> split(BitSet lowered, int builds) {
    List<Integer> suspects = nodes.stream().filter(node -> !lowered.get(node)).boxed().toList();
    return Blocks.of(suspects, lowered.isEmpty() ? builds : builds - 1).stream()
        .map(block -> block.stream().collect(BitSet::new, BitSet::set, BitSet::or))
        .toList();
  }

  /** The blocks that passed, least loss first, as far as their added losses fit the threshold. */
  private List<BitSet> harmless(BitSet lowered, List<BitSet> blocks) {
    Map<BitSet, Trial> probes = new LinkedHashMap<>();
    blocks.forEach(
        block -> probes.put(block, replay.get(lowering(union(lowered, List.of(block))))));
    double before = lowered.isEmpty() ? 0 : replay.get(lowering(lowered)).loss();
    double total = before;
    List<BitSet> harmless = new ArrayList<>();
    for (Map.Entry<BitSet, Trial> probe :
        probes.entrySet().stream()
            .filter(each -> each.getValue().validAndTimed())
            .sorted(Comparator.comparingDouble(each -> each.getValue().loss()))
            .toList()) {
      total += Math.max(0, probe.getValue().loss() - before);
      if (harmless.isEmpty() || threshold == null || total <= BUDGET * threshold) {
        harmless.add(probe.getKey());
      }
    }
    return harmless;
  }

  /** The form with every other node excepted. */
  private Route lowering(BitSet lowered) {
    BitSet kept = (BitSet) nodes.clone();
    kept.andNot(lowered);
    return kept.isEmpty() ? form : form.with(PrecisionKnobs.EXCEPT, spell(kept, lowered));
  }

  /** Joins ranges across the nodes of other classes, which keep their precision anyway. */
  private static String spell(BitSet kept, BitSet lowered) {
    BitSet joined = new BitSet();
    for (int first = kept.nextSetBit(0); first >= 0; ) {
      int end = lowered.nextSetBit(first) < 0 ? kept.length() : lowered.nextSetBit(first);
      joined.set(first, kept.previousSetBit(end - 1) + 1);
      first = kept.nextSetBit(end);
    }
    return NodeRanges.format(joined);
  }

  private static BitSet union(BitSet first, List<BitSet> others) {
    BitSet union = (BitSet) first.clone();
    others.forEach(union::or);
    return union;
  }
}
