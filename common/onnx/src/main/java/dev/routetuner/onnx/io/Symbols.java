package dev.routetuner.onnx.io;

import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** The sizes that some inputs' shapes give to a model's named dimensions. */
public final class Symbols {
  /** What exporters write for dimensions that have nothing to do with each other. */
  private static final Set<String> ANONYMOUS = Set.of("", "?", "*", "-1", "None", "unk", "unknown");

  private final Map<String, Long> sizes = new HashMap<>();

  /** Binds from shapes that their inputs accept. A name with two sizes stays unbound. */
  public Symbols(ModelSignature model, Map<String, List<Long>> inputShapes) {
    for (Port input : model.inputs()) {
      List<Long> shape = inputShapes.getOrDefault(input.name(), List.of());
      for (int i = 0; i < shape.size(); i++) {
        if (!ANONYMOUS.contains(input.symbols().get(i))) {
          sizes.merge(input.symbols().get(i), shape.get(i), (a, b) -> a.equals(b) ? a : -1);
        }
      }
    }
  }

  /** {@code shape}, of the port's rank, with each bound dimension replaced by its size. */
  public List<Long> apply(Port port, List<Long> shape) {
    return IntStream.range(0, shape.size())
        .mapToObj(
            i -> {
              long size = sizes.getOrDefault(port.symbols().get(i), -1L);
              return size < 0 ? shape.get(i) : size;
            })
        .toList();
  }

  /** Whether a dimension's name ties it to the others of that name. */
  public static boolean isName(String symbol) {
    return !ANONYMOUS.contains(symbol);
  }
}
