package dev.routetuner.builder.cuda;

/**
 * One GPU that CUDA shows to this process.
 *
 * @param ordinal its number among the visible GPUs
 * @param device its name on this host, {@code gpu-<uuid>}
 */
public record Gpu(int ordinal, String device, String model, long memoryBytes) {
  static final String PREFIX = "gpu-";
}
