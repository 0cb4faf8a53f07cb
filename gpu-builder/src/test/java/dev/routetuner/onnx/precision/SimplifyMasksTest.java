package dev.routetuner.onnx.precision;

import static dev.routetuner.onnx.ir.Protos.integer;
import static dev.routetuner.onnx.precision.Sketch.ints;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.Prune;
import dev.routetuner.onnx.rewrite.SimplifyMasks;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimplifyMasksTest extends InWorkshop {
  @Test
  void aMaskThatHidesNothingGoes() throws Exception {
    Sketch sketch = positions().op("seen = GreaterOrEqual rows zero");

    assertThat(simplified(hiding(sketch))).doesNotContain("Add", "Where", "Range");
  }

  @ParameterizedTest
  @ValueSource(strings = {"GreaterOrEqual columns one", "LessOrEqual columns rows"})
  void aMaskThatHidesSomethingStaysUnexpanded(String comparison) throws Exception {
    Sketch sketch = positions().op("seen = " + comparison);

    assertThat(simplified(hiding(sketch))).contains("Add", "Where").doesNotContain("Expand");
  }

  @Test
  void aPaddingMaskLosesTheRowsThatAreAllAlike() throws Exception {
    Sketch sketch =
        positions()
            .op("always = GreaterOrEqual rows zero")
            .op("sums = ReduceMean x", ints("axes", 2L))
            .op("flat = Transpose sums", ints("perm", 0L, 2L, 1L))
            .op("real = Greater flat open")
            .op("seen = And always real");

    assertThat(simplified(hiding(sketch))).contains("Greater").doesNotContain("And", "Expand");
  }

  @Test
  void aMaskThatIsComputedAfterItsExpansionIsComputedBeforeIt() throws Exception {
    Sketch sketch =
        positions()
            .op("early = Less columns one")
            .op("wide = Expand early shape")
            .op("ones = Cast wide", integer("to", 1))
            .op("mask = Mul ones shut");

    assertThat(simplified(attending(sketch))).contains("Cast").doesNotContain("Expand");
  }

  @Test
  void aBiasThatIsNotExpandedIsLeftAlone() throws Exception {
    Path model = attending(positions().random("mask", 5, 5));

    assertThat(new SimplifyMasks().apply(Graphs.load(model))).isFalse();
  }

  /** Has the positions 0 to 4 as {@code rows} and as {@code columns}. */
  private static Sketch positions() {
    return new Sketch()
        .input("x", ElementType.FP32, 2, 5, 16)
        .op("zero = Constant", integer("value_int", 0))
        .op("one = Constant", integer("value_int", 1))
        .op("five = Constant", integer("value_int", 5))
        .longs("last", 1L)
        .longs("shape", 2L, 5L, 5L)
        .scalar("open", 0)
        .scalar("shut", -1e4f)
        .op("columns = Range zero five one")
        .op("rows = Unsqueeze columns last");
  }

  private static Path hiding(Sketch seen) throws Exception {
    return attending(seen.op("wide = Expand seen shape").op("mask = Where wide open shut"));
  }

  private static Path attending(Sketch mask) throws Exception {
    return shop.save(
        mask.scalar("scale", 0.25f)
            .op("keys = Transpose x", ints("perm", 0L, 2L, 1L))
            .op("product = MatMul x keys")
            .op("scores = Mul product scale")
            .op("masked = Add scores mask")
            .op("y = Softmax masked")
            .output("y", ElementType.FP32, 2, 5, 5)
            .whole(17));
  }

  /** The operators that are left, in a model that gives the same outputs. */
  private static List<String> simplified(Path model) throws Exception {
    Graph graph = Graphs.load(model);
    assertThat(new SimplifyMasks().apply(graph)).isTrue();
    new Prune().apply(graph);
    assertThat(shop.error(model, shop.save(graph.toProto().toBuilder()))).isLessThan(1e-6);
    return graph.nodes().stream().map(Node::type).toList();
  }
}
