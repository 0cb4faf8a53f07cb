package dev.routetuner.core.job;

import dev.routetuner.core.request.ImplicitLimit;
import dev.routetuner.core.request.JobSpec;
import dev.routetuner.core.request.Load;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.trial.BuildOutcome;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Verdict;
import dev.routetuner.core.work.WorkItem;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A job whose search is over. Its finalists run the held-out samples, and those that pass are timed
 * again.
 */
final class Confirming implements FoldStage {
  final List<Trial> finalists;
  final Map<String, Load> loads = new HashMap<>();
  Fact.@Nullable FinalTimed times;
  private final Searching search;

  Confirming(Searching search, Fact.FinalPlanned plan) {
    this.search = search;
    finalists =
        plan.candidateIds().stream()
            .distinct()
            .map(search.trials::get)
            .filter(trial -> trial != null && trial.valid())
            .map(Objects::requireNonNull)
            .toList();
    for (int i = 0; i < Math.min(plan.loads().size(), plan.candidateIds().size()); i++) {
      loads.putIfAbsent(plan.candidateIds().get(i), plan.loads().get(i));
    }
  }

  @Override
  public @Nullable FoldStage after(Fact fact) {
    return take(fact) ? this : null;
  }

  @Override
  public boolean isOpen(String workId) {
    return search.references.open().contains(workId)
        || awaitingHeldOut(workId).isPresent()
        || due().contains(workId);
  }

  @Override
  public JobSpec spec() {
    return search.spec();
  }

  @Override
  public Searching search() {
    return search;
  }

  @Override
  public Confirming confirming() {
    return this;
  }

  /** The finalists that the held-out samples passed; without a data set, all. */
  List<Trial> survivors() {
    return finalists.stream()
        .filter(trial -> search.workload.data() == null || trial.passed(Part.HELD_OUT))
        .toList();
  }

  /** The ids of the work to do now; none once the job is decided. */
  List<String> due() {
    List<Trial> unjudged = unjudged();
    if (unjudged.isEmpty()) {
      return times == null && !survivors().isEmpty() ? List.of(WorkItem.FINAL) : List.of();
    }
    // The default's own error sets the implicit limit by which the others are judged.
    boolean defaultAlone = ImplicitLimit.appliesTo(spec()) && unjudged.get(0).baseline();
    return unjudged.stream()
        .limit(defaultAlone ? 1 : unjudged.size())
        .map(trial -> Part.HELD_OUT.workId(trial.id()))
        .toList();
  }

  private boolean take(Fact fact) {
    if (fact instanceof Fact.Judged judged) {
      return judge(judged.candidateId(), judged.outcome(), judged.verdict());
    }
    if (fact instanceof Fact.Abandoned abandoned) {
      return judge(
          abandoned.workId(), new Failure(FailureKind.ABANDONED, abandoned.reason()), null);
    }
    if (fact instanceof Fact.FinalTimed timed && times == null && unjudged().isEmpty()) {
      times = timed;
      return true;
    }
    return fact instanceof Fact.Referenced referenced && search.reference(referenced);
  }

  private boolean judge(String workId, BuildOutcome outcome, @Nullable Verdict verdict) {
    Optional<Trial> finalist = awaitingHeldOut(workId);
    finalist.ifPresent(trial -> search.evaluate(trial, Part.HELD_OUT, outcome, verdict));
    return finalist.isPresent();
  }

  private Optional<Trial> awaitingHeldOut(String workId) {
    return unjudged().stream()
        .filter(trial -> Part.HELD_OUT.workId(trial.id()).equals(workId))
        .findFirst();
  }

  private List<Trial> unjudged() {
    return search.workload.data() == null
        ? List.of()
        : finalists.stream().filter(trial -> trial.evaluation(Part.HELD_OUT) == null).toList();
  }
}
