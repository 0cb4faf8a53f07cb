package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.request.Workload;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One built engine.
 *
 * @param settings what it must be run with, such as its threads
 * @param fingerprint equal for engines with the same kernels, settings and outputs
 */
public record Engine(
    Artifact file,
    Map<String, String> settings,
    String fingerprint,
    @Nullable Long deviceMemoryBytes) {
  /**
   * What it takes of the device in a server with this many streams. Triton gives each a context for
   * every profile, and its own copy of an engine with dynamic shapes.
   */
  public long servedBytes(Workload workload, int streams) {
    long context = requireNonNullElse(deviceMemoryBytes, 0L);
    return workload.serving() == null || workload.profiles().isEmpty()
        ? file.size() + streams * context
        : streams * (file.size() + workload.profiles().size() * context);
  }
}
