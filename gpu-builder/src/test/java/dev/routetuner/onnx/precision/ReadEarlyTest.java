package dev.routetuner.onnx.precision;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadEarlyTest {
  @Test
  void channelsRangesAndBiasesAreReadBeforeTheModelGoesOn(@TempDir Path folder) throws Exception {
    try (Workshop shop = new Workshop(folder)) {
      Path model =
          shop.save(
              new Sketch()
                  .input("x", ElementType.FP32, 2, 16, 4, 4)
                  .random("w", 16, 16, 1, 1)
                  .op("first = Conv x w")
                  .op("second = Conv first w")
                  .op("third = Conv second w")
                  .op("late = Tanh third")
                  .op("fourth = Conv late w")
                  .op("y = Conv fourth w")
                  .output("y", ElementType.FP32, 2, 16, 4, 4)
                  .whole(17));

      List<List<String>> steps =
          shop.operatorsAsRun(
              model, "-precision:conv=int8 -precision:equalise=on -precision:bias_correction=on");

      assertThat(steps)
          .hasSize(3)
          .allSatisfy(
              types ->
                  assertThat(types.subList(0, types.indexOf("Tanh")))
                      .filteredOn(type -> type.startsWith("Reduce"))
                      .hasSizeGreaterThan(1));
    }
  }
}
