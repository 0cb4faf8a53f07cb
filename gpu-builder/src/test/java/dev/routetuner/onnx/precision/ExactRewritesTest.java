package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.onnx.proto.OnnxMl.AttributeProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.rewrite.ConvolveIn2d;
import dev.routetuner.onnx.rewrite.GatherFirst;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.PadWidth;
import dev.routetuner.onnx.rewrite.TanhGelu;
import dev.routetuner.onnx.rewrite.TrimRows;
import dev.routetuner.testing.TestModels;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExactRewritesTest extends InWorkshop {
  private static final String INT8 = route("int8", "fp16");

  @ParameterizedTest
  @ValueSource(longs = {0, -1})
  void onlyTheTakenRowPassesThroughTheLastLayers(long row) throws Exception {
    Path model = shop.save(taking(block(), row).whole(17));

    Graph trimmed = shop.exactly(model, new TrimRows());

    assertThat(trimmed.nodes())
        .filteredOn(node -> node.is("Slice"))
        .extracting(node -> node.input(0).name())
        .containsExactly("mixed", "x", "offsets");
    lowered(model, INT8 + " -precision:simplify=on");
  }

  @Test
  void rowsThatSomethingElseNeedsAreKept() throws Exception {
    List<Sketch> sketches =
        List.of(
            taking(block(), 2),
            taking(block().op("shape = Shape normal").output("shape", ElementType.INT64, 3), 0),
            taking(block().output("normal", ElementType.FP32, 2, 5, 16), 0));

    for (Sketch sketch : sketches) {
      assertThat(new TrimRows().apply(Graphs.load(shop.save(sketch.whole(17))))).isFalse();
    }
  }

  @Test
  void exceptCountsTheNodesOfTheModelAsItWas() throws Exception {
    Path model = shop.save(taking(block(), 0).whole(17));
    int position =
        PrecisionClasses.read(model).stream()
            .map(PrecisionClasses.Node::name)
            .toList()
            .indexOf("up");

    assertThat(
            shop.write(
                    model,
                    INT8 + " -precision:simplify=on -precision:except=" + position,
                    Target.CPU)
                .keptNodes())
        .extracting(kept -> kept.name())
        .containsExactly("up");
  }

  @Test
  void aLargeBiasOfTheKeysVanishes() throws Exception {
    Path model = shop.save(attention("Mul", -1).whole(17));

    try (WeightReader weights = new WeightReader(model)) {
      Node add =
          shop.exactly(model, new ShrinkKeyBias(weights)).nodes().stream()
              .filter(node -> node.output(0).name().equals("k"))
              .findFirst()
              .orElseThrow();
      assertThat(weights.all(add.input(1).constant())[0]).isLessThan(0.01f);
    }
    assertThat(PrecisionClasses.applicableKnobs(model)).contains(PrecisionKnobs.SIMPLIFY);
    assertThat(lowered(model, INT8 + " -precision:simplify=on").nodes())
        .anyMatch(node -> node.input(1).name().startsWith("drift_shrunk"));
  }

  @Test
  void aBiasOfTheKeysStaysWhereItShows() throws Exception {
    List<Sketch> sketches =
        List.of(
            attention("Mul", -1).output("kh", ElementType.FP32, 2, 2, 8, 5),
            attention("Mul", -1).output("scaled", ElementType.FP32, 2, 2, 5, 5),
            attention("Min", -1),
            attention("Mul", 2));

    for (Sketch sketch : sketches) {
      assertThat(ShrinkKeyBias.suits(Graphs.load(shop.save(sketch.whole(17))))).isFalse();
    }
  }

  /** Its scores meet a number in {@code operator}, and then a softmax over {@code axis}. */
  private static Sketch attention(String operator, long axis) {
    float[] drift = new float[16];
    Arrays.fill(drift, 4);
    return new Sketch()
        .input("x", ElementType.FP32, 2, 5, 16)
        .random("wk", 16, 16)
        .floats("drift", drift, 16)
        .longs("heads", 2L, 5L, 2L, 8L)
        .scalar("soft", 0.1f)
        .op("raw = MatMul x wk")
        .op("k = Add raw drift")
        .op("k4 = Reshape k heads")
        .op("kh = Transpose k4", ints("perm", 0L, 2L, 3L, 1L))
        .op("q4 = Reshape x heads")
        .op("qh = Transpose q4", ints("perm", 0L, 2L, 1L, 3L))
        .op("scores = MatMul qh kh")
        .op("scaled = %s scores soft".formatted(operator))
        .op("shares = Softmax scaled", integer("axis", axis))
        .op("y = MatMul shares qh")
        .output("y", ElementType.FP32, 2, 2, 5, 8);
  }

  @Test
  void aVocabularyThatIsOnlyGatheredFromStaysPadded() throws Exception {
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, 4, 16)
            .random("words", 16, 515)
            .op("logits = MatMul x words")
            .op("all = LogSoftmax logits")
            .op("y = GatherElements all tokens", integer("axis", 1))
            .output("y", ElementType.FP32, 4, 1);
    sketch.graph.addInitializer(
        Protos.longs(List.of(0L, 514L, -1L, -515L)).toBuilder().setName("tokens").addDims(1));
    Path model = shop.save(sketch.whole(17));

    try (WeightReader weights = new WeightReader(model)) {
      assertThat(shop.exactly(model, new PadWidth(weights, folder)).nodes())
          .noneMatch(node -> node.is("Slice"));
    }
    assertThat(
            lowered(model, INT8 + " -precision:simplify=on -precision:bias_correction=on").nodes())
        .noneMatch(node -> node.is("Slice", "LogSoftmax"));
  }

  @Test
  void aVocabularyIsPaddedAndCutBack() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .input("x", ElementType.FP32, 4, 16)
                .random("words", 16, 515)
                .op("y = MatMul x words")
                .output("y", ElementType.FP32, 4, 515)
                .whole(13));

    try (WeightReader weights = new WeightReader(model)) {
      Node product = shop.exactly(model, new PadWidth(weights, folder)).nodes().get(0);
      assertThat(product.input(1).constant().getDimsList()).containsExactly(16L, 576L);
    }
    lowered(model, INT8 + " -precision:simplify=on");
    assertThat(PrecisionClasses.applicableKnobs(model)).containsExactly(PrecisionKnobs.SIMPLIFY);
  }

  @ParameterizedTest
  @ValueSource(ints = {11, 17})
  void aConvolutionOfOneDimensionCanBeInt8InTwo(int opset) throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .input("x", ElementType.FP32, 2, 16, 20)
                .random("kernel", 16, 16, 3)
                .random("bias", 16)
                .op(
                    "y = Conv x kernel bias",
                    ints("pads", 2L, 0L),
                    ints("strides", 2L),
                    ints("dilations", 2L),
                    ints("kernel_shape", 3L))
                .output("y", ElementType.FP32, 2, 16, 9)
                .whole(opset));
    String route =
        INT8 + " -precision:placement=fused -precision:simplify=on -precision:bias_correction=on";

    shop.exactly(model, new ConvolveIn2d());

    assertThat(lowered(model, route).nodes())
        .filteredOn(node -> node.is("DequantizeLinear"))
        .hasSize(2);
    assertThat(shop.write(model, route + " -precision:keep_worst=1", Target.TENSORRT).keptNodes())
        .extracting(kept -> kept.errorShare())
        .containsExactly(1.0);
    assertThat(PrecisionClasses.applicableKnobs(model))
        .containsExactly(PrecisionKnobs.PLACEMENT, PrecisionKnobs.SIMPLIFY);
  }

  @Test
  void aRewriteThatFindsNothingSaysSo() throws Exception {
    Path model = Sample.ATTENTION.write(folder);

    assertThat(
            shop.write(model, route("fp16", "fp16") + " -precision:simplify=on", Target.CPU)
                .warnings())
        .contains("-precision:simplify does not apply: the model has no node of that kind.");
    assertThat(PrecisionClasses.applicableKnobs(model)).contains(PrecisionKnobs.ATTENTION);
  }

  @ParameterizedTest
  @ValueSource(ints = {13, 18})
  void aLikelihoodIsGatheredFromTheLogits(int opset) throws Exception {
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, 4, 16)
            .random("words", 16, 40)
            .op("logits = MatMul x words")
            .op("all = LogSoftmax logits")
            .op("y = GatherElements all tokens", integer("axis", 1))
            .output("y", ElementType.FP32, 3, 2);
    sketch.graph.addInitializer(
        Protos.longs(List.of(0L, 39L, -1L, 7L, 7L, 20L)).toBuilder()
            .setName("tokens")
            .setDims(0, 3)
            .addDims(2));
    Path model = shop.save(sketch.whole(opset));

    assertThat(shop.exactly(model, new GatherFirst(node -> true)).nodes())
        .noneMatch(node -> node.is("LogSoftmax"));
    lowered(model, INT8 + " -precision:simplify=on");
    assertThat(new GatherFirst(node -> false).apply(Graphs.load(model))).isFalse();
  }

  @Test
  void geluTakesItsTanhForm() throws Exception {
    float[] identity = new float[16 * 16];
    for (int i = 0; i < identity.length; i += 17) {
      identity[i] = 1;
    }
    Path model =
        shop.save(
            new Sketch()
                .scalar("root", 1.4142135f)
                .scalar("one", 1)
                .scalar("half", 0.5f)
                .floats("w", identity, 16, 16)
                .op("up = MatMul x w")
                .op("scaled = Div up root")
                .op("erf = Erf scaled")
                .op("gate = Add erf one")
                .op("twice = Mul up gate")
                .op("y = Mul twice half")
                .model(13));
    Graph graph = Graphs.load(model);
    float[] x = new float[64];
    for (int i = 0; i < x.length; i++) {
      x[i] = (i - 32) / 6f;
    }

    assertThat(new TanhGelu(node -> true).apply(graph)).isTrue();

    assertThat(graph.nodes()).noneMatch(node -> node.is("Erf"));
    assertThat(shop.output(shop.save(graph.toProto().toBuilder()), x))
        .containsExactly(shop.output(model, x), within(5e-4));
    lowered(model, INT8 + " -precision:fast_gelu=on");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void positionsComeFirstFromOneAttentionToTheNext(boolean gemm) throws Exception {
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, "batch", 5, 16)
            .random("places", 1, 5, 16)
            .random("gamma", 16)
            .random("wqkv", 16, 48)
            .longs("zero", 0L)
            .longs("two", 2L)
            .longs("three", 3L)
            .longs("rest", -1L)
            .longs("heads", 2L, 8L)
            .scalar("soft", 0.02f)
            .longs("wanted", 1L, 1L, 16L)
            .op("count = Shape wanted")
            .op("ones = ConstantOfShape count", Protos.tensor("value", Protos.longs(List.of(1L))))
            .op("size = Mul wanted ones")
            .op("spread = Expand places size")
            .op("x0 = Add x spread");
    for (int layer = 0; layer < 2; layer++) {
      String lines =
          """
          normal# = LayerNormalization x# gamma
          shape# = Shape normal#
          lead# = Slice shape# zero two
          whole# = Concat lead# rest
          split# = Concat lead# heads
          width# = Slice shape# rest three
          table# = Concat rest width#
          rows# = Reshape normal# table#
          wide# = Gemm rows# wqkv
          %s
          q# k# v# = Split qkv#
          q4# = Reshape q# split#
          k4# = Reshape k# split#
          v4# = Reshape v# split#
          qh# = Transpose q4#
          kh# = Transpose k4#
          vh# = Transpose v4#
          scores# = MatMul qh# kh#
          scaled# = Mul scores# soft
          shares# = Softmax scaled#
          context# = MatMul shares# vh#
          back# = Transpose context#
          mixed# = Reshape back# whole#
          x%d = Add mixed# x#"""
              .formatted(
                  gemm ? "qkv# = Reshape wide# whole#" : "qkv# = MatMul normal# wqkv", layer + 1);
      lines.replace("#", "" + layer).lines().forEach(line -> sketch.op(line, attributes(line)));
    }
    Path model =
        shop.save(sketch.op("y = Tanh x2").output("y", ElementType.FP32, "batch", 5, 16).whole(17));

    assertThat(shop.exactly(model, new SequenceFirst()).nodes())
        .filteredOn(node -> node.is("Transpose") && node.output(0).rank() == 3)
        .extracting(node -> node.output(0).isOutput() ? "y" : node.input(0).name())
        .containsExactly("x", "spread", "y");
    lowered(model, INT8 + " -precision:sequence_first=on -precision:equalise=on");
  }

  private static AttributeProto[] attributes(String line) {
    if (line.contains("Transpose")) {
      return new AttributeProto[] {
        line.startsWith("k") ? ints("perm", 0L, 2L, 3L, 1L) : ints("perm", 0L, 2L, 1L, 3L)
      };
    }
    return line.contains("Concat") || line.contains("Split")
        ? new AttributeProto[] {integer("axis", -1)}
        : new AttributeProto[0];
  }

  /** Rows are mixed, and then treated alone. One operand has a single row that is broadcast. */
  private static Sketch block() {
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, 2, 5, 16)
            .random("w", 16, 16)
            .random("gamma", 16)
            .random("offsets", 1, 1, 16)
            .op("mixed = Softmax x", integer("axis", 1))
            .op("projected = MatMul mixed w")
            .op("stream = Add projected x")
            .op("up = MatMul stream w")
            .op("active = Tanh up")
            .op("moved = Add active offsets")
            .op("sum = Add moved stream")
            .op("normal = LayerNormalization sum gamma");
    sketch.graph.addValueInfo(TestModels.value("up", ElementType.FP32, 2, 5, 16));
    return sketch;
  }

  private static Sketch taking(Sketch sketch, long row) {
    return sketch
        .op("row = Constant", integer("value_int", row))
        .op("y = Gather normal row", integer("axis", 1))
        .output("y", ElementType.FP32, 2, 16);
  }

  private static Graph lowered(Path model, String route) throws Exception {
    Path file = shop.rewrite(model, route, Target.TENSORRT);
    shop.checkLater(file);
    assertThat(shop.error(model, shop.widen(file, ElementType.FP16))).isLessThan(0.05);
    Graph graph = Graphs.load(file);
    assertThat(graph.nodes()).filteredOn(node -> node.is("Cast")).hasSize(2);
    return graph;
  }
}
