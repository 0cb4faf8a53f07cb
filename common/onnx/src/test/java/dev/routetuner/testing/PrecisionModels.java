package dev.routetuner.testing;

import static dev.routetuner.testing.TestModels.floats;
import static dev.routetuner.testing.TestModels.node;
import static dev.routetuner.testing.TestModels.random;
import static dev.routetuner.testing.TestModels.value;

import ai.onnx.proto.OnnxMl.GraphProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Protos;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;

/** Small models on which precision matters. Each method returns the file that it was given. */
public final class PrecisionModels {
  /** The nodes of {@link #overflowing} that fp16 cannot hold, as {@code -precision:except}. */
  public static final String OVERFLOWING_NODES = "19-20";

  private static final int WIDTH = 64;
  private static final int LAYERS = 12;

  private PrecisionModels() {}

  /**
   * {@code x} fp32 [1,64] to {@code y} fp32 [1,64] through 40 nodes: twelve layers of MatMul, Add
   * and Tanh, and after the sixth, the root of the square of a thousand times each value. Every
   * constant fits in fp16, but the squares do not.
   */
  public static Path overflowing(Path file) throws IOException {
    return overflowing(file, 1, WIDTH);
  }

  /** The same with another shape than [1,64], such as one that is large enough to gain by fp16. */
  public static Path overflowing(Path file, int rows, int width) throws IOException {
    GraphProto.Builder graph =
        GraphProto.newBuilder().addInput(value("x", ElementType.FP32, rows, width));
    String last = "x";
    for (int layer = 0; layer < LAYERS; layer++) {
      if (layer == LAYERS / 2) {
        last = magnitude(graph, last);
      }
      float[] weights = random(width * width, layer);
      for (int i = 0; i < weights.length; i++) {
        weights[i] *= 4 / (float) Math.sqrt(width);
      }
      String result = layer == LAYERS - 1 ? "y" : "hidden" + layer;
      graph
          .addInitializer(floats("w" + layer, weights, width, width))
          .addInitializer(floats("b" + layer, random(width, 100 + layer), width))
          .addNode(node("MatMul", "product" + layer, last, "w" + layer))
          .addNode(node("Add", "sum" + layer, "product" + layer, "b" + layer))
          .addNode(node("Tanh", result, "sum" + layer));
      last = result;
    }
    return TestModels.write(file, graph.addOutput(value("y", ElementType.FP32, rows, width)));
  }

  /**
   * {@code x} fp32 [4,3,32,32] to {@code y} fp32 [4,32,32,32] through a stem, a residual block with
   * a projection, an inverted one with ReLU6 and the convolution {@code depthwise}, and a head.
   */
  public static Path convolutions(Path file) throws IOException {
    GraphProto.Builder graph =
        GraphProto.newBuilder()
            .addInput(value("x", ElementType.FP32, 4, 3, 32, 32))
            .addInitializer(floats("zero", new float[] {0}))
            .addInitializer(floats("six", new float[] {6}));
    convolve(graph, "stem", "x", 32, 3, 3).addNode(node("Relu", "a", "stem"));
    convolve(graph, "inner", "a", 32, 32, 3).addNode(node("Relu", "b", "inner"));
    convolve(graph, "branch", "b", 64, 32, 1);
    convolve(graph, "projection", "a", 64, 32, 1)
        .addNode(node("Add", "sum", "branch", "projection"))
        .addNode(node("Relu", "c", "sum"));
    convolve(graph, "wide", "c", 128, 64, 1).addNode(node("Clip", "d", "wide", "zero", "six"));
    convolve(graph, "depthwise", "d", 128, 1, 3)
        .addNode(node("Clip", "e", "depthwise", "zero", "six"));
    convolve(graph, "narrow", "e", 64, 128, 1).addNode(node("Add", "f", "narrow", "c"));
    convolve(graph, "y", "f", 32, 64, 1);
    return TestModels.write(file, graph.addOutput(value("y", ElementType.FP32, 4, 32, 32, 32)));
  }

  /** Keeps the size and about the range. With one input channel, it is depthwise. */
  private static GraphProto.Builder convolve(
      GraphProto.Builder graph, String name, String input, int out, int in, int side) {
    float[] weights = random(out * in * side * side, name.hashCode());
    for (int i = 0; i < weights.length; i++) {
      weights[i] *= 5 / (float) Math.sqrt(in * side * side);
    }
    return graph
        .addInitializer(floats(name + "_weights", weights, out, in, side, side))
        .addNode(
            node("Conv", name, input, name + "_weights")
                .setName(name)
                .addAttribute(Protos.integer("group", in == 1 ? out : 1))
                .addAttribute(Protos.integers("pads", Collections.nCopies(4, side / 2L))));
  }

  /**
   * ONNX Runtime's CPU does fp16 arithmetic in fp32, but moves fp16 data as it is. So the squares
   * are moved about, which makes them overflow there too.
   */
  private static String magnitude(GraphProto.Builder graph, String input) {
    graph
        .addInitializer(floats("thousand", new float[] {1000}))
        .addNode(node("Mul", "large", input, "thousand"))
        .addNode(node("Mul", "square", "large", "large"))
        .addNode(
            node("Split", "left", "square")
                .addOutput("right")
                .addAttribute(Protos.integer("axis", 1)))
        .addNode(node("Concat", "swapped", "right", "left").addAttribute(Protos.integer("axis", 1)))
        .addNode(node("Sqrt", "root", "swapped"))
        .addNode(node("Div", "magnitude", "root", "thousand"));
    return "magnitude";
  }
}
