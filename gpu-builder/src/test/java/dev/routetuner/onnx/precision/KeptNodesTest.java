package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.KeptNode;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.TestModels;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which a route wins back accuracy. */
class KeptNodesTest extends InWorkshop {
  private static final String INT8 = route("int8", "keep");
  private static final int LAYERS = 20;

  /** Every layer rounds alike, but the output weighs one of them a hundred times as much. */
  @ParameterizedTest
  @CsvSource({"int8, CPU, 13", "int8, TENSORRT, 2", "fp8, TENSORRT, 19"})
  void theNodeWhoseErrorReachesTheOutputIsKept(String bits, Target target, int loud)
      throws Exception {
    Path model = branches(loud);
    String route = "-precision:matmul=" + bits;

    PrecisionRewrite.Result kept = shop.write(model, route + " -precision:keep_worst=2", target);

    assertThat(kept.keptNodes())
        .hasSize(2)
        .extracting(KeptNode::name)
        .contains("/layer." + loud + "/MatMul");
    assertThat(kept.keptNodes().stream().mapToDouble(KeptNode::errorShare).sum())
        .isBetween(0.9, 1.0);
    assertThat(shop.error(model, kept.file().orElseThrow()))
        .isLessThan(shop.error(model, shop.rewrite(model, route, target)) / 5);
  }

  /** Its error is small beside its own result, from which the model then takes the offset. */
  @ParameterizedTest
  @CsvSource({"20, 3", "49, 48", "150, 77"})
  void aProductWithALargeOffsetIsNotMistakenForItsNeighbour(int layers, int loud) throws Exception {
    Sketch sketch = new Sketch().floats("offset", filled(1000), 16).floats("none", filled(0), 16);
    StringBuilder sum = new StringBuilder("y = Sum");
    for (int i = 0; i < layers; i++) {
      String bias = i == loud ? "offset" : "none";
      sketch
          .random("weights" + i, 16, 16)
          .scalar("gain" + i, i == loud ? 100 : 1)
          .op("product%d = Gemm x weights%d %s".formatted(i, i, bias))
          .op("centred%d = Sub product%d %s".formatted(i, i, bias))
          .op("gained%d = Mul centred%d gain%d".formatted(i, i, i));
      sum.append(" gained").append(i);
    }
    Path model = shop.save(sketch.op(sum.toString()).model(17));

    assertThat(shop.write(model, INT8 + " -precision:keep_worst=1", Target.TENSORRT).keptNodes())
        .extracting(KeptNode::name)
        .containsExactly("product" + loud);
  }

  private static float[] filled(float value) {
    float[] values = new float[16];
    Arrays.fill(values, value);
    return values;
  }

  @ParameterizedTest
  @CsvSource({"on, down up", "off, down"})
  void aProductThatFusesWithItsGeluIsKeptWithTheOneThatItFeeds(String fastGelu, String kept)
      throws Exception {
    float[] bias = new float[16];
    bias[3] = 300;
    float[] deaf = TestModels.random(16 * 16, 1);
    Arrays.fill(deaf, 3 * 16, 4 * 16, 0);
    Path model =
        shop.save(
            new Sketch()
                .random("w", 16, 16)
                .floats("bias", bias, 16)
                .floats("deaf", deaf, 16, 16)
                .op("up = MatMul x w")
                .op("biased = Add up bias")
                .op("gelu = Gelu biased")
                .op("down = MatMul gelu deaf")
                .op("y = Relu down")
                .model(20));
    String route =
        route("int8", "fp16") + " -precision:keep_worst=1 -precision:fast_gelu=" + fastGelu;

    assertThat(shop.write(model, route, Target.TENSORRT).keptNodes())
        .extracting(KeptNode::name)
        .containsExactly(kept.split(" ", -1));
  }

  @ParameterizedTest
  @CsvSource({"1, 3, before0 loud rest", "3, 1, after0 loud rest"})
  void aFusedChainLosesTheBlockOfASensitiveConvolutionAndItsNearerEnd(
      int before, int after, String alongWithIt) throws Exception {
    float[] bias = new float[16];
    bias[3] = 300;
    float[] deaf = TestModels.random(16 * 16, 1);
    for (int out = 0; out < 16; out++) {
      deaf[16 * out + 3] = 0;
    }
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, 2, 16, 4, 4)
            .random("w", 16, 16, 1, 1)
            .floats("bias", bias, 16)
            .floats("deaf", deaf, 16, 16, 1, 1);
    String fork = convolutions(sketch, "x", "before", before);
    sketch
        .op("loud = Conv " + fork + " w bias")
        .op("worst = Conv loud deaf")
        .op("rest = Conv worst w")
        .op("sum = Add rest " + fork);
    sketch.op("y = Relu " + convolutions(sketch, "sum", "after", after));
    Path model = shop.save(sketch.output("y", ElementType.FP32, 2, 16, 4, 4).whole(17));
    String route = route("int8", "fp16") + " -precision:placement=fused -precision:keep_worst=1";

