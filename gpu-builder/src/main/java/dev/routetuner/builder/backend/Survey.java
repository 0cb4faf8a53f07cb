package dev.routetuner.builder.backend;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What this machine offers a back end, found without starting it.
 *
 * @param findings lines for {@code doctor}: driver, devices, versions, and what is untested
 * @param problem why the back end is unusable and how to cure that; null if it is usable
 * @param launches one for each device; empty if the back end is unusable
 */
public record Survey(List<String> findings, @Nullable String problem, List<Launch> launches) {}
