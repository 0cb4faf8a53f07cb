package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT8E4M3FN_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import ai.onnx.proto.OnnxMl.AttributeProto;
import com.google.protobuf.ByteString;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.PrecisionModels;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Where TensorRT's form of int8 has QuantizeLinear and DequantizeLinear. */
class PlacementTest extends InWorkshop {
  private static final String BASIC = route("int8", "fp16");
  private static final String FUSED = BASIC + " -precision:placement=fused";
  private static final String DEPTHWISE = FUSED + " -precision:depthwise=on";
  private static final String ATTENTION = BASIC + " -precision:attention=on";
  private static final AttributeProto SAME = ints("pads", 1L, 1L, 1L, 1L);

  @Test
  void halfArithmeticBetweenConvolutionsIsQuantisedFromFp32() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .input("x", ElementType.FP32, 2, 16, 4, 4)
                .random("w", 16, 16, 1, 1)
                .op("first = Conv x w")
                .op("bent = HardSwish first")
                .op("second = Conv bent w")
                .op("rectified = Relu second")
                .op("y = Conv rectified w")
                .output("y", ElementType.FP32, 2, 16, 4, 4)
                .whole(17));

    Path half =
        shop.rewrite(model, route("int8", "fp16") + " -precision:placement=fused", Target.TENSORRT);

    shop.checkLater(half);
    assertThat(Graphs.load(half).nodes())
        .filteredOn(node -> node.is("QuantizeLinear") && !node.input(0).isConstant())
        .extracting(node -> node.input(1).isFloat())
        .containsExactly(false, true, false);
    assertThat(shop.error(model, shop.widen(half, ElementType.FP16))).isLessThan(0.1);
  }

  @Test
  void aResidualNetworkStaysInInt8FromItsStemToItsClassifier() throws Exception {
    Path model = residual();

    assertThat(rounded(rewrite(model, BASIC)))
        .containsExactly("b1 0", "b2 0", "projection 0", "b3 0", "sum2 1", "y 0");
    Graph fused = rewrite(model, FUSED);
    assertThat(rounded(fused))
        .containsExactly(
            "stem 0",
            "small 0",
            "b1 0",
            "b2 0",
            "projection 0",
            "sum1 0",
            "b3 0",
            "sum2 1",
            "pooled 0",
            "y 0");
    assertThat(scale(fused, "small", 0)).isEqualTo(scale(fused, "b1", 0));
  }

  @Test
  void anExceptedNodeReadsFloats() throws Exception {
    Path model = residual();

    assertThat(rounded(rewrite(model, FUSED + except(model, "sum1"))))
        .contains("sum2 1")
        .doesNotContain("sum1 0");
  }

  @Test
  void aNodeThatIsKeptOutOfInt8CanStayInFp16() throws Exception {
    Path model = residual();
    String route = FUSED + except(model, "b2");

    Graph wide = rewrite(model, route);
    Graph narrow = rewrite(model, route + " -precision:fallback=pointwise");

    assertThat(rounded(narrow)).isEqualTo(rounded(wide)).doesNotContain("b2 0");
    assertThat(names(wide, "Cast")).hasSize(4);
    assertThat(names(narrow, "Cast")).containsExactly("x_fp16/Cast", "y/Cast");
  }

  @Test
  void noNeighbourRoundsTheTensorsOfAKeptConvolution() throws Exception {
    Path model = residual();

    assertThat(rounded(rewrite(model, FUSED + except(model, "projection"))))
        .containsExactly("stem 0", "b1 0", "b2 0", "b3 0", "sum2 1", "pooled 0", "y 0");
  }

  @Test
  void whatFollowsTheLastLayerStaysInFloats() throws Exception {
    Path model =
        save(
            image()
                .op("a = Conv x w")
                .op("b = Conv a w")
                .op("sum = Add b a")
                .op("both = Concat sum a", integer("axis", 1))
                .op("y = GlobalAveragePool both"),
            4);

    assertThat(rounded(rewrite(model, FUSED))).containsExactly("a 0", "b 0");
  }

  @Test
  void poolingTakesFloatsThatAreThereAnyway() throws Exception {
    Path model =
        save(
            image()
                .op("a = Conv x w")
                .op("squeezed = GlobalAveragePool a")
                .op("gate = Conv squeezed w")
                .op("excited = Mul a gate")
                .op("y = Conv excited w"),
            4);

    assertThat(rounded(rewrite(model, FUSED))).containsExactly("a 0", "gate 0", "y 0");
  }

  @Test
  void aConcatHasOneScaleForItsInputsAndItsResult() throws Exception {
    Graph fused = rewrite(concat(3), FUSED);

    assertThat(rounded(fused)).containsExactly("a 0", "b 0", "both 0", "both 1", "y 0");
    assertThat(List.of(scale(fused, "b", 0), scale(fused, "both", 0), scale(fused, "both", 1)))
        .containsOnly(scale(fused, "y", 0));
  }

  @Test
  void aConcatOfVeryDifferentRangesStaysInFloatsWithItsReader() throws Exception {
    Path model = concat(200);

    assertThat(rounded(rewrite(model, FUSED))).containsExactly("a 0", "b 0");
    assertThat(shop.write(model, FUSED, Target.TENSORRT).warnings())
        .anyMatch(warning -> warning.contains("Conv 'y': it reads a Concat"));
  }

  @Test
  void depthwiseConvolutionsAreAKnobAndTheirClipsBecomeRelus() throws Exception {
    Path model =
        save(
            image()
                .random("each", 16, 1, 3, 3)
                .scalar("zero", 0)
                .scalar("top", 0.5f)
                .op("a = Conv x w")
                .op("first = Clip a zero top")
                .op("depthwise = Conv first each", integer("group", 16), SAME)
                .op("second = Clip depthwise zero top")
                .op("b = Conv second w")
                .op("y = Clip b zero top"),
            4);

    Graph without = rewrite(model, FUSED);
    Graph with = rewrite(model, DEPTHWISE);

    assertThat(rounded(without)).containsExactly("a 0", "b 0");
    assertThat(names(without, "Clip")).containsExactly("first", "y");
    assertThat(rounded(with)).containsExactly("a 0", "depthwise 0", "b 0");
    assertThat(names(with, "Clip")).containsExactly("y");
  }

  @Test
  void aStemAndBothKindsOfResidualBlockFormOneChain() throws Exception {
    Path model = PrecisionModels.convolutions(folder.resolve("blocks.onnx"));

    Graph graph = rewrite(model, DEPTHWISE + " -precision:merge_projections=on");

    assertThat(names(graph, "Clip")).isEmpty();
    assertThat(graph.nodes())
        .filteredOn(node -> node.is("Conv", "Concat", "Add"))
        .hasSize(9)
        .allMatch(
            node ->
                node.input(node.is("Add") ? 1 : 0).producer().orElseThrow().is("DequantizeLinear"));
  }

  @Test
  void attentionHasBothOfItsProductsInInt8OrNeither() throws Exception {
    Path model =
        save(
            new Sketch()
                .input("x", ElementType.FP32, 16, 16)
                .random("w", 16, 16)
                .random("mask", 16, 16)
                .scalar("root", 4)
                .op("q = MatMul x w")
                .op("k = Transpose x")
                .op("scores = MatMul q k")
                .op("scaled = Div scores root")
                .op("masked = Add mask scaled")
                .op("shares = Softmax masked")
                .op("context = MatMul shares q")
                .op("other = MatMul context k")
                .op("y = MatMul other w"),
            2);

    assertThat(rounded(rewrite(model, BASIC))).containsExactly("q 0", "y 0");
    assertThat(rounded(rewrite(model, ATTENTION)))
        .containsExactly("q 0", "scores 0", "scores 1", "context 0", "context 1", "y 0");
    assertThat(rounded(rewrite(model, ATTENTION + except(model, "scores"))))
        .containsExactly("q 0", "y 0");
  }

  @Test
  void whatTensorRtRefusesOrGainsNothingFromIsLeftOut() throws Exception {
    Path model =
        save(
            new Sketch()
                .input("x", ElementType.FP32, 1, 16, 16)
                .random("kernel", 16, 16, 1)
                .random("narrow", 16, 2)
                .op("line = Conv x kernel")
                .op("y = MatMul line narrow"),
            3);

    assertThat(rounded(rewrite(model, BASIC))).containsExactly("line 0", "y 0");
    assertThat(shop.write(model, FUSED, Target.TENSORRT).warnings())
        .anyMatch(warning -> warning.contains("Conv 'line': TensorRT 10 cannot parse"))
        .anyMatch(warning -> warning.contains("MatMul 'y': its weights have a side under 16"));
  }

  @Test
  void fp8HasOneScaleForEachTensorAndLeavesAttentionAlone() throws Exception {
    float[] gains = new float[16];
    Arrays.fill(gains, 1);
    gains[3] = 50;
    Path model =
        save(
            new Sketch()
                .input("x", ElementType.FP32, 16, 16)
                .random("w", 16, 16)
                .random("bias", 16)
                .floats("gains", gains, 16)
                .op("turned = Transpose x")
                .op("scores = MatMul x turned")
                .op("shares = Softmax scores")
                .op("context = MatMul shares x")
                .op("outliers = Mul context gains")
                .op("y = Gemm outliers w bias", integer("transB", 1)),
            2);

    String route = ATTENTION.replace("matmul=int8", "matmul=fp8");
    Graph fp8 = rewrite(model, route);

    assertThat(rounded(fp8)).containsExactly("y 0");
    assertThat(names(fp8, "Mul")).containsExactly("outliers");
    assertThat(shop.write(model, route, Target.TENSORRT).warnings())
        .anyMatch(warning -> warning.startsWith("-precision:attention does not apply"))
        .noneMatch(warning -> warning.contains("int8 needs"));
    assertThat(fp8.opset()).isEqualTo(19);
    assertThat(fp8.nodes())
        .filteredOn(node -> node.is("QuantizeLinear"))
        .extracting(node -> node.input(1).rank(), node -> node.input(2).type())
        .containsExactly(tuple(0, FLOAT8E4M3FN_VALUE), tuple(0, FLOAT8E4M3FN_VALUE));
  }

  /** A stem, a block with a projection, a block without one, and a classifier. */
  private static Path residual() throws Exception {
    return save(
        new Sketch()
            .input("x", ElementType.FP32, 2, 3, 8, 8)
            .random("rgb", 16, 3, 3, 3)
            .random("w", 16, 16, 1, 1)
            .random("v", 16, 16, 1, 1)
            .random("classes", 16, 16)
            .op("stem = Conv x rgb", SAME)
            .op("active = Relu stem")
            .op("small = MaxPool active", ints("kernel_shape", 2L, 2L))
            .op("b1 = Conv small w")
            .op("inner = Relu b1")
            .op("b2 = Conv inner v")
            .op("projection = Conv small v")
            .op("sum1 = Add projection b2")
            .op("block1 = Relu sum1")
            .op("b3 = Conv block1 w")
            .op("sum2 = Add b3 block1")
            .op("block2 = Relu sum2")
            .op("pooled = GlobalAveragePool block2")
            .op("flat = Flatten pooled")
            .op("y = Gemm flat classes"),
        2);
  }

  private static Path concat(float gain) throws Exception {
    return save(
        image()
            .random("last", 16, 32, 1, 1)
            .scalar("gain", gain)
            .op("a = Conv x w")
            .op("b = Conv a w")
            .op("loud = Mul b gain")
            .op("both = Concat a loud", integer("axis", 1))
            .op("y = Conv both last"),
        4);
  }

  private static Sketch image() {
    return new Sketch().input("x", ElementType.FP32, 2, 16, 6, 6).random("w", 16, 16, 1, 1);
  }

  /** Saves a model whose nodes have the names of their outputs. */
  private static Path save(Sketch sketch, int rank) throws Exception {
    sketch.graph.getNodeBuilderList().forEach(node -> node.setName(node.getOutput(0)));
    Object[] dims = IntStream.range(0, rank).mapToObj(axis -> "d" + axis).toArray();
    return shop.save(sketch.output("y", ElementType.FP32, dims).whole(17));
  }

  private static String except(Path model, String name) throws Exception {
    return " -precision:except="
        + PrecisionClasses.read(model).stream()
            .map(PrecisionClasses.Node::name)
            .toList()
            .indexOf(name);
  }

  /** The rewritten model, which must still compute nearly what the original does. */
  private static Graph rewrite(Path model, String route) throws Exception {
    Path file = shop.rewrite(model, route, Target.TENSORRT);
    shop.checkLater(file);
    // fp8 rounds each of two operands by up to a sixteenth.
    assertThat(shop.error(model, shop.widen(file, ElementType.FP16)))
        .isLessThan(route.contains("fp8") ? 0.125 : 0.06);
    return Graphs.load(file);
  }

  /** The node and the slot of each activation that is read through 8 bits. */
  private static List<String> rounded(Graph graph) {
    List<String> found = new ArrayList<>();
    for (Node node : graph.nodes()) {
      for (int slot = 0; slot < node.inputs().size(); slot++) {
        Node source = node.input(slot).producer().orElse(null);
        if (source != null && source.is("DequantizeLinear") && !source.input(0).isFixed()) {
          found.add(node.name() + " " + slot);
        }
      }
    }
    return found;
  }

  private static ByteString scale(Graph graph, String reader, int slot) {
    Node node =
        graph.nodes().stream().filter(each -> each.name().equals(reader)).findFirst().orElseThrow();
    return node.input(slot).producer().orElseThrow().input(1).constant().getRawData();
  }

  private static List<String> names(Graph graph, String type) {
    return graph.nodes().stream().filter(node -> node.is(type)).map(Node::name).toList();
  }
}
