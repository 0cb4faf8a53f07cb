package dev.routetuner.expander.serving;

import dev.routetuner.core.trial.Trial;
import dev.routetuner.core.trial.Trials;
import dev.routetuner.core.trial.UnderLoad;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's trials as the search of routes sees them: without the work of {@link ServingSearch}. */
public record RouteTrials(Trials job) implements Trials {
  @Override
  public Collection<Trial> all() {
    return routes(job.all());
  }

  @Override
  public @Nullable Trial get(String id) {
    return job.get(id);
  }

  @Override
  public @Nullable Trial first() {
    return job.first();
  }

  @Override
  public int phasesPlanned() {
    return job.phasesPlanned();
  }

  @Override
  public boolean planIsTorn() {
    return job.planIsTorn();
  }

  @Override
  public List<List<Trial>> phases() {
    return job.phases().stream().filter(phase -> !phase.isEmpty()).toList();
  }

  @Override
  public Set<Trial> unbuilt() {
    return new LinkedHashSet<>(routes(job.unbuilt()));
  }

  @Override
  public Set<Trial> untimed() {
    return new LinkedHashSet<>(routes(job.untimed()));
  }

  @Override
  public Map<String, List<Trial>> openBatches() {
    Map<String, List<Trial>> batches = new LinkedHashMap<>(job.openBatches());
    batches.replaceAll((workId, batch) -> routes(batch));
    batches
        .entrySet()
        .removeIf(batch -> batch.getValue().isEmpty() || !job.loadsOf(batch.getKey()).isEmpty());
    return batches;
  }

  @Override
  public List<UnderLoad> loadsOf(String workId) {
    return List.of();
  }

  @Override
  public int batchesPlanned() {
    return job.batchesPlanned();
  }

  @Override
  public List<Trial> settled() {
    return routes(job.settled());
  }

  @Override
  public List<Trial> outOfTheRunning() {
    return routes(job.outOfTheRunning());
  }

  @Override
  public Collection<Trial> contenders() {
    return routes(job.contenders());
  }

  @Override
  public @Nullable Trial best() {
    return Stream.concat(contenders().stream(), Stream.ofNullable(job.best()))
        .findFirst()
        .orElse(null);
  }

  @Override
  public int overturned() {
    return job.overturned();
  }

  private static List<Trial> routes(Collection<Trial> trials) {
    return trials.stream().filter(trial -> !trial.reprofiled()).toList();
  }
}
