package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.AttributeProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.trial.KeptNode;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.MergeProjections;
import dev.routetuner.testing.TestModels;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MergeProjectionsTest extends InWorkshop {
  private static final String MERGED = " -precision:merge_projections=on";
  private static final String FUSED = route("int8", "fp16") + " -precision:placement=fused";

  @Test
  void aBottleneckKeepsItsResultWithoutItsAdd() throws Exception {
    Path model = save(bottleneck(1));

    assertThat(PrecisionClasses.applicableKnobs(model)).contains(PrecisionKnobs.MERGE_PROJECTIONS);
    assertThat(exactly(model).nodes())
        .filteredOn(node -> node.is("Conv", "Concat", "Add"))
        .extracting(Node::type)
        .containsExactly("Conv", "Conv", "Concat", "Conv", "Conv");
  }

  @Test
  void theProjectionMayComeFirstAndHaveNoBiasAndTheBranchMayBeGated() throws Exception {
    for (AttributeProto padding :
        List.of(ints("pads", 1L, 3L, 3L, 1L), Protos.text("auto_pad", "SAME_UPPER"))) {
      long dilation = padding.getName().equals("pads") ? 2 : 1;
      Sketch sketch =
          stem()
              .random("w", 8, 16, 3, 3)
              .random("up", 32, 8, 1, 1)
              .op("p = Conv a projection")
              .op("c = Conv a w", padding, ints("dilations", dilation, dilation))
              .op("gate = Sigmoid c")
              .op("b = Mul c gate")
              .op("q = Conv b up bias")
              .op("y = Add q p");

      assertThat(exactly(save(sketch)).nodes()).noneMatch(node -> node.is("Add"));
    }
  }

  @Test
  void otherSumsAreNotOffered() throws Exception {
    List<Sketch> sketches =
        List.of(
            sumWith(stem().op("b = GlobalAveragePool a").op("q = Conv b projection")),
            sumWith(
                stem()
                    .random("whole", 16, 16, 6, 6)
                    .op("b = Conv a whole")
                    .op("q = Conv b projection")),
            sumWith(stem().op("q = Conv a projection", ints("strides", 6L, 6L))),
            sumWith(stem().random("one", 1, 16, 1, 1).op("q = Conv a one")),
            sumWith(stem().random("w", 32, 8, 1, 1).op("q = Conv a w", integer("group", 2))),
            sumWith(
                stem().random("w", 32, 16, 3, 3).op("q = Conv a w", ints("pads", 1L, 1L, 1L, 1L))),
            sumWith(stem().op("q = Conv a projection").output("q", ElementType.FP32, 2, 32, 6, 6)),
            sumWith(stem().op("q = Conv a projection").op("shape = Shape q")),
            stem().op("p = Conv a projection").op("y = Add p p"));

    for (Sketch sketch : sketches) {
      assertThat(PrecisionClasses.applicableKnobs(save(sketch)))
          .doesNotContain(PrecisionKnobs.MERGE_PROJECTIONS);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " -precision:bias_correction=on", " -precision:calibration=mse"})
  void inInt8BothInputsAndTheConcatHaveOneScale(String option) throws Exception {
    Path model = save(bottleneck(1));

    Path file = shop.rewrite(model, FUSED + MERGED + option, Target.TENSORRT);

    shop.checkLater(file);
    assertThat(shop.error(model, shop.widen(file, ElementType.FP16))).isLessThan(0.06);
    Node concat = concat(file);
    List<Node> rounding =
        List.of(
            concat.input(0).producer().orElseThrow(),
            concat.input(1).producer().orElseThrow(),
            concat.onlyReader("QuantizeLinear").orElseThrow());
    assertThat(rounding.stream().map(node -> node.input(1).constant().getRawData()).distinct())
        .hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(floats = {0.01f, 10})
  void equalisingLetsInputsOfUnlikeRangesShareThatScale(float gain) throws Exception {
    Path model = save(bottleneck(gain));
    String apart = FUSED + " -precision:equalise=on";

    Path file = shop.rewrite(model, apart + MERGED, Target.TENSORRT);

    assertThat(concat(file).onlyReader("QuantizeLinear")).isPresent();
    assertThat(errorOf(model, file))
        .isLessThan(1.3 * errorOf(model, shop.rewrite(model, apart, Target.TENSORRT)));
  }

  /** The positions are those of the two convolutions and of their Add. */
  @ParameterizedTest
  @ValueSource(ints = {4, 5, 6})
  void keepingAnyOfTheThreeKeepsTheMergedConvolution(int position) throws Exception {
    Path model = save(bottleneck(1));
    String except = " -precision:except=" + position;

    PrecisionRewrite.Result exact =
        shop.write(model, route("fp16", "fp16") + MERGED + except, Target.TENSORRT);

    assertThat(mergedType(exact)).isEqualTo(FLOAT_VALUE);
    assertThat(exact.keptNodes()).extracting(KeptNode::precision).containsOnly("fp32");
  }

  @Test
  void aSensitiveBlockIsMergedIn16BitsAndListedSo() throws Exception {
    Path model = save(bottleneck(1));

    PrecisionRewrite.Result result =
        shop.write(model, FUSED + MERGED + " -precision:keep_worst=9", Target.TENSORRT);

    assertThat(mergedType(result)).isEqualTo(FLOAT16_VALUE);
    assertThat(result.keptNodes()).hasSize(5).extracting(KeptNode::precision).containsOnly("fp16");
  }

  private static int mergedType(PrecisionRewrite.Result result) throws Exception {
    List<Node> convolutions =
        Graphs.load(result.file().orElseThrow()).nodes().stream()
            .filter(node -> node.is("Conv"))
            .toList();
    assertThat(convolutions).hasSize(4);
    return convolutions.get(2).output(0).type();
  }

  private static double errorOf(Path model, Path rewritten) throws Exception {
    return shop.error(model, shop.widen(rewritten, ElementType.FP16));
  }

  private static Node concat(Path model) throws Exception {
    return Graphs.load(model).nodes().stream()
        .filter(node -> node.is("Concat"))
        .findFirst()
        .orElseThrow();
  }

  private static Sketch stem() {
    return new Sketch()
        .input("x", ElementType.FP32, 2, 8, 6, 6)
        .random("first", 16, 8, 1, 1)
        .random("projection", 32, 16, 1, 1)
        .random("bias", 32)
        .op("s = Conv x first")
        .op("a = Relu s");
  }

  /** The branch's inner tensor is {@code gain} times as large, and the result the same. */
  private static Sketch bottleneck(float gain) {
    return stem()
        .floats("inner", scaled(8 * 16 * 9, gain / 5), 8, 16, 3, 3)
        .floats("up", scaled(32 * 8, 1 / gain), 32, 8, 1, 1)
        .random("shift", 32)
        .random("last", 8, 32, 1, 1)
        .op("c = Conv a inner", ints("pads", 1L, 1L, 1L, 1L))
        .op("b = Relu c")
        .op("q = Conv b up bias")
        .op("p = Conv a projection shift")
        .op("sum = Add q p")
        .op("r = Relu sum")
        .op("y = Conv r last");
  }

  private static float[] scaled(int count, float factor) {
    float[] values = TestModels.random(count, count);
    IntStream.range(0, count).forEach(i -> values[i] *= factor);
    return values;
  }

  private static Sketch sumWith(Sketch q) {
    return q.op("p = Conv a projection").op("y = Add p q");
  }

  private static Path save(Sketch sketch) throws Exception {
    return shop.save(sketch.output("y", ElementType.FP32, 2, "channels", 6, 6).whole(13));
  }

  private static Graph exactly(Path model) throws Exception {
    try (WeightReader weights = new WeightReader(model)) {
      return shop.exactly(model, new MergeProjections(weights, folder));
    }
  }
}
