package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.sequence.ConvolveByProducts;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConvolveByProductsTest extends InWorkshop {
  private static final String BOTH = " -precision:channels_last=on -precision:unfold_groups=on";

  @ParameterizedTest
  @CsvSource({
    "1, 1, 1, 1, 0, 0",
    "1, 2, 2, 1, 0, 0",
    "1, 3, 2, 1, 0, 0",
    "1, 3, 3, 2, 2, 1",
    "2, 16, 1, 1, 8, 8",
    "2, 31, 1, 1, 30, 0",
    "2, 32, 1, 1, 0, 0"
  })
  void aConvolutionKeepsItsResult(
      int groups, int taps, long stride, long dilation, long before, long after) throws Exception {
    Sketch sketch =
        signals(32)
            .random("w", 12, 32 / groups, taps)
            .random("b", 12)
            .op(
                "y = Conv x w b",
                integer("group", groups),
                ints("strides", stride),
                ints("dilations", dilation),
                ints("pads", before, after));

    assertThat(types(exactly(save(sketch, 11)))).contains("MatMul").doesNotContain("Conv");
  }

  @ParameterizedTest
  @ValueSource(ints = {13, 18})
  void aSpeechEncoderIsTransposedOnlyAtItsInputAndAroundItsGroups(int opset) throws Exception {
    Graph graph = exactly(save(encoder(), opset));

    assertThat(types(graph)).doesNotContain("Conv", "InstanceNormalization");
    assertThat(graph.nodes())
        .filteredOn(node -> node.is("Transpose"))
        .extracting(node -> node.output(0).rank())
        .containsExactly(3, 4, 4);
  }

  @Test
  void aPlainInstanceNormalisationIsFoldedToo() throws Exception {
    Sketch sketch = filters().op("y = InstanceNormalization c s t", Protos.real("epsilon", 0.5f));

    assertThat(types(exactly(save(sketch, 13)))).doesNotContain("Conv", "InstanceNormalization");
  }

  @Test
  void whatElseReadsTheChainStillGetsItsChannelsFirst() throws Exception {
    Sketch sketch =
        signals(32)
            .random("w", 32, 32, 1)
            .random("alongPositions", 47)
            .op("a = Conv x w")
            .op("b = Tanh a")
            .op("c = Conv b w")
            .op("d = Mul c alongPositions")
            .op("e = Conv d w")
            .op("f = Softmax b", integer("axis", 1))
            .op("y = Add e f");

    assertThat(types(exactly(save(sketch, 13)))).doesNotContain("Conv");
  }

  @Test
  void otherConvolutionsAreNotOffered() throws Exception {
    List<Sketch> sketches =
        List.of(
            signals(32).random("w", 8, 32, 5).op("y = Conv x w"),
            signals(32).random("w", 32, 1, 31).op("y = Conv x w", integer("group", 32)),
            signals(32)
                .random("w", 8, 16, 16)
                .op("y = Conv x w", integer("group", 2), ints("strides", 2L)),
            signals(32)
                .random("w", 8, 32, 3)
                .op("y = Conv x w", Protos.text("auto_pad", "SAME_UPPER")),
            filters().op("y = Relu c"),
            filters().op("n = InstanceNormalization c s t").op("y = Add n c"),
            filters()
                .longs("groups", 0L, 4L, -1L)
                .random("four", 4)
                .op("g = Reshape c groups")
                .op("y = InstanceNormalization g four four"));

    for (Sketch sketch : sketches) {
      assertThat(PrecisionClasses.applicableKnobs(save(sketch, 13)))
          .doesNotContain(PrecisionKnobs.CHANNELS_LAST, PrecisionKnobs.UNFOLD_GROUPS);
    }
    assertThat(PrecisionClasses.applicableKnobs(save(encoder(), 13)))
        .contains(PrecisionKnobs.CHANNELS_LAST, PrecisionKnobs.UNFOLD_GROUPS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"keep", "fp16", "int8"})
  void theProductsHaveThePrecisionOfConvolutionsAndTheStatisticsStayInFp32(String matmul)
      throws Exception {
    Path model = save(encoder(), 13);
    String route = route("fp16", "fp16").replace("matmul=fp16", "matmul=" + matmul) + BOTH;

    PrecisionRewrite.Result result = shop.write(model, route, Target.TENSORRT);

    Path file = result.file().orElseThrow();
    shop.checkLater(file);
    assertThat(result.keptNodes()).isEmpty();
    assertThat(shop.error(model, shop.widen(file, ElementType.FP16))).isLessThan(0.05);
    List<Node> nodes = Graphs.load(file).nodes();
    assertThat(nodes)
        .filteredOn(node -> node.is("MatMul") && node.name().startsWith("c"))
        .hasSize(5)
        .allMatch(node -> node.output(0).type() == FLOAT16_VALUE);
    assertThat(nodes)
        .filteredOn(node -> node.is("ReduceMean", "Sqrt"))
        .hasSize(4)
        .allMatch(node -> node.output(0).isFloat());
    assertThat(nodes)
        .filteredOn(node -> node.is("QuantizeLinear") && !node.input(0).isFixed())
        .hasSize(matmul.equals("int8") ? 1 : 0);
  }

  @Test
  void convolutionsOutside16BitsStay() throws Exception {
    Path model = save(encoder(), 13);

    for (String route :
        List.of(
            route("int8", "fp16"),
            route("keep", "fp16"),
            route("fp16", "fp16") + " -precision:except=0")) {
      assertThat(types(Graphs.load(shop.rewrite(model, route + BOTH, Target.TENSORRT))))
          .filteredOn("Conv"::equals)
          .hasSize(route.contains("except") ? 1 : 3);
    }
  }

  /** A filter with no gain at 0 Hz, on a signal that is nearly all at a low frequency. */
  @Test
  void aQuietBandSurvivesFp16() throws Exception {
    int length = 200;
    float[] hum = new float[length];
    IntStream.range(0, length).forEach(i -> hum[i] = (float) (300 * Math.sin(i / 60.0)));
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, 2, 1, length)
            .floats("hum", hum, length)
            .floats("w", new float[] {0.1f, -0.3f, 0.3f, -0.1f}, 1, 1, 4)
            .floats("one", new float[] {1}, 1)
            .op("loud = Add x hum")
            .op("c = Conv loud w")
            .op("y = InstanceNormalization c one one");
    Path model = save(sketch, 13);
    String route = "-precision:conv=fp16";

    double plain = shop.error(model, shop.rewrite(model, route, Target.TENSORRT));
    double banded = shop.error(model, shop.rewrite(model, route + BOTH, Target.TENSORRT));

    assertThat(banded).isLessThan(plain / 10);
  }

  private static Sketch signals(int channels) {
    return new Sketch().input("x", ElementType.FP32, "batch", channels, 47);
  }

  private static Sketch filters() {
    return signals(1)
        .random("w", 32, 1, 6)
        .random("b", 32)
        .random("s", 32)
        .random("t", 32)
        .op("c = Conv x w b", ints("strides", 2L), ints("pads", 1L, 2L));
  }

  /** As PyTorch exports wav2vec 2.0's convolutions. */
  private static Sketch encoder() {
    return filters()
        .longs("groups", 0L, 32L, -1L)
        .random("gamma", 32, 1)
        .random("beta", 1, 32, 1)
        .random("slopes", 32, 1)
        .random("w1", 32, 32, 3)
        .random("w2", 32, 16, 16)
        .longs("start", 0L)
        .longs("end", -1L)
        .scalar("tenth", 0.1f)
        .op("g = Reshape c groups")
        .op("n = InstanceNormalization g s t")
        .op("shape = Shape c")
        .op("r = Reshape n shape")
        .op("m = Mul r gamma")
        .op("a = Add beta m")
        .op("gate = Sigmoid a")
        .op("active = Mul a gate")
        .op("c1 = Conv active w1", ints("strides", 2L))
        .op("sloped = Mul slopes c1")
        .op("features = Transpose sloped", ints("perm", 0L, 2L, 1L))
        .op("small = Mul features tenth")
        .op("back = Transpose small", ints("perm", 0L, 2L, 1L))
        .op("c2 = Conv back w2", integer("group", 2), ints("pads", 8L, 8L))
        .op("cut = Slice c2 start end end")
        .op("places = Transpose cut", ints("perm", 0L, 2L, 1L))
        .op("sum = Add places small")
        .random("head", 32, 16)
        .op("y = MatMul sum head");
  }

  private static Path save(Sketch sketch, int opset) throws Exception {
    return shop.save(sketch.output("y", ElementType.FP32, "batch", "rows", "columns").whole(opset));
  }

  private static List<String> types(Graph graph) {
    return graph.nodes().stream().map(Node::type).toList();
  }

  private static Graph exactly(Path model) throws Exception {
    try (WeightReader weights = new WeightReader(model)) {
      return shop.exactly(
          model,
          Stream.of(ConvolveByProducts.values())
              .map(kind -> kind.pass(node -> true, node -> {}, weights, folder))
              .reduce(Pass::and)
              .orElseThrow());
    }
  }
}
