package dev.routetuner.client.triton;

import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Where a config's output shapes come from. For the CPU, Triton wants exactly those that ONNX
 * Runtime infers on loading, which may fix a dimension that the file leaves open.
 */
enum OutputShapes {
  STATED,
  /** The config has no outputs, and Triton completes it. */
  LEFT_TO_TRITON,
  /** They are stated though unsure, since Triton would turn batching on in completing them. */
  GUESSED;

  static OutputShapes of(Deployment tuned, Batching batching) {
    if (tuned.isTensorRt()
        || tuned.model().outputs().stream().allMatch(output -> isSure(output, tuned, batching))) {
      return STATED;
    }
    boolean looksBatched =
        tuned.ports().stream().allMatch(port -> !port.dims().isEmpty() && port.dims().get(0) < 0);
    return batching.maxSize() == 0 && looksBatched ? GUESSED : LEFT_TO_TRITON;
  }

  private static boolean isSure(Port output, Deployment tuned, Batching batching) {
    List<String> open =
        tuned.model().inputs().stream()
            .flatMap(input -> input.symbols().stream())
            .filter(symbol -> !symbol.isEmpty())
            .toList();
    return output.ranked()
        && IntStream.range(batching.maxSize() == 0 ? 0 : 1, output.dims().size())
            .allMatch(i -> output.dims().get(i) >= 0 || open.contains(output.symbols().get(i)));
  }
}
