package dev.routetuner.onnx.rewrite;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BOOL_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT64_VALUE;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * Pads a wide product's weights with columns of zeros, and cuts or masks those in its result. The
 * fastest kernels need rows that are aligned, which those of a vocabulary such as GPT-2's 50,257
 * are not.
 */
public final class PadWidth implements Pass {
  private static final int ALIGNED = 8;
  private static final int TILE = 64;

  /** In a narrower product, the copy that cuts the result costs what the kernel gains. */
  private static final int LEAST_WIDTH = 512;

  private final WeightReader weights;
  private final ScratchWeights scratch;

  /** The padded weights pass through a file in {@code folder}, and not through the heap. */
  public PadWidth(WeightReader weights, Path folder) {
    this.weights = weights;
    scratch = new ScratchWeights(folder);
  }

  public static boolean suits(Node node) {
    Value stored = node.input(1);
    if (!node.is("MatMul") || !stored.isConstant() || !stored.isFloat() || stored.rank() != 2) {
      return false;
    }
    long width = stored.constant().getDims(1);
    return width >= LEAST_WIDTH
        && width % ALIGNED != 0
        && ScratchWeights.holds(stored.constant().getDims(0) * (width + TILE))
        && !node.input(0).isFixed()
        && node.body().graph().opset() >= Slices.OPSET;
  }

  @Override
  public boolean apply(Graph graph) {
    List<Node> found = graph.nodes().stream().filter(PadWidth::suits).toList();
    found.forEach(this::pad);
    return !found.isEmpty();
  }

  private void pad(Node product) {
    Value stored = product.input(1);
    Value result = product.output(0);
    GraphEditor editor = GraphEditor.before(product);
    Value wide = editor.newValue(result.name() + "_padded");
    wide.setType(result.type());
    wide.setRank(result.rank());
    product
        .setInput(1, editor.constant(stored.name() + "_padded", widen(stored.constant())))
        .setOutput(0, wide);
    long width = stored.constant().getDims(1);
    Node gather =
        result
            .onlyReader()
            .filter(
                reader ->
                    result.users().size() == 1 && result.rank() > 1 && GatherFirst.suits(reader))
            .flatMap(softmax -> softmax.onlyReader("GatherElements"))
            .filter(node -> node.input(1).type() == INT64_VALUE)
            .orElse(null);
    editor.moveAfter(product);
    if (gather == null) {
      Slices.add(editor, result, wide, -1, 0, width);
    } else {
      editor.compute(result, "Add", List.of(wide, editor.constant("padding", mask(width))));
      countFromTheStart(gather, width);
    }
  }

  /** Hides the padding from a softmax, whose sums are far faster over aligned rows. */
  private static TensorProto mask(long width) {
    float[] mask = new float[Math.toIntExact(padded(width))];
    Arrays.fill(mask, (int) width, mask.length, -Float.MAX_VALUE);
    // As a matrix it is no bias, for which a correction would be looked up.
    return Protos.floats(mask).toBuilder().setDims(0, 1).addDims(mask.length).build();
  }

  /** A negative index would count from the end of the padding. */
  private static void countFromTheStart(Node gather, long width) {
    GraphEditor editor = GraphEditor.before(gather);
    Value indices = gather.input(1);
    Value negative =
        editor.addLike(
            indices, "Less", List.of(indices, editor.constant("zero", Protos.longs(List.of(0L)))));
    negative.setType(BOOL_VALUE);
    Value wrapped =
        editor.addLike(
            indices,
            "Add",
            List.of(indices, editor.constant("width", Protos.longs(List.of(width)))));
    gather.setInput(1, editor.addLike(indices, "Where", List.of(negative, wrapped, indices)));
  }

  private static long padded(long width) {
    return (width + TILE - 1) / TILE * TILE;
  }

  private TensorProto widen(TensorProto matrix) {
    long rows = matrix.getDims(0);
    long width = matrix.getDims(1);
    long padded = padded(width);
    return scratch.make(
        List.of(rows, padded),
        out ->
            weights.forEach(
                matrix,
                (index, value) -> {
                  out.put(value);
                  for (long column = width;
                      index % width == width - 1 && column < padded;
                      column++) {
                    out.put(0);
                  }
                }));
  }
}
