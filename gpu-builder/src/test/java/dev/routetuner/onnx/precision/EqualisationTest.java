package dev.routetuner.onnx.precision;

import static dev.routetuner.core.data.ElementType.FP32;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.TestModels;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EqualisationTest extends InWorkshop {
  private static final String FUSED = route("int8", "keep") + " -precision:placement=fused";
  private static final String EQUALISE = " -precision:equalise=on";
  private static final float LOUD = 100;

  @Test
  void aResidualStreamIsEvenedOutInItsWeightsAlone() throws Exception {
    check(shop.save(stream().whole(17)));
  }

  @Test
  void aChannelThatIsLoudInAProjectionAloneIsEvenedOutToo() throws Exception {
    float[] off = new float[16];
    off[3] = -10 * LOUD;
    Path model =
        shop.save(
            new Sketch()
                .input("x", FP32, 2, 16, 4, 4)
                .random("a", 16, 16, 1, 1)
                .random("b", 16, 16, 1, 1)
                .floats("off", off, 16)
                .op("branch = Conv x a")
                .op("projection = Conv x b off")
                .op("sum = Add branch projection")
                .op("stream = Relu sum")
                .op("y = Conv stream a")
                .output("y", FP32, 2, 16, 4, 4)
                .whole(17));

    check(model);
  }

  @Test
  void aStreamThatTheModelReturnsKeepsItsValues() throws Exception {
    Sketch returned = new Sketch().output("stream", FP32, 2, 16, 4, 4);
    returned.graph.mergeFrom(stream().graph.build());
    Path model = shop.save(returned.whole(17));

    assertThat(shop.error(model, shop.equalise(model))).isLessThan(1e-5);
  }

  @ParameterizedTest
  @CsvSource({"MatMul, Softmax", "Gemm, LogSoftmax"})
  void whatAddsToAllLogitsAlikeIsTakenOutBeforeASoftmax(String product, String softmax)
      throws Exception {
    Sketch sketch =
        offsetLogits(product).op("y = %s logits".formatted(softmax)).output("y", FP32, 4, 24);

    check(shop.save(sketch.whole(17)));
  }

  @Test
  void logitsKeepTheirOffsetWhereItShows() throws Exception {
    exactly(
        shop.save(
            offsetLogits("MatMul")
                .op("y = Softmax logits", integer("axis", 0))
                .output("y", FP32, 4, 24)
                .whole(17)));
    Path returned =
        shop.save(
            offsetLogits("MatMul")
                .op("y = Softmax logits")
                .output("logits", FP32, 4, 24)
                .output("y", FP32, 4, 24)
                .whole(17));
    assertThat(shop.error(returned, shop.equalise(returned))).isLessThan(1e-5);
  }

  /** One input channel adds about the same large amount to each of 24 logits. */
  private static Sketch offsetLogits(String product) {
    boolean gemm = product.equals("Gemm");
    float[] values = TestModels.random(16 * 24, 5);
    for (int i = 0; i < values.length; i++) {
      values[i] += (gemm ? i % 16 : i / 24) == 3 ? 20 : 0;
    }
    Sketch sketch =
        new Sketch()
            .input("x", FP32, 4, 16)
            .random("gain", 16)
            .random("bias", 24)
            .op("h = LayerNormalization x gain");
    return gemm
        ? sketch.floats("w", values, 24, 16).op("logits = Gemm h w bias", integer("transB", 1))
        : sketch.floats("w", values, 16, 24).op("raw = MatMul h w").op("logits = Add raw bias");
  }

  @Test
  void aDepthwiseConvolutionUndoesTheFactors() throws Exception {
    Sketch sketch = new Sketch().input("x", FP32, 2, 16, 4, 4);
    uneven(sketch, "a", LOUD, 0, 16, 16, 1, 1).op("loud = Conv x a").op("bent = Relu loud");
    uneven(sketch, "b", 1 / LOUD, 0, 16, 1, 3, 3)
        .op("y = Conv bent b", integer("group", 16))
        .output("y", FP32, 2, 16, 2, 2);

    check(shop.save(sketch.whole(17)));
  }

  @Test
  void geluGetsAMulUnlessItIsToStayFused() throws Exception {
    Sketch sketch = uneven(new Sketch(), "up", LOUD, 1, 16, 16);
    uneven(sketch, "down", 1 / LOUD, 0, 16, 16)
        .op("loud = MatMul x up")
        .op("bent = Gelu loud")
        .op("y = MatMul bent down");
    Path model = shop.save(sketch.model(20));

    assertThat(operators(exactly(model))).containsExactly("MatMul", "Gelu", "Mul", "MatMul");
    for (String route : List.of(FUSED, FUSED + EQUALISE)) {
      Path fast = shop.rewrite(model, route + " -precision:fast_gelu=on", Target.TENSORRT);
      assertThat(Graphs.load(fast).nodes())
          .filteredOn(node -> node.is("Mul"))
          .isNotEmpty()
          .noneMatch(node -> node.input(1).rank() == 1);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNormalisationTakesTheFactors(boolean spelledOut) throws Exception {
    Sketch sketch = uneven(new Sketch(), "gain", LOUD, 0, 16).random("shift", 16);
    if (spelledOut) {
      sketch
          .scalar("epsilon", 1e-5f)
          .op("mean = ReduceMean x", ints("axes", -1L))
          .op("centred = Sub x mean")
          .op("squares = Mul centred centred")
          .op("variance = ReduceMean squares", ints("axes", -1L))
          .op("safe = Add variance epsilon")
          .op("deviation = Sqrt safe")
          .op("unit = Div centred deviation")
          .op("gained = Mul unit gain")
          .op("normal = Add gained shift");
    } else {
      sketch.op("normal = LayerNormalization x gain shift");
    }
    uneven(sketch, "w", 1 / LOUD, 1, 16, 16)
        .longs("rows", -1L, 16L)
        .op("flat = Reshape normal rows")
        .op("y = Gemm flat w", integer("transB", 1));
    Path model = shop.save(sketch.model(17));

    assertThat(operators(exactly(model))).isEqualTo(operators(model));
    assertThat(int8Error(model, FUSED + EQUALISE)).isLessThan(0.1);
    Path half = shop.rewrite(model, route("int8", "fp16") + EQUALISE, Target.TENSORRT);
    shop.checkLater(half);
    assertThat(shop.error(model, shop.widen(half, ElementType.FP16))).isLessThan(0.1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void factorsPassThroughAttentionIntoItsValues(boolean joined) throws Exception {
    Sketch sketch = new Sketch().input("x", FP32, 2, 6, 16);
    uneven(sketch, "wv", LOUD, 1, 16, 16).random("wq", 16, 16).random("wk", 16, 16);
    if (joined) {
      float[] all = TestModels.random(16 * 48, 1);
      for (int row = 0; row < 16; row++) {
        all[row * 48 + 32 + 3] *= LOUD;
      }
      sketch
          .floats("all", all, 16, 48)
          .op("qkv = MatMul x all")
          .op("q k v = Split qkv", integer("axis", 2));
    } else {
      sketch.op("q = MatMul x wq").op("k = MatMul x wk").op("v = MatMul x wv");
    }
    sketch.longs("heads", 2L, 6L, 2L, 8L).longs("whole", 2L, 6L, 16L).scalar("soft", 0.05f);
    for (String name : List.of("q", "k", "v")) {
      sketch
          .op("%s4 = Reshape %s heads".formatted(name, name))
          .op(
              "%sh = Transpose %s4".formatted(name, name),
              name.equals("k") ? ints("perm", 0L, 2L, 3L, 1L) : ints("perm", 0L, 2L, 1L, 3L));
    }
    uneven(sketch, "wo", 1 / LOUD, 0, 16, 16)
        .op("scores = MatMul qh kh")
        .op("scaled = Mul scores soft")
        .op("shares = Softmax scaled")
        .op("context = MatMul shares vh")
        .op("back = Transpose context", ints("perm", 0L, 2L, 1L, 3L))
        .op("mixed = Reshape back whole")
        .op("y = MatMul mixed wo")
        .output("y", FP32, 2, 6, 16);
    Path model = shop.save(sketch.whole(17));

    assertThat(operators(exactly(model))).isEqualTo(operators(model));
    String attention = FUSED + " -precision:attention=on";
    assertThat(int8Error(model, attention + EQUALISE)).isLessThan(int8Error(model, attention) / 3);
  }

  @Test
  void biasAndSensitivityAreMeasuredOnTheEvenModel() throws Exception {
    Path model = shop.save(stream().whole(17));
    String route = FUSED + EQUALISE;

    assertThat(int8Error(model, route + " -precision:bias_correction=on -precision:keep_worst=1"))
        .isLessThan(1.2 * int8Error(model, route));
  }

  /** The model computes the same with the same nodes, and loses far less to int8. */
  private static void check(Path model) throws Exception {
    assertThat(operators(exactly(model))).isEqualTo(operators(model));
    String route = FUSED + " -precision:depthwise=on";
    assertThat(int8Error(model, route + EQUALISE)).isLessThan(int8Error(model, route) / 3);
  }

  private static Path exactly(Path model) throws Exception {
    Path even = shop.equalise(model);
    shop.checkLater(even);
    assertThat(shop.error(model, even)).isLessThan(1e-5);
    return even;
  }

  private static double int8Error(Path model, String route) throws Exception {
    Path lowered = shop.rewrite(model, route, Target.TENSORRT);
    shop.checkLater(lowered);
    return shop.error(model, lowered);
  }

  private static List<String> operators(Path model) throws Exception {
    return Graphs.load(model).nodes().stream().map(Node::type).toList();
  }

  /** A stem, a block with a batch normalisation, and a head, with one loud channel throughout. */
  private static Sketch stream() {
    Sketch sketch = new Sketch().input("x", FP32, 2, 16, 8, 8);
    float[] ones = new float[16];
    Arrays.fill(ones, 1);
    uneven(sketch, "stem", LOUD, 0, 16, 16, 1, 1).random("bias", 16);
    uneven(sketch, "mix", 1 / LOUD, 1, 16, 16, 1, 1).floats("ones", ones, 16);
    return uneven(sketch, "head", 1 / LOUD, 0, 16, 16)
        .op("first = Conv x stem bias")
        .op("rectified = Relu first")
        .op("small = MaxPool rectified", ints("kernel_shape", 2L, 2L), ints("strides", 2L, 2L))
        .op("mixed = Conv small mix")
        .op("normal = BatchNormalization mixed ones bias bias ones")
        .op("sum = Add normal small")
        .op("stream = Relu sum")
        .op("pooled = GlobalAveragePool stream")
        .op("flat = Flatten pooled")
        .op("y = MatMul flat head")
        .output("y", FP32, 2, 16);
  }

  /** Random weights, of which those at place 3 of {@code axis} are multiplied by a factor. */
  private static Sketch uneven(Sketch sketch, String name, float factor, int axis, long... dims) {
    int inner = (int) Arrays.stream(dims).skip(axis + 1L).reduce(1, (a, b) -> a * b);
    float[] values =
        TestModels.random((int) Arrays.stream(dims).reduce(1, (a, b) -> a * b), name.hashCode());
    for (int i = 0; i < values.length; i++) {
      values[i] *= i / inner % dims[axis] == 3 ? factor : 1;
    }
    return sketch.floats(name, values, dims);
  }
}
