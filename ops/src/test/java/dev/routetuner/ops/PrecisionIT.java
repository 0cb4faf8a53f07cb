package dev.routetuner.ops;

import static dev.routetuner.ops.testing.Product.line;
import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.space.NodeRanges;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.Route;
import dev.routetuner.files.tensor.Npy;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.precision.Calibration;
import dev.routetuner.onnx.precision.NamedPrecisions;
import dev.routetuner.onnx.precision.PrecisionChoice;
import dev.routetuner.onnx.precision.PrecisionClasses;
import dev.routetuner.onnx.precision.PrecisionRewrite;
import dev.routetuner.onnx.precision.Target;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.ops.testing.Product;
import dev.routetuner.ops.testing.RealModels;
import dev.routetuner.ops.testing.Tools;
import dev.routetuner.testing.OnnxChecker;
import dev.routetuner.testing.PrecisionModels;
import dev.routetuner.testing.SharedData;
import dev.routetuner.testing.TestModels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The precision knobs through the packaged command. */
class PrecisionIT {
  private static final String FOUR_KNOBS =
      "--tuneBuildRoutes=-precision:matmul=[keep|int8] -precision:pointwise=[keep|fp16] -precision:norm=[keep|fp16] -precision:softmax=[keep|fp16]";
  private static final String LOSS =
      " --loadInputs=x:x.bin --accuracyAlgorithm=lInf --accuracyThreshold=";

  @TempDir Path folder;

  @Test
  void fourKnobsGiveSixteenCandidatesAndATighterLimitLeavesFewerEligible() throws Exception {
    Product product = Product.in(folder).withMlp();
    assertThat(
            product.run("--dryRun", "--tuningSearch=full", FOUR_KNOBS).assertExit(0).out().lines())
        .hasSize(16);

    product
        .run(
            line(
                TuneIT.QUICK + " --jobId=job --onnx=m.onnx --tuningSearch=full" + LOSS + "0.5",
                FOUR_KNOBS))
        .assertExit(0);
    List<List<String>> eligible = new ArrayList<>();
    for (String threshold : List.of("0.5", "5e-3", "1e-5")) {
      Tools.routetuner(
              "replay",
              "job",
              "--dataDir=" + product.data().root(),
              "--exportResult=" + product.file("r.json"),
              "--accuracyThreshold=" + threshold)
          .assertExit(0);
      JobResult result = product.result("r.json");
      assertThat(result.candidates()).hasSize(16);
      assertThat(result.warnings()).anyMatch(warning -> warning.contains("optimistic"));
      eligible.add(
          result.candidates().stream()
              .filter(row -> row.outcome().equals("valid"))
              .map(JobResult.Row::route)
              .toList());
    }

    assertThat(eligible.get(0)).hasSize(16);
    assertThat(eligible.get(1)).hasSize(8).allMatch(route -> route.contains("matmul=keep"));
    assertThat(eligible.get(2)).isNotEmpty().isSubsetOf(eligible.get(1));
  }

  @Test
  void anOverflowingModelPassesWithItsExceptionsAndIsSaved() throws Exception {
    Product product = Product.in(folder).withMlp();
    PrecisionModels.overflowing(product.file("m.onnx"));
    String flags = TuneIT.QUICK + " --onnx=m.onnx --saveOnnx=best.onnx" + LOSS + "1e-2";
    String half = "--setBuildRoute=-precision:matmul=fp16 -precision:pointwise=fp16";

    product.run(line(flags, half)).assertExit(1);
    assertThat(product.file("best.onnx")).doesNotExist();
    product
        .run(line(flags, half + " -precision:except=" + PrecisionModels.OVERFLOWING_NODES))
        .assertExit(0);

    assertThat(product.result("r.json").warnings()).noneMatch(warning -> warning.contains("int8"));
    assertThat(PrecisionClasses.read(product.file("best.onnx"))).hasSize(2);
  }

  @Test
  void deepFindsTheNodesThatOverflow() throws Exception {
    Product product = Product.in(folder).withMlp();
    PrecisionModels.overflowing(product.file("m.onnx"));

    product
        .run(line(TuneIT.QUICK + " --onnx=m.onnx --tuningSearch=deep" + LOSS + "1e-2"))
        .assertExit(0);

    assertOverflowRepaired(product.result("r.json"));
  }

