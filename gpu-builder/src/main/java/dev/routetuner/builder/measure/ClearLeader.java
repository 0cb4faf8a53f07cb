package dev.routetuner.builder.measure;

import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.Speedup;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds a finalist so far ahead of all others that it wins however ties are broken. */
final class ClearLeader {
  /** What its lead must have over the least gain, so that looking each round adds no false gain. */
  private static final double MARGIN = 0.03;

  private ClearLeader() {}

  /** Its id, if there is one. Those that failed do not count. */
  static Optional<String> among(List<Fact.FinalistTimes> finalists, double minGain) {
    List<Fact.FinalistTimes> ran =
        finalists.stream().filter(each -> each.failure() == null).toList();
    double lead = 1 + minGain + MARGIN;
    return ran.stream()
        .filter(
            ours ->
                ran.stream()
                    .allMatch(
                        theirs ->
                            theirs.equals(ours) || leads(ours, theirs, lead, finalists.size() - 1)))
        .map(Fact.FinalistTimes::candidateId)
        .findFirst();
  }

  /** Every round must show it, since a large gain in one worker alone would lift the interval. */
  private static boolean leads(
      Fact.FinalistTimes ours, Fact.FinalistTimes theirs, double lead, int rivals) {
    Speedup speedup = Speedup.of(theirs.loads(), ours.loads(), rivals);
    return speedup != null
        && speedup.low() > lead
        && IntStream.range(0, speedup.loads())
            .allMatch(
                round -> theirs.loads().get(round).ms() > lead * ours.loads().get(round).ms());
  }
}
