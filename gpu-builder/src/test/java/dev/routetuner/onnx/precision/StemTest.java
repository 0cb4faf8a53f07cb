package dev.routetuner.onnx.precision;

import static dev.routetuner.core.data.ElementType.FP32;
import static dev.routetuner.core.data.ElementType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StemTest {
  @TempDir Path folder;

  @Test
  void itEndsAtTheFirstLayerAndItsBiasAndFollowsNoShortcut() throws IOException {
    Sketch sketch =
        new Sketch()
            .input("x", FP32, 2, 16)
            .random("w", 16, 16)
            .random("bias", 16)
            .scalar("gain", 2)
            .op("scaled = Mul x gain")
            .op("first = MatMul scaled w")
            .op("biased = Add first bias")
            .op("sum = Add biased scaled")
            .op("y = MatMul sum w");

    assertThat(stem(sketch)).containsExactly("Mul", "MatMul", "Add");
  }

  @Test
  void aModelWhoseOnlyFloatInputIsAMaskHasNone() throws IOException {
    Sketch sketch =
        new Sketch()
            .input("ids", INT64, 2)
            .input("mask", FP32, 2, 16)
            .random("table", 16, 16)
            .scalar("gain", 2)
            .op("embedded = Gather table ids")
            .op("first = MatMul embedded table")
            .op("scaled = Mul mask gain")
            .op("y = Add first scaled");

    assertThat(stem(sketch)).isEmpty();
  }

  private List<String> stem(Sketch sketch) throws IOException {
    Path model =
        TestModels.write(folder.resolve("model.onnx"), sketch.output("y", FP32, 2, 16).graph);
    return PrecisionClasses.read(model).stream()
        .filter(PrecisionClasses.Node::inStem)
        .map(PrecisionClasses.Node::opType)
        .toList();
  }
}
