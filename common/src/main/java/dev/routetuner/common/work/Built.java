package dev.routetuner.common.work;

import dev.routetuner.common.tensor.Tensor;
import java.util.List;

/** An engine and its outputs for each pair, all stored in the candidate's scope. */
public record Built(Engine engine, List<List<Tensor>> outputs, double seconds)
    implements BuildOutcome {}
