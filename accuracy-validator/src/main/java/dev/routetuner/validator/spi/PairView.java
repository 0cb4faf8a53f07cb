package dev.routetuner.validator.spi;

import java.util.Map;

/**
 * One run of an engine. Each reference has an output of the same name and shape, though perhaps of
 * another type, and the two hold NaN or infinity only in the same places. There may be outputs
 * without a reference.
 *
 * @param index the pair's place in the request, from 0
 */
public record PairView(
    int index,
    Map<String, TensorView> inputs,
    Map<String, TensorView> outputs,
    Map<String, TensorView> references) {}
