package dev.routetuner.builder.backend;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * How to start workers on one device.
 *
 * @param device the device's name among host-wide locks: {@code cpu}, or {@code gpu-<uuid>}
 * @param backendClass the {@link Backend} that a worker constructs with {@code options}
 * @param classPath jars to add to the worker's class path
 * @param workers how many workers the device and the host have room for
 */
public record Launch(
    String device,
    String backendClass,
    Map<String, String> options,
    List<Path> classPath,
    List<String> jvmOptions,
    Map<String, String> environment,
    int workers) {}
