package dev.routetuner.core.request;

import java.util.List;

/**
 * What admission made of a request's {@link Serving}.
 *
 * @param mix never empty: without traffic it has the timed inputs
 * @param batchedInputs those whose first dimension is an open batch
 * @param dimensions the open dimensions, in groups that always have one size; empty if the profiles
 *     are fixed
 * @param batches the batch sizes to search, ascending; empty if the batch is not searched
 */
public record ServingPlan(
    List<TimedShape> mix,
    List<String> batchedInputs,
    List<List<InputDimension>> dimensions,
    List<Integer> batches) {
  /** One dimension of one input. */
  public record InputDimension(String input, int index) {}
}
