package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ClippingTest extends InWorkshop {
  private static final String INT8 = route("int8", "keep");

  /** The input is even in ±0.5, so its percentiles are known, and those of its transform too. */
  @Test
  void aPercentileIsFoundWithinOneBin() throws Exception {
    Path model = longTailed();

    for (double share : new double[] {99.9, 99.99}) {
      double expected = tail(share / 100);
      assertThat(limit(model, "p" + share)).isBetween(expected * 0.95, expected * 1.1);
    }
    assertThat(limit(model, "max")).isGreaterThan(limit(model, "p99.99"));
  }

  @ParameterizedTest
  @EnumSource(names = {"TENSORRT", "CPU"})
  void theLeastErrorIsBelowThatOfTheExtremesAndOfAHarshPercentile(Target target) throws Exception {
    Path model = longTailed();

    double least = error(model, "mse", target);

    assertThat(least).isLessThan(error(model, "max", target));
    assertThat(least).isLessThan(error(model, "p99.9", target));
  }

  @ParameterizedTest
  @EnumSource(names = {"OLD_CONVOLUTIONS", "SUBGRAPHS"})
  void oldOpsetsAndBranchesAreCountedToo(Sample sample) throws Exception {
    assertThat(error(sample.write(folder), "mse", Target.CPU)).isPositive().isLessThan(5e-2);
  }

  @Test
  void anActivationThatIsNotFiniteIsLeftInFloats() throws Exception {
    Path model =
        shop.save(
            new Sketch().random("w", 16, 16).op("root = Log x").op("y = MatMul root w").model(17));

    assertThat(shop.write(model, INT8 + " -precision:calibration=mse", Target.CPU).warnings())
        .isEqualTo(shop.write(model, INT8, Target.CPU).warnings());
  }

  @Test
  void aModelThatCannotCountSaysSo() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .random("w", 16, 16)
                .op("kept mask = Dropout x")
                .op("y = MatMul kept w")
                .output("mask", ElementType.BOOL, 4, 16)
                .model(11));

    assertThat(shop.write(model, INT8 + " -precision:calibration=mse", Target.CPU).warnings())
        .anyMatch(
            warning ->
                warning.startsWith("-precision:calibration does not apply: it needs opset 16"));
  }

  /** Magnitudes with an exponential tail, which meet the unit matrix. */
  private static Path longTailed() throws Exception {
    float[] unit = new float[16 * 16];
    IntStream.range(0, 16).forEach(i -> unit[17 * i] = 1);
    return shop.save(
        new Sketch()
            .input("x", ElementType.FP32, 8192, 16)
            .floats("unit", unit, 16, 16)
            .scalar("half", 0.5000001f)
            .scalar("two", 2)
            .op("size = Abs x")
            .op("rest = Sub half size")
            .op("even = Mul rest two")
            .op("log = Log even")
            .op("sign = Sign x")
            .op("tailed = Mul log sign")
            .op("y = MatMul tailed unit")
            .output("y", ElementType.FP32, 8192, 16)
            .whole(17));
  }

  private static double tail(double share) {
    return -Math.log(1 - share);
  }

  private static double error(Path model, String method, Target target) throws Exception {
    return shop.error(
        model, shop.rewrite(model, INT8 + " -precision:calibration=" + method, target));
  }

  /** Where the activation saturates. */
  private static double limit(Path model, String method) throws Exception {
    Path file = shop.rewrite(model, INT8 + " -precision:calibration=" + method, Target.TENSORRT);
    Node quantise =
        Graphs.load(file).nodes().stream()
            .filter(node -> node.is("QuantizeLinear"))
            .findFirst()
            .orElseThrow();
    return 127.0 * quantise.input(1).floats().orElseThrow().get(0);
  }
}
