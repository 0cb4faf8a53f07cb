package dev.routetuner.core.request;

import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One shape of the mix over which engines are timed.
 *
 * @param inputs every input of the model
 * @param weight its share of the requests
 * @param rows the samples in one inference
 * @param cudaGraph whether the server will have a CUDA graph for it
 * @param least with {@code greatest}, the bounds of the requests that it stands for
 */
public record TimedShape(
    List<Tensor> inputs,
    double weight,
    long rows,
    boolean cudaGraph,
    Map<String, List<Long>> least,
    Map<String, List<Long>> greatest) {
  public Map<String, List<Long>> shapes() {
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    inputs.forEach(input -> shapes.put(input.name(), input.shape()));
    return shapes;
  }

  /** A guess at its share of the time, in no unit. */
  public double work() {
    return weight * inputs.stream().mapToDouble(input -> Dims.count(input.shape())).sum();
  }
}
