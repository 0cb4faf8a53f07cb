package dev.routetuner.common.request;

import dev.routetuner.common.tensor.Tensor;
import java.util.List;

/** Inputs and the outputs expected of them. */
public record Pair(List<Tensor> inputs, List<Tensor> references) {}
