package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT8_VALUE;
import static dev.routetuner.onnx.precision.Workshop.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Model;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.FolderStore;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.testing.OnnxChecker;
import dev.routetuner.testing.PrecisionModels;
import dev.routetuner.testing.TestModels;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PrecisionRewriteTest extends InWorkshop {
  private static final String FP16 = route("fp16", "fp16");
  private static final String BF16 = route("bf16", "bf16");
  private static final String INT8 = route("int8", "keep");
  private static final String MIXED = route("int8", "fp16");

  @ParameterizedTest
  @EnumSource
  void everyPrecisionKeepsTheSignatureAndNearlyTheOutput(Sample sample) throws Exception {
    Path model = sample.write(folder);
    Path half = shop.rewrite(model, FP16, Target.TENSORRT);

    assertThat(ModelSignature.read(half)).isEqualTo(ModelSignature.read(model));
    assertThat(shop.error(model, half)).isLessThan(3e-3);
    assertThat(graph(half).nodes()).anyMatch(op -> op.output(0).type() == FLOAT16_VALUE);
    assertThat(
            shop.error(
                model, shop.widen(shop.rewrite(model, BF16, Target.TENSORRT), ElementType.BF16)))
        .isLessThan(1e-2);
    assertThat(shop.error(model, shop.rewrite(model, INT8, Target.CPU))).isLessThan(5e-2);
    assertThat(shop.error(model, shop.rewrite(model, MIXED, Target.CPU))).isLessThan(5e-2);
    assertThat(
            shop.error(
                model, shop.widen(shop.rewrite(model, MIXED, Target.TENSORRT), ElementType.FP16)))
        .isLessThan(5e-2);
  }

  @Test
  void onnxsOwnCheckerAcceptsEveryRewrite() throws Exception {
    List<Path> files = new ArrayList<>();
    List<Path> models =
        new ArrayList<>(List.of(TestModels.externalWeights(folder.resolve("checked/m.onnx"))));
    for (Sample sample : Sample.values()) {
      models.add(sample.write(folder));
    }
    for (Path model : models) {
      for (String route :
          List.of(
              FP16,
              BF16,
              INT8,
              MIXED,
              route("int8", "bf16"),
              route("bf16", "fp16"),
              route("keep", "fp16"))) {
        files.add(shop.rewrite(model, route, Target.TENSORRT));
      }
      files.add(shop.rewrite(model, MIXED, Target.CPU));
    }
    Path illTyped = shop.save(new Sketch().longs("one", 1L).op("y = Add x one").model(17));
    files.add(illTyped);

    assertThat(OnnxChecker.faults(files))
        .singleElement()
        .asString()
        .startsWith(illTyped.toString());
  }

  @ParameterizedTest
  @EnumSource(names = {"ATTENTION", "OLD_CONVOLUTIONS", "FUNCTIONS"})
  void wholeFp16CastsOnlyTheInputAndTheOutput(Sample sample) throws Exception {
    Graph half = graph(shop.rewrite(sample.write(folder), FP16, Target.TENSORRT));

    assertThat(ops(half, "Cast"))
        .satisfiesExactly(
            first -> assertThat(first.input(0).name()).isEqualTo("x"),
            last -> assertThat(last.output(0).name()).isEqualTo("y"));
    assertThat(half.toProto().getGraph().getInitializerList())
        .noneMatch(
            tensor -> tensor.getDataType() == FLOAT_VALUE && !tensor.getName().equals("twice"));
  }

  @Test
  void patternsDecideClassesAndShapesBelongToNone() throws Exception {
    assertThat(classes(Sample.ATTENTION))
        .isEqualTo(
            "pointwise"
                + " norm".repeat(9)
                + " matmul".repeat(4)
                + " pointwise".repeat(3)
                + " softmax matmul pointwise");
    assertThat(classes(Sample.OLD_CONVOLUTIONS)).startsWith("conv conv pointwise");
    assertThat(PrecisionClasses.read(Sample.SHAPES.write(folder)))
        .extracting(PrecisionClasses.Node::name)
        .containsExactly("active", "wide", "shifted", "resized");
    assertThat(PrecisionClasses.read(Sample.QUANTISED.write(folder)))
        .extracting(PrecisionClasses.Node::name)
        .containsExactly("y");
  }

  @Test
  void eachPositionExceptsTheNodeThatIsListedThere() throws Exception {
    Path model = Sample.SUBGRAPHS.write(folder);
    List<PrecisionClasses.Node> listed = PrecisionClasses.read(model);
    assertThat(listed)
        .extracting(PrecisionClasses.Node::opType)
        .containsExactly(
            "Relu",
            "ReduceSum",
            "Greater",
            "MatMul",
            "Tanh",
            "MatMul",
            "Neg",
            "MatMul",
            "Add",
            "Add");
    for (PrecisionClasses.Node node : listed) {
      Path rewritten =
          shop.rewrite(model, FP16 + " -precision:except=" + node.position(), Target.CPU);
      assertThat(PrecisionClasses.read(rewritten))
          .extracting(PrecisionClasses.Node::opType)
          .containsExactly(node.opType());
    }
    assertThat(shop.rewrite(model, FP16 + " -precision:except=0-9", Target.CPU)).isEqualTo(model);
    assertThatThrownBy(() -> shop.rewrite(model, FP16 + " -precision:except=10", Target.CPU))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining("10 nodes");
  }

  @Test
  void aModelThatOverflowsPassesWithTwoOfItsFortyNodesKept() throws Exception {
    Path model = PrecisionModels.overflowing(folder.resolve("overflowing.onnx"));
    Path mended =
        shop.rewrite(
            model, FP16 + " -precision:except=" + PrecisionModels.OVERFLOWING_NODES, Target.CPU);

    assertThat(PrecisionClasses.read(model)).hasSize(40);
    assertThat(shop.error(model, shop.rewrite(model, FP16, Target.CPU))).isNaN();
    assertThat(PrecisionClasses.read(mended))
        .extracting(PrecisionClasses.Node::opType)
        .containsExactly("Mul", "Sqrt");
    assertThat(ops(graph(mended), "Cast")).hasSize(4);
    assertThat(shop.error(model, mended)).isLessThan(3e-3);
  }

  @Test
  void masksStayFiniteEpsilonsPositiveAndOtherExtremesInFp32() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .scalar("lowest", -Float.MAX_VALUE)
                .scalar("epsilon", 1e-12f)
                .scalar("million", 1e6f)
                .scalar("tiny", 1e-7f)
                .op("a = Add x epsilon")
                .op("b = Div a million")
                .op("c = Mul b tiny")
                .op("y = Add c lowest")
                .model(17));
    Path half = shop.rewrite(model, FP16, Target.CPU);

    assertThat(PrecisionClasses.read(half))
        .extracting(PrecisionClasses.Node::name)
        .containsExactly("b", "c");
    assertThat(graph(shop.widen(half, ElementType.FP16)).toProto().getGraph().getInitializerList())
        .extracting(tensor -> tensor.getFloatData(0))
        .containsExactly(0x1p-24f, -16376f);
    assertThat(
            shop.output(shop.widen(shop.rewrite(model, BF16, Target.TENSORRT), ElementType.BF16))[
                0])
        .isBetween(-1e38, -1e37);
  }

  @Test
  void anUnknownOperatorKeepsItsPrecisionAndItsNeighboursDoNot() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .random("b", 16)
                .op("a = Relu x")
                .op("c = test.custom.Odd a b")
                .op("y = Add c b")
                .model(17));
    Graph half = graph(shop.rewrite(model, FP16, Target.TENSORRT));

    assertThat(half.nodes())
        .extracting(Node::type)
        .containsExactly("Cast", "Relu", "Cast", "test.custom.Odd", "Cast", "Add", "Cast");
    assertThat(half.nodes().get(3).inputs()).allMatch(Value::isFloat);
  }

  @Test
  void anOpsetThatCannotBeRaisedLeavesInFp32WhatNeedsIt() throws Exception {
    Path model =
        shop.save(
            new Sketch()
                .longs("signal", 4L, 16L, 1L)
                .longs("axis", 2L)
                .random("w", 16, 16)
                .op("a = MatMul x w")
                .op("b = Reshape a signal")
                .op("c = DFT b")
                .op("d = ReduceSum c axis", Protos.integer("keepdims", 0))
                .op("y = Sin d")
                .model(17));
    Path rewritten = shop.rewrite(model, BF16, Target.TENSORRT);

    assertThat(graph(rewritten).opset()).isEqualTo(17);
    assertThat(PrecisionClasses.read(rewritten))
        .extracting(PrecisionClasses.Node::opType)
        .containsExactly("Sin");
  }

  @Test
  void int8ForTensorRtIsSymmetricWithAScaleForEachOutputChannel() throws Exception {
    Graph mixed =
        graph(shop.rewrite(Sample.OLD_CONVOLUTIONS.write(folder), MIXED, Target.TENSORRT));

    assertThat(mixed.opset()).isEqualTo(19);
    assertThat(ops(mixed, "Cast")).hasSize(2);
    assertThat(ops(mixed, "QuantizeLinear", "DequantizeLinear"))
        .hasSize(12)
        .allSatisfy(
            op -> {
              assertThat(op.input(1).type()).isEqualTo(FLOAT16_VALUE);
              assertThat(op.input(2).type()).isEqualTo(INT8_VALUE);
              assertThat(op.input(2).constant().getRawData().toByteArray()).containsOnly(0);
            });
    assertThat(ops(mixed, "Conv", "ConvTranspose", "Gemm"))
        .extracting(op -> op.input(1).producer().orElseThrow())
        .extracting(
            weights ->
                weights.integer("axis", -1) + ":" + weights.input(1).constant().getDimsList())
        .containsExactly("0:[8]", "1:[4]", "0:[16]");
    assertThat(ops(mixed, "Add").get(0).input(1)).isEqualTo(ops(mixed, "Conv").get(0).input(0));
  }

  @Test
  void onlyTheBranchThatTheSamplesTookIsQuantised() throws Exception {
    Graph quantised = graph(shop.rewrite(Sample.SUBGRAPHS.write(folder), INT8, Target.CPU));

    assertThat(ops(quantised, "MatMul", "MatMulInteger"))
        .extracting(Node::type)
        .containsExactly("MatMulInteger", "MatMul", "MatMul");
  }

  @Test
  void anOutlierChannelDoesNotFlattenTheOthers() throws Exception {
    float[] gains = new float[16];
    Arrays.fill(gains, 1);
    gains[3] = 200;
    float[] weights = TestModels.random(256, 9);
    IntStream.range(48, 64).forEach(i -> weights[i] /= 200);
    Path model =
        shop.save(
            new Sketch()
                .floats("gains", gains, 16)
                .floats("w", weights, 16, 16)
                .op("a = Mul x gains")
                .op("y = MatMul a w")
                .model(17));

    // With one scale for all channels, the others would have less than one step each.
    for (Target target : Target.values()) {
      assertThat(shop.error(model, shop.rewrite(model, INT8, target))).isLessThan(0.05);
    }
  }

  @Test
  void externalWeightsStayExternalAndTheFilesAreTheSameEachTime() throws Exception {
    Path model = TestModels.externalWeights(folder.resolve("external/m.onnx"));
    Path inOneFile = TestModels.mlp(folder.resolve("whole.onnx"));
    ArtifactStore store = new FolderStore(folder.resolve("store"));
    for (String route : List.of(FP16, INT8, FP16 + " -precision:except=0")) {
      Path rewritten = shop.rewrite(model, route, Target.CPU);
      Model files = ModelFiles.store(rewritten, store);

      assertThat(files.weights()).hasSize(1);
      assertThat(ModelFiles.store(shop.rewrite(model, route, Target.CPU), store)).isEqualTo(files);
      assertThat(shop.output(rewritten))
          .isEqualTo(shop.output(shop.rewrite(inOneFile, route, Target.CPU)))
          .isNotEqualTo(shop.output(model));
    }
  }

  private static String classes(Sample sample) throws IOException {
    return PrecisionClasses.read(sample.write(folder)).stream()
        .map(node -> node.precisionClass().label())
        .collect(Collectors.joining(" "));
  }

  private static Graph graph(Path model) throws IOException {
    return Graphs.load(model);
  }

  private static List<Node> ops(Graph graph, String... types) {
    return graph.nodes().stream().filter(op -> op.is(types)).toList();
  }
}
