package dev.routetuner.ops.cli.display;

import static java.util.Objects.requireNonNull;

import dev.routetuner.client.text.DataSetText;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.job.Fact;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.request.DataParts;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.trial.Evaluation;
import dev.routetuner.core.trial.SampleVerdict;
import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.work.EvaluationId;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The steps that only a job with a data set has, in words. Each may take minutes. */
final class DataSetProgress {
  private DataSetProgress() {}

  /** The line for a fact that {@code state} has just taken, if it ends such a step. */
  static Optional<String> line(Fact fact, JobState state) {
    DataParts data = data(state);
    if (data == null) {
      return Optional.empty();
    }
    if (fact instanceof Fact.Referenced referenced
        && referenced.failure() == null
        && referenced.part() != null
        && referenced.part() != Part.SCREEN) {
      return Optional.of("The unoptimised model has run " + samples(data, referenced.part()) + ".");
    }
    EvaluationId id =
        fact instanceof Fact.Judged judged ? EvaluationId.parse(judged.candidateId()) : null;
    Trial trial = id == null ? null : state.trials().get(id.candidateId());
    Evaluation evaluation = trial == null ? null : trial.evaluation(requireNonNull(id).part());
    if (evaluation == null) {
      return Optional.empty();
    }
    return Optional.of(
        "[%s] %s  %s%s"
            .formatted(
                samples(data, requireNonNull(id).part()),
                evaluation.outcome(),
                Text.route(requireNonNull(trial).candidate()),
                detail(evaluation)));
  }

  /** What the job is busy with, if that is such a step and no build or timing. */
  static @Nullable String activity(JobState state) {
    DataParts data = data(state);
    if (data == null || state.stage().ended()) {
      return null;
    }
    List<Trial> finalists = state.finalists();
    if (finalists != null) {
      long judged =
          finalists.stream().filter(trial -> trial.evaluation(Part.HELD_OUT) != null).count();
      return judged == finalists.size()
          ? null
          : "held-out samples: %d/%d finalists judged".formatted(judged, finalists.size());
    }
    if (state.trials().settled().isEmpty()) {
      return state.openReferences().isEmpty() ? null : "running the unoptimised model";
    }
    return state.trials().anyRunning() ? null : "judging on " + samples(data, Part.SEARCH);
  }

  static @Nullable DataParts data(JobState state) {
    return state.accepted() == null ? null : state.workload().data();
  }

  static String samples(DataParts data, Part part) {
    return DataSetText.count(data.of(part).count(), part.label() + " sample");
  }

  private static String detail(Evaluation evaluation) {
    String reason = evaluation.reason();
    if (reason != null) {
      return ": " + Text.line(reason, 300);
    }
    SampleVerdict figures = requireNonNull(evaluation.verdict()).samples();
    return figures == null || figures.scores().isEmpty()
        ? ""
        : figures.scores().stream()
            .map(score -> score.metric() + " " + Text.score(score.score()))
            .collect(Collectors.joining(", ", ": ", ""));
  }
}