    assertThat(shop.write(model, route, Target.TENSORRT).keptNodes())
        .extracting(KeptNode::name)
        .startsWith("worst")
        .containsExactlyInAnyOrder(("worst " + alongWithIt).split(" ", -1));
  }

  private static String convolutions(Sketch sketch, String input, String name, int count) {
    for (int i = 0; i < count; i++) {
      sketch.op(name + i + " = Conv " + (i == 0 ? input : name + (i - 1)) + " w");
    }
    return name + (count - 1);
  }

  @Test
  void aSensitiveNodeStaysIn16Bits() throws Exception {
    Path model = Sample.OLD_CONVOLUTIONS.write(folder);
    String route =
        route("int8", "fp16") + " -precision:keep_worst=99 -precision:bias_correction=on";

    PrecisionRewrite.Result kept = shop.write(model, route, Target.CPU);

    assertThat(kept.keptNodes())
        .extracting(KeptNode::name, KeptNode::precision)
        .containsExactlyInAnyOrder(tuple("convolved", "fp16"), tuple("dense", "fp16"));
    assertThat(shop.error(model, kept.file().orElseThrow())).isLessThan(3e-3);
  }

  /** Activations that are all near one number turn the weights' rounding into a constant error. */
  @ParameterizedTest
  @CsvSource({"CPU, MatMul", "CPU, Conv", "TENSORRT, Gemm", "TENSORRT, Conv"})
  void aCorrectedBiasRemovesTheErrorThatDoesNotAverageOut(Target target, String type)
      throws Exception {
    Object[] dims = type.equals("Conv") ? new Object[] {4, 16, 3, 3} : new Object[] {32, 16};
    float[] weights = TestModels.random(16 * 16, 1);
    // Each output channel has two large weights that cancel, and make its steps coarse.
    for (int i = 0; i < 16; i++) {
      weights[type.equals("Conv") ? 16 * i : i] = 20;
      weights[type.equals("Conv") ? 16 * i + 1 : 16 + i] = -20;
    }
    Sketch sketch =
        new Sketch()
            .input("x", ElementType.FP32, dims)
            .output("y", ElementType.FP32, dims)
            .floats(
                "w", weights, type.equals("Conv") ? new long[] {16, 16, 1, 1} : new long[] {16, 16})
            .random("b", 16)
            .scalar("little", 1e-4f)
            .scalar("one", 1)
            .op("small = Mul x little")
            .op("near = Add small one");
    if (type.equals("MatMul")) {
      sketch.op("product = MatMul near w").op("y = Add b product");
    } else {
      sketch.op(type.equals("Conv") ? "y = Conv near w" : "y = Gemm near w b");
    }
    Path model = shop.save(sketch.whole(18));

    Path corrected = shop.rewrite(model, INT8 + " -precision:bias_correction=on", target);

    assertThat(shop.error(model, corrected))
        .isLessThan(shop.error(model, shop.rewrite(model, INT8, target)) / 4);
  }

  @Test
  void namesSetFloorsAndTheMostExactOneWins() throws Exception {
    Path model = branches(0);
    NamedPrecisions named =
        NamedPrecisions.of(
            List.of(
                "/layer.1*/Mat*:fp16",
                "/layer.12/MatMul:fp32",
                "/layer.1*/MatMul*:fp16",
                "gained*:fp16"));
    Route route = Route.parse(INT8 + " -precision:except=0");

    PrecisionRewrite.Result result =
        shop.write(model, new PrecisionChoice(route.values(), named), Target.CPU);

    assertThat(result.keptNodes())
        .hasSize(12)
        .extracting(KeptNode::name, KeptNode::precision, KeptNode::reason)
        .contains(
            tuple("/layer.0/MatMul", "fp32", "-precision:except names it"),
            tuple("/layer.1/MatMul", "fp16", "--layerPrecisions names it"),
            tuple("/layer.12/MatMul", "fp32", "--layerPrecisions names it"));
    assertThat(Graphs.load(result.file().orElseThrow()).nodes())
        .filteredOn(node -> node.is("MatMulInteger"))
        .hasSize(LAYERS - 12);
    assertThat(shop.write(model, new PrecisionChoice(Map.of(), named), Target.CPU).file())
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "/layer.20/*:fp32, matches no node",
    "/layer.1:fp32, matches no node",
    "/layer.1/MatMul*MatMul:fp32, matches no node",
    "*:int8, Write name:fp16",
    "fp32, Write name:fp16"
  })
  void aBadEntryIsRefused(String entry, String cause) throws Exception {
    List<PrecisionClasses.Node> nodes = PrecisionClasses.read(branches(0));

    assertThatThrownBy(() -> NamedPrecisions.of(List.of("*:fp16", entry)).requireMatches(nodes))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining(cause);
  }

  /** More products side by side than there are runs, with an open batch. */
  private static Path branches(int loud) throws Exception {
    Sketch sketch = new Sketch();
    StringBuilder sum = new StringBuilder("y = Sum");
    for (int i = 0; i < LAYERS; i++) {
      sketch.random("weights" + i, 16, 16).op("product%d = MatMul x weights%d".formatted(i, i));
      sketch
          .graph
          .getNodeBuilder(sketch.graph.getNodeCount() - 1)
          .setName("/layer." + i + "/MatMul");
      sketch
          .scalar("gain" + i, i == loud ? 100 : 1)
          .op("gained%d = Mul product%d gain%d".formatted(i, i, i));
      sum.append(" gained").append(i);
    }
    return shop.save(
        sketch
            .op(sum.toString())
            .input("x", ElementType.FP32, "n", 16)
            .output("y", ElementType.FP32, "n", 16)
            .whole(17));
  }
}
