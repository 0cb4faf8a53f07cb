package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.ir.Body;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Has ONNX Runtime take each reading as soon as its activation is there. It works towards the last
 * node of a graph first, so it would otherwise run all of the model, and keep every activation in
 * memory, before it reduces the first.
 */
final class ReadEarly {
  private ReadEarly() {}

  /** Ends the graph with a copy of each reading, the earliest last. Nothing may read them yet. */
  static void arrange(Body body, Collection<Value> readings) {
    Set<Value> wanted = new HashSet<>(readings);
    GraphEditor end = new GraphEditor(body);
    List<Node> backwards = body.nodes();
    Collections.reverse(backwards);
    for (Node node : backwards) {
      for (int slot = 0; slot < node.outputs().size(); slot++) {
        Value reading = node.output(slot);
        if (wanted.contains(reading)) {
          Value taken = end.newLike(reading);
          node.setOutput(slot, taken);
          end.compute(reading, "Identity", List.of(taken));
        }
      }
    }
  }
}
