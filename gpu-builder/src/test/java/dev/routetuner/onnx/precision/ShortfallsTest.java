package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BFLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.DOUBLE_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.ir.Protos.real;
import static dev.routetuner.onnx.ir.Protos.text;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import dev.routetuner.core.pool.Pool;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A precision that cannot take effect names the node and the reason. */
class ShortfallsTest extends InWorkshop {
  private static final String MATMUL = "-precision:matmul=";
  private static final String CONV = "-precision:conv=";
  private static final String POINTWISE = "-precision:pointwise=";

  record Case(ModelProto.Builder model, String route, Target target, String node, String reason) {
    @Override
    public String toString() {
      return route + ": " + reason;
    }
  }

  static List<Case> cases() {
    Target gpu = Target.TENSORRT;
    return List.of(
        new Case(
            layer().op("t = Transpose x").op("s = MatMul t x").op("y = MatMul x s").model(17),
            MATMUL + "int8",
            Target.CPU,
            "MatMul 's', MatMul 'y'",
            "operands vary"),
        new Case(
            layer().op("y = Einsum x w", text("equation", "ij,jk->ik")).model(17),
            MATMUL + "int8",
            gpu,
            "Einsum 'y'",
            "no int8 form"),
        new Case(
            layer().op("y = Einsum x w", text("equation", "ij,jk->ik")).model(17),
            MATMUL + "bf16",
            gpu,
            "Einsum 'y'",
            "no bf16 form"),
        new Case(
            layer().op("y = Gemm x w", real("alpha", 2)).model(17),
            MATMUL + "fp16",
            gpu,
            "Gemm 'y'",
            "alpha or beta"),
        new Case(
            layer().random("v", 4, 4).op("y = MatMul v x").model(17),
            MATMUL + "int8",
            gpu,
            "MatMul 'y'",
            "for TensorRT"),
        new Case(
            layer().op("z = Sub x x").op("y = MatMul z w").model(17),
            MATMUL + "int8",
            gpu,
            "MatMul 'y'",
            "no range"),
        new Case(image(4, "Conv").model(17), CONV + "int8", gpu, "Conv 'c'", "fewer than 8"),
        new Case(
            image(8, "ConvTranspose").model(17),
            CONV + "int8",
            Target.CPU,
            "ConvTranspose 'c'",
            "no integer ConvTranspose"),
        new Case(
            image(8, "ConvTranspose").model(17),
            CONV + "bf16",
            Target.TENSORRT_11,
            "ConvTranspose 'c'",
            "TensorRT 11"),
        new Case(
            unevenResize().model(10),
            CONV + "int8",
            gpu,
            "Conv 'c'",
            "opset 13, and Resize 'r' cannot be translated from opset 10"),
        new Case(
            unevenResize().model(10), CONV + "bf16", gpu, "Conv 'c'", "opset 22, and Resize 'r'"),
        new Case(
            new Sketch().scalar("k", 1e6f).op("y = Div x k").model(17),
            POINTWISE + "fp16",
            gpu,
            "Div 'y'",
            "fp16 cannot hold"),
        new Case(
            new Sketch().op("a = test.Odd x").op("y = Relu a").model(17),
            POINTWISE + "fp16",
            gpu,
            "Relu 'y'",
            "not known"),
        new Case(
            new Sketch()
                .op("a = Cast x", integer("to", DOUBLE_VALUE))
                .op("b = Neg a")
                .op("y = Cast b", integer("to", FLOAT_VALUE))
                .model(17),
            POINTWISE + "fp16",
            gpu,
            "Neg 'b'",
            "only fp32"),
        new Case(
            new Sketch()
                .op("i = ArgMax x")
                .op("f = Cast i", integer("to", FLOAT_VALUE))
                .op("y = Add x f")
                .model(17),
            POINTWISE + "bf16 -precision:except=0",
            gpu,
            "Add 'y'",
            "indices"));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void aRouteThatChangesNothingSaysSoAndWhy(Case given) throws Exception {
    PrecisionRewrite.Result result =
        shop.write(shop.save(given.model()), given.route(), given.target());

    assertThat(result.file()).isEmpty();
    assertThat(result.warnings())
        .satisfiesExactly(
            first -> assertThat(first).contains("change no node", "--saveOnnx"),
            second ->
                assertThat(second)
                    .startsWith(given.route().split(" ", -1)[0])
                    .contains(given.node(), given.reason()));
  }

  @Test
  void aModelsOwnQuantisationIsTheReason() throws Exception {
    assertThat(shop.write(Sample.QUANTISED.write(folder), MATMUL + "int8", Target.CPU).warnings())
        .anyMatch(warning -> warning.matches(".*MatMul 'product'.*own quantisation."));
  }

  @Test
  void whatTakesEffectOrIsExceptedNeedsNoWord() throws Exception {
    Path model =
        shop.save(
            layer()
                .random("b", 16)
                .op("m = MatMul x w")
                .op("a = Add m b")
                .op("y = MatMul a w")
                .model(17));

    for (String precision : List.of("int8", "fp16", "bf16", "int8 -precision:except=2")) {
      assertThat(shop.write(model, MATMUL + precision, Target.TENSORRT).warnings()).isEmpty();
    }
  }

  @Test
  void theCpuQuantisesWithoutRaisingTheOpset() throws Exception {
    Path rewritten = shop.rewrite(shop.save(unevenResize().model(10)), CONV + "int8", Target.CPU);

    assertThat(Graphs.load(rewritten).nodes()).anyMatch(op -> op.is("QLinearConv"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"bf16", "int8"})
  void onlyTensorRt11GetsNoConvTransposeInBf16(String precision) throws Exception {
    Path model = shop.save(image(8, "ConvTranspose").model(17));
    Map<String, Integer> types =
        Map.of("10.16.1", BFLOAT16_VALUE, "11.2.1", FLOAT_VALUE, "11", FLOAT_VALUE);

    for (String version : types.keySet()) {
      Target target = Target.of(Pool.of("tensorrt", "GPU", Map.of("tensorrt", version)));
      assertThat(Graphs.load(shop.rewrite(model, route(precision, "bf16"), target)).nodes())
          .filteredOn(op -> op.is("ConvTranspose"))
          .extracting(op -> op.output(0).type())
          .containsExactly(types.get(version));
    }
  }

  @Test
  void warningsStayFewShortAndOnOneLine() throws Exception {
    Sketch sketch = new Sketch().op("y = Relu x");
    sketch.graph.getNodeBuilder(0).setName("n".repeat(5000) + "\nVerdict");
    Node op = Graphs.load(shop.save(sketch.model(17))).nodes().get(0);
    Shortfalls shortfalls = new Shortfalls();
    for (int i = 0; i < 4000; i++) {
      shortfalls.add(op, PrecisionClass.POINTWISE, Precision.FP16, "reason " + i % 40);
    }

    List<String> warnings = shortfalls.warnings(false);

    assertThat(warnings)
        .hasSize(Shortfalls.MOST_WARNINGS)
        .allSatisfy(warning -> assertThat(warning).hasSizeLessThan(500).hasLineCount(1));
    assertThat(warnings.get(0)).endsWith("Verdict' and 97 more: reason 0.");
    assertThat(warnings).last().asString().endsWith("2900.");
  }

  private static Sketch layer() {
    return new Sketch().random("w", 16, 16);
  }

  private static Sketch image(long channels, String type) {
    return new Sketch()
        .longs("image", 1L, channels, 2L, -1L)
        .longs("table", 4L, 16L)
        .random("w", channels, channels, 1, 1)
        .op("p = Reshape x image")
        .op("c = " + type + " p w")
        .op("y = Reshape c table");
  }

  /** No later opset rounds down along one axis and up along another. */
  private static Sketch unevenResize() {
    return image(8, "Conv").floats("s", new float[] {1, 1, 2, 0.5f}, 4).op("r = Resize c s");
  }
}
