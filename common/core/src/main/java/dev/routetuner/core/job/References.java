package dev.routetuner.core.job;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.trial.Failure;
import dev.routetuner.core.trial.FailureKind;
import dev.routetuner.core.work.WorkItem;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which of a job's reference outputs are still to come, and why some never will. */
final class References {
  private static final Failure NOT_IN_ANSWER =
      new Failure(FailureKind.ABANDONED, "the builder's answer left them out");

  private final Set<String> open = new LinkedHashSet<>();

  /** The work ids of those that every build is judged on, until they have been computed. */
  private final Set<String> lackingForBuilds = new LinkedHashSet<>();

  private @Nullable Failure failure;

  References(Workload workload) {
    if (workload.pairsLackReferences()) {
      open.add(WorkItem.REFERENCES);
    }
    if (workload.data() != null) {
      Stream.of(Part.values()).map(Part::referencesId).forEach(open::add);
    }
    Stream.of(WorkItem.REFERENCES, Part.SCREEN.referencesId())
        .filter(open::contains)
        .forEach(lackingForBuilds::add);
  }

  /** The work ids, with those that a build is judged on first. */
  Set<String> open() {
    return Collections.unmodifiableSet(open);
  }

  Set<String> lackingForBuilds() {
    return Collections.unmodifiableSet(lackingForBuilds);
  }

  @Nullable Failure failure() {
    return failure;
  }

  /** Takes the answer to open work, and returns {@code workload} with its references. */
  Workload take(Fact.Referenced answer, Workload workload) {
    Part part = answer.part();
    Artifact manifest = answer.references();
    open.remove(WorkItem.referencesOf(part));
    if (answer.failure() == null && part == null) {
      lackingForBuilds.remove(WorkItem.REFERENCES);
      return workload.withPairs(answer.pairs());
    }
    if (answer.failure() == null && part != null && manifest != null) {
      lackingForBuilds.remove(part.referencesId());
      DataParts data = requireNonNull(workload.data());
      return workload.withData(data.with(part, data.of(part).withReferences(manifest)));
    }
    failure = requireNonNullElse(answer.failure(), NOT_IN_ANSWER);
    return workload;
  }
}
