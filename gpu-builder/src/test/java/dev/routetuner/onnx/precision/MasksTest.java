package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.DOUBLE_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.OnnxChecker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Masks that reach 16 bits through a cast at run time. */
class MasksTest extends InWorkshop {
  private static final String FP16 = route("fp16", "fp16");
  private static final String BF16 = route("bf16", "bf16");
  private static final String SOFTMAX = "-precision:softmax=fp16";

  @ParameterizedTest
  @ValueSource(
      strings = {
        SOFTMAX,
        "-precision:softmax=fp16 -precision:pointwise=fp16 -precision:except=14-15"
      })
  void aMaskThatIsMadeInFp32LeavesNoNanInAHiddenRow(String route) throws Exception {
    Path rewritten = shop.rewrite(Sample.ATTENTION.write(folder), route, Target.CPU);

    assertThat(bounded(rewritten)).hasSize(1);
    assertThat(Arrays.stream(shop.output(rewritten))).allMatch(Double::isFinite);
  }

  @ParameterizedTest
  @ValueSource(ints = {7, 11, 17})
  void aMaskThatIsAnInputLeavesNoNanInAHiddenRow(int opset) throws Exception {
    Path half = shop.rewrite(given(opset), FP16, Target.CPU);

    assertThat(bounded(half)).containsExactly("x");
    assertThat(Arrays.stream(shop.output(half, filled(-Float.MAX_VALUE))))
        .allMatch(Double::isFinite);
    assertThat(shop.output(half, filled(1e6f))[0]).isNaN();
  }

  @Test
  void bf16BoundsOnlyTheMasksThatItCannotHold() throws Exception {
    assertThat(bounded(shop.rewrite(given(17), BF16, Target.TENSORRT))).containsExactly("x");
    String route = "-precision:softmax=bf16";
    assertThat(bounded(shop.rewrite(filling(-Float.MAX_VALUE), route, Target.TENSORRT)))
        .containsExactly("masked");
    assertThat(bounded(shop.rewrite(filling(-1e9f), route, Target.TENSORRT))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(floats = {-1e5f, -1e9f, -Float.MAX_VALUE})
  void aMaskIsBoundedOnItsWayFromFp32OrBf16ToFp16(float fill) throws Exception {
    for (String route : List.of(SOFTMAX, SOFTMAX + " -precision:pointwise=bf16")) {
      assertThat(bounded(shop.rewrite(filling(fill), route, Target.TENSORRT))).hasSize(1);
    }
  }

  @Test
  void aMaskIsFollowedOutOfABranchAndThroughDoubles() throws Exception {
    assertThat(bounded(shop.rewrite(branching(), FP16 + " -precision:except=0", Target.CPU)))
        .containsExactly("chosen");
    assertThat(bounded(shop.rewrite(doubles(), FP16, Target.CPU))).containsExactly("mask");
  }

  @Test
  void aMaskThatIsMadeIn16BitsAddsNoNode() throws Exception {
    for (String route : List.of(FP16, BF16, FP16 + " -precision:except=16")) {
      assertThat(bounded(shop.rewrite(Sample.ATTENTION.write(folder), route, Target.TENSORRT)))
          .isEmpty();
    }
  }

  @Test
  void inputsThatAreNoAdditiveMasksAreNotBounded() throws Exception {
    Sketch biased = new Sketch().random("b", 16).op("sum = Add x b");
    Sketch residual = new Sketch().random("w", 16, 16).op("a = MatMul x w").op("sum = Add x a");
    Sketch zerosAndOnes =
        scores()
            .scalar("one", 1)
            .scalar("lowest", -Float.MAX_VALUE)
            .op("hidden = Sub one x")
            .op("mask = Mul hidden lowest")
            .op("sum = Add scores mask");
    for (Sketch sketch : List.of(biased, residual, zerosAndOnes)) {
      Path model = shop.save(sketch.op("y = Softmax sum").model(17));
      assertThat(bounded(shop.rewrite(model, FP16, Target.CPU))).isEmpty();
    }
  }

  @Test
  void anActivationThatOverflowsIsNotBounded() throws Exception {
    Path model =
        shop.save(
            new Sketch().scalar("gain", -1e6f).op("a = Mul x gain").op("y = Neg a").model(17));
    Path half = shop.rewrite(model, FP16 + " -precision:except=0", Target.CPU);

    assertThat(bounded(half)).isEmpty();
  }

  @Test
  void onnxsOwnCheckerAcceptsTheBounds() throws Exception {
    List<Path> files = new ArrayList<>();
    for (Path model : List.of(given(7), given(11), filling(-1e9f), branching(), doubles())) {
      for (String route : List.of(FP16, BF16, SOFTMAX, SOFTMAX + " -precision:pointwise=bf16")) {
        files.add(shop.rewrite(model, route, Target.TENSORRT));
      }
    }

    assertThat(OnnxChecker.faults(files)).isEmpty();
  }

  private static Sketch scores() {
    return new Sketch().random("q", 4, 16).random("k", 16, 16).op("scores = MatMul q k");
  }

  /** The input is the mask. */
  private static Path given(int opset) throws IOException {
    return shop.save(
        scores()
            .op("mask = Flatten x")
            .op("masked = Add scores mask")
            .op("y = Softmax masked")
            .model(opset));
  }

  private static Path filling(float fill) throws IOException {
    return shop.save(
        scores()
            .scalar("zero", 0)
            .scalar("fill", fill)
            .op("hides = Less x zero")
            .op("masked = Where hides fill scores")
            .op("y = Softmax masked")
            .model(17));
  }

  private static Path branching() throws IOException {
    Sketch hiding =
        new Sketch().op("result = Add x lowest").output("result", ElementType.FP32, 4, 16);
    Sketch showing = new Sketch().op("result = Relu x").output("result", ElementType.FP32, 4, 16);
    return shop.save(
        new Sketch()
            .input("hides", ElementType.BOOL)
            .scalar("lowest", -Float.MAX_VALUE)
            .op("chosen = If hides", hiding.as("then_branch"), showing.as("else_branch"))
            .op("y = Softmax chosen")
            .model(17));
  }

  private static Path doubles() throws IOException {
    return shop.save(
        scores()
            .op("wide = Cast x", integer("to", DOUBLE_VALUE))
            .op("mask = Cast wide", integer("to", FLOAT_VALUE))
            .op("masked = Add scores mask")
            .op("y = Softmax masked")
            .model(17));
  }

  private static float[] filled(float value) {
    float[] values = new float[64];
    Arrays.fill(values, value);
    return values;
  }

  /** The values that are bounded before a cast. */
  private static List<String> bounded(Path model) throws IOException {
    List<Node> ops = Graphs.load(model).nodes();
    return ops.stream().filter(op -> op.is("Max", "Clip")).map(op -> op.input(0).name()).toList();
  }
}
