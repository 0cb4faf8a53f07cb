package dev.routetuner.onnx.rewrite;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.nio.file.Path;
import java.util.List;

/**
 * Makes each {@link Projection} one convolution over a Concat of its inputs. The layers before
 * write straight into that Concat, and the wide result of one convolution is neither stored nor
 * read again.
 */
public final class MergeProjections implements Pass {
  private final WeightReader weights;
  private final ScratchWeights scratch;

  /** The merged weights lie in {@code folder}. */
  public MergeProjections(WeightReader weights, Path folder) {
    this.weights = weights;
    scratch = new ScratchWeights(folder);
  }

  @Override
  public boolean apply(Graph graph) {
    List<Projection> found = Projection.in(graph);
    found.forEach(this::merge);
    return !found.isEmpty();
  }

  /** The later convolution stays, since both inputs are there before it. */
  private void merge(Projection projection) {
    Node earlier = projection.earlier();
    Node later = projection.later();
    GraphEditor editor = GraphEditor.before(later);
    Value both =
        editor.addLike(
            later.input(0),
            "Concat",
            List.of(earlier.input(0), later.input(0)),
            Protos.integer("axis", 1));
    both.setRank(4);
    String name = later.input(1).name();
    later.setInputs(
        List.of(
            both,
            editor.constant(name + "_merged", sideBySide(earlier, later)),
            editor.constant(name + "_bias", sumOfBiases(earlier, later))));
    Value result = projection.sum().output(0);
    projection.sum().remove();
    earlier.remove();
    later.setOutput(0, result);
  }

  private TensorProto sideBySide(Node left, Node right) {
    int rows = (int) Projection.outChannels(left);
    List<float[]> halves =
        List.of(weights.all(left.input(1).constant()), weights.all(right.input(1).constant()));
    long columns = left.input(1).constant().getDims(1) + right.input(1).constant().getDims(1);
    return scratch.make(
        List.of((long) rows, columns, 1L, 1L),
        out -> {
          for (int row = 0; row < rows; row++) {
            for (float[] half : halves) {
              int width = half.length / rows;
              for (int column = 0; column < width; column++) {
                out.put(half[row * width + column]);
              }
            }
          }
        });
  }

  private TensorProto sumOfBiases(Node one, Node other) {
    float[] sum = new float[(int) Projection.outChannels(one)];
    for (Value bias : List.of(one.input(2), other.input(2))) {
      if (bias.isPresent()) {
        weights.forEach(bias.constant(), (index, value) -> sum[(int) index] += value);
      }
    }
    return Protos.floats(sum);
  }
}
