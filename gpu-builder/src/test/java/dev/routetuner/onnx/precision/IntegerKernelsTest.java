package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.ir.Protos.text;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.OnnxChecker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every form of product and convolution, in the optimised graph that ONNX Runtime runs. */
class IntegerKernelsTest extends InWorkshop {
  private static final String INT8 = route("int8", "keep");

  @ParameterizedTest
  @MethodSource({"products", "computedWeights", "convolutions", "oldOpsets"})
  void runsInIntegerKernelsAtEveryOptimisationLevel(ModelProto.Builder form) throws Exception {
    Path model = shop.save(form);
    PrecisionRewrite.Result rewrite = shop.write(model, INT8, Target.CPU);

    assertThat(rewrite.warnings()).noneMatch(warning -> warning.contains("does not apply"));
    for (String level : List.of("off", "basic", "extended", "all")) {
      Path engine = shop.build(rewrite.file().orElseThrow(), Map.of("-opt_level", level));
      assertThat(kernels(engine))
          .as(level)
          .filteredOn(kernel -> kernel.matches(".*(MatMul|Gemm|Conv).*"))
          .isNotEmpty()
          .isSubsetOf("MatMulInteger", "MatMulIntegerToFloat", "QLinearConv");
      assertThat(shop.error(model, engine)).as(level).isBetween(1e-5, 5e-2);
    }
  }

  @Test
  void theScalesAndTheBiasArePartOfTheKernel() throws Exception {
    Path model = shop.save(shaped(17, layer().op("m = MatMul x w").op("y = Add m b"), 1, 4, 16));

    assertThat(kernels(shop.build(shop.rewrite(model, INT8, Target.CPU), Map.of())))
        .contains("MatMulIntegerToFloat")
        .doesNotContain("Cast", "Mul", "Add");
  }

  @ParameterizedTest
  @MethodSource({"computedWeights", "oldOpsets"})
  void isQuantisedForTensorRtToo(ModelProto.Builder form) throws Exception {
    Path model = shop.save(form);
    Path rewritten = shop.rewrite(model, INT8, Target.TENSORRT);

    assertThat(Graphs.load(rewritten).nodes())
        .filteredOn(op -> op.is("MatMul", "Gemm", "Conv"))
        .isNotEmpty()
        .allSatisfy(
            op -> {
              Node quantise =
                  op.input(1).producer().orElseThrow().input(0).producer().orElseThrow();
              assertThat(quantise.type()).isEqualTo("QuantizeLinear");
              assertThat(quantise.input(0).isConstant()).isTrue();
            });
    assertThat(shop.error(model, rewritten)).isLessThan(5e-2);
  }

  @Test
  void onnxsOwnCheckerAcceptsEveryForm() throws Exception {
    List<Path> files = new ArrayList<>();
    for (Named<ModelProto.Builder> form :
        Stream.of(products(), computedWeights(), convolutions(), oldOpsets())
            .flatMap(List::stream)
            .toList()) {
      Path model = shop.save(form.getPayload());
      files.add(shop.rewrite(model, INT8, Target.CPU));
      files.add(shop.rewrite(model, route("int8", "fp16"), Target.TENSORRT));
    }

    assertThat(OnnxChecker.faults(files)).isEmpty();
  }

  static List<Named<ModelProto.Builder>> products() {
    List<Named<ModelProto.Builder>> forms = new ArrayList<>();
    for (Object[] dims :
        new Object[][] {{16}, {4, 16}, {"n", 16}, {1, 4, 16}, {"n", 4, 16}, {2, 2, 4, 16}}) {
      String shape = " on " + Arrays.toString(dims);
      forms.add(form("MatMul" + shape, layer().op("y = MatMul x w"), dims));
      forms.add(form("bias" + shape, layer().op("m = MatMul x w").op("y = Add b m"), dims));
      forms.add(form("residual" + shape, layer().op("m = MatMul x w").op("y = Add m x"), dims));
      forms.add(form("weights first" + shape, first(dims), dims));
    }
    for (long[] bias : new long[][] {{}, {1}, {16}, {1, 16}, {4, 1}, {4, 16}}) {
      String shape = " with a bias of " + Arrays.toString(bias);
      forms.add(form("Gemm" + shape, layer().random("c", bias).op("y = Gemm x w c"), 4, 16));
      forms.add(
          form(
              "MatMul" + shape,
              layer().random("c", bias).op("m = MatMul x w").op("y = Add m c"),
              4,
              16));
    }
    for (int flags = 0; flags < 4; flags++) {
      AttributeProto[] turns = {integer("transA", flags / 2), integer("transB", flags % 2)};
      forms.add(form("Gemm, turns " + flags, layer().op("y = Gemm x w b", turns), 16, 16));
      forms.add(
          form("Gemm, weights first, turns " + flags, layer().op("y = Gemm w x b", turns), 16, 16));
    }
    forms.add(form("Gemm with a residual", layer().op("y = Gemm x w x"), 4, 16));
    forms.add(form("Gemm and Sum", layer().op("m = Gemm x w").op("y = Sum m x"), 4, 16));
    forms.add(
        form("batched weights", new Sketch().random("w", 2, 16, 8).op("y = MatMul x w"), 2, 4, 16));
    forms.add(form("turned input", layer().op("t = Transpose x").op("y = MatMul t w"), 16, 4));
    forms.add(
        form(
            "a chain",
            layer()
                .op("m = MatMul x w")
                .op("a = Add m b")
                .op("r = Relu a")
                .op("n = MatMul r w")
                .op("y = MatMul n w"),
            1,
            4,
            16));
    forms.add(
        form(
            "a bias that widens",
            new Sketch().random("w", 16, 1).random("b", 8).op("m = MatMul x w").op("y = Add m b"),
            4,
            16));
    forms.add(
        form(
            "a bias that adds an axis",
            layer()
                .random("c", 1, 1, 16)
                .op("m = MatMul x w")
                .op("a = Add m c")
                .op("y = ReduceMax a", ints("axes", 2L), integer("keepdims", 0)),
            4,
            16));
    return forms;
  }

