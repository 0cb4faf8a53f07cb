package dev.routetuner.onnx.rewrite;

import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.List;

/** Writes a Slice along one axis. */
public final class Slices {
  /** From which axes may count from the end. */
  public static final int OPSET = 11;

  private Slices() {}

  /** Computes {@code part} from {@code whole}. */
  static Value add(GraphEditor editor, Value part, Value whole, long axis, long start, long end) {
    return editor.compute(
        part,
        "Slice",
        List.of(
            whole,
            editor.constant("starts", Protos.longs(List.of(start))),
            editor.constant("ends", Protos.longs(List.of(end))),
            editor.constant("axes", Protos.longs(List.of(axis)))));
  }
}