  /** For an automatic search on {@link PrecisionModels#overflowing}. */
  static void assertOverflowRepaired(JobResult result) {
    assertThat(result.candidates())
        .filteredOn(row -> row.route().equals("-precision:matmul=fp16 -precision:pointwise=fp16"))
        .extracting(JobResult.Row::outcome)
        .containsExactly("inaccurate");
    assertThat(result.candidates())
        .as("a repaired route that lowers at least 36 of the 40 nodes")
        .anySatisfy(
            row -> {
              assertThat(row.outcome()).isEqualTo("valid");
              String kept = Route.parse(row.route()).values().get("-precision:except");
              assertThat(kept).isNotNull();
              assertThat(NodeRanges.parse(kept).orElseThrow().cardinality()).isBetween(1, 4);
            });
  }

  @Test
  void calibrationDataNeedsNoReferencesAndWeightsAreSavedBesideTheModel() throws Exception {
    Product product = Product.in(folder).withMlp();
    TestModels.externalWeights(product.file("m.onnx"));
    Files.createDirectories(product.file("samples"));
    Files.createDirectories(product.file("saved"));
    String flags =
        TuneIT.QUICK
            + " --onnx=m.onnx --setBuildRoute=-precision:matmul=int8 --calibrationData=samples --saveOnnx=saved/best.onnx"
            + LOSS
            + "0.2";
    assertThat(product.run(line(flags)).assertExit(2).err()).contains("--calibrationData", ".npz");
    for (int i = 0; i < 4; i++) {
      Path raw = TestModels.writeFloats(product.file("raw.bin"), TestModels.random(64, i));
      Npy.write(
          new TensorFile("x", ElementType.FP32, List.of(1L, 64L), raw),
          product.file("samples/" + i + ".npy"));
    }

    product.run(line(flags)).assertExit(0);

    assertThat(product.result("r.json").warnings())
        .noneMatch(warning -> warning.contains("optimistic"));
    assertThat(ModelFiles.weightFiles(product.file("saved/best.onnx"))).hasSize(1);
    assertThat(Graphs.load(product.file("saved/best.onnx")).nodes())
        .anyMatch(op -> op.is("QuantizeLinear"));
  }

  @Test
  void theResultNamesTheSensitiveNodeThatWasKept() throws Exception {
    Product product = Product.in(folder).withMlp();
    String flags = TuneIT.QUICK + " --onnx=m.onnx" + LOSS + "0.5";
    String route =
        "--setBuildRoute=-precision:matmul=int8 -precision:bias_correction=on -precision:keep_worst=1";

    assertThat(
            product
                .run(line(flags + " --layerPrecisions=/absent/*:fp32", route))
                .assertExit(2)
                .err())
        .contains("'/absent/*', which matches no node");
    product.run(line(flags, route)).assertExit(0);

    assertThat(product.result("r.json").winner().keptNodes())
        .singleElement()
        .satisfies(
            kept -> {
              assertThat(kept.reason()).contains("sensitive");
              assertThat(kept.errorShare()).isBetween(0.5, 1.0);
            });
  }

  @Test
  void theKnobsAreRefusedBesideTensorRtsOwnPrecisionFlags() throws Exception {
    assertThat(Product.in(folder).run("--dryRun", "--best", FOUR_KNOBS).assertExit(2).err())
        .contains("-precision:", "--best");
  }

  @Test
  void realModelsPassOnnxsChecker() throws Exception {
    List<Path> files = new ArrayList<>();
    Path miniLm = SharedData.projectRoot().resolve("ops/target/demo/all-minilm-l6-v2.onnx");
    for (Path model :
        List.of(miniLm, RealModels.ppOcr("det"), RealModels.ppOcr("rec"), RealModels.silero())) {
      for (Precision precision : List.of(Precision.FP16, Precision.BF16)) {
        Map<String, String> knobs =
            Stream.of(PrecisionClass.values())
                .collect(Collectors.toMap(PrecisionClass::knob, group -> precision.label()));
        files.add(
            PrecisionRewrite.write(
                    model,
                    new PrecisionChoice(knobs, NamedPrecisions.NONE),
                    Target.TENSORRT,
                    Calibration.NONE,
                    folder.resolve("m" + files.size()))
                .file()
                .orElseThrow());
      }
    }

    assertThat(OnnxChecker.faults(files)).isEmpty();
  }
}