  static List<Named<ModelProto.Builder>> computedWeights() {
    Map<String, Sketch> ways = new LinkedHashMap<>();
    ways.put("transposed", layer().op("v = Transpose w"));
    ways.put("scaled", layer().op("v = Mul w b"));
    ways.put(
        "reshaped", new Sketch().random("w", 256).longs("to", 16L, 16L).op("v = Reshape w to"));
    ways.put("split", new Sketch().random("w", 32, 16).op("u v = Split w"));
    ways.put(
        "cast",
        layer()
            .op("u = Cast w", integer("to", FLOAT16_VALUE))
            .op("v = Cast u", integer("to", FLOAT_VALUE)));
    ways.put("normalised", layer().op("n = ReduceL2 w", ints("axes", 0L)).op("v = Div w n"));
    ways.put(
        "adapted",
        layer()
            .random("up", 16, 2)
            .random("down", 2, 16)
            .op("u = MatMul up down")
            .op("v = Add w u"));
    List<Named<ModelProto.Builder>> forms = new ArrayList<>();
    ways.forEach((name, sketch) -> forms.add(form(name, sketch.op("y = MatMul x v"), 4, 16)));
    forms.add(
        form(
            "tied to an embedding",
            layer()
                .op("ids = ArgMax x", integer("axis", 1))
                .op("e = Gather w ids")
                .op("v = Transpose w")
                .op("y = MatMul e v"),
            64,
            16));
    forms.add(
        form(
            "a convolution's weights and bias",
            filter().op("v = Neg w").op("c = Neg b").op("y = Conv x v c"),
            1,
            8,
            4,
            4));
    Sketch taken =
        new Sketch()
            .op("v = Transpose w")
            .op("a = MatMul x v")
            .output("a", ElementType.FP32, 4, 16);
    Sketch other = new Sketch().op("a = Neg x").output("a", ElementType.FP32, 4, 16);
    forms.add(
        form(
            "in a branch",
            layer()
                .scalar("low", -100)
                .op("top = ReduceMax x", integer("keepdims", 0))
                .op("high = Greater top low")
                .op("y = If high", taken.as("then_branch"), other.as("else_branch")),
            4,
            16));
    return forms;
  }

  static List<Named<ModelProto.Builder>> convolutions() {
    return List.of(
        form("1-D", new Sketch().random("w", 8, 8, 3).op("y = Conv x w"), "n", 8, 16),
        form("3-D", new Sketch().random("w", 8, 8, 1, 2, 2).op("y = Conv x w"), 1, 8, 2, 3, 3),
        form("grouped", filter().op("y = Conv x w b", integer("group", 2)), 1, 16, 4, 4),
        form(
            "a residual block",
            filter().op("c = Conv x w b").op("r = Relu c").op("d = Conv r w").op("y = Add d x"),
            "n",
            8,
            4,
            4));
  }

  static List<Named<ModelProto.Builder>> oldOpsets() {
    List<Named<ModelProto.Builder>> forms = new ArrayList<>();
    for (String mode : List.of("linear", "nearest")) {
      for (float scale : new float[] {1.5f, 0.75f}) {
        Sketch sketch =
            filter()
                .floats("s", new float[] {1, 1, scale, scale}, 4)
                .op("c = Conv x w")
                .op("y = Resize c s", text("mode", mode));
        forms.add(Named.of("Resize 10, " + mode + " by " + scale, shaped(10, sketch, 1, 8, 8, 8)));
      }
    }
    AttributeProto scales =
        AttributeProto.newBuilder()
            .setName("scales")
            .setType(AttributeProto.AttributeType.FLOATS)
            .addAllFloats(List.of(1f, 1f, 2f, 2f))
            .build();
    forms.add(
        Named.of(
            "Upsample 7",
            shaped(7, filter().op("c = Conv x w").op("y = Upsample c", scales), 1, 8, 4, 4)));
    return forms;
  }

  private static Sketch layer() {
    return new Sketch().random("w", 16, 16).random("b", 16);
  }

  private static Sketch filter() {
    return new Sketch().random("w", 8, 8, 1, 1).random("b", 8);
  }

  private static Sketch first(Object[] dims) {
    return new Sketch().random("w", 8, dims.length == 1 ? 16 : 4).op("y = MatMul w x");
  }

  private static Named<ModelProto.Builder> form(String name, Sketch sketch, Object... dims) {
    return Named.of(name, shaped(17, sketch, dims));
  }

  /** Whatever the shape of {@code y} is, the model returns it as a matrix. */
  private static ModelProto.Builder shaped(int opset, Sketch sketch, Object... dims) {
    return sketch
        .op("rows = Flatten y")
        .input("x", ElementType.FP32, dims)
        .output("rows", ElementType.FP32, "r", "c")
        .whole(opset);
  }

  private static List<String> kernels(Path engine) throws IOException {
    return Graphs.load(engine).nodes().stream().map(op -> op.opType()).toList();
  }
}
