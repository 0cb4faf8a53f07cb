package dev.routetuner.builder.tensorrt;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.BuilderValues;
import dev.routetuner.core.request.TensorRtOptions;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.KnobCatalog;
import dev.routetuner.core.space.KnobDatabase;
import dev.routetuner.core.space.Route;
import dev.routetuner.testing.BuilderChoices;
import dev.routetuner.testing.SharedData;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The texts that go to TensorRT or come from it. */
class SpellingsTest {
  @Test
  void aRouteKeepsItsOrderAndLeavesBuilderSettingsOut() throws Exception {
    Map<String, String> knobs = Route.parse("-b:c=off -builder:opt_level=2 -a=-1").values();

    assertThat(RouteCompiler.route(knobs)).isEqualTo("-b:c=off -a=-1");
    assertThatThrownBy(() -> RouteCompiler.route(Map.of("-a", "on -dump=/etc")))
        .hasMessageContaining("not a knob with one value");
  }

  @Test
  void everyKnobOfOurListCanBeSpelt() throws Exception {
    assertSpelt(KnobCatalog.tensorrt10());
  }

  @Test
  void everyKnobOfElevenCanBeSpelt() throws Exception {
    assertSpelt(
        KnobDatabase.parse(Files.readString(SharedData.file("trtexec/knobs-11.2.1.json"))).knobs());
  }

  private static void assertSpelt(List<Knob> knobs) throws Exception {
    assertThat(knobs).isNotEmpty();
    for (Knob knob : knobs) {
      for (String value : knob.values()) {
        assertThat(RouteCompiler.route(Map.of(knob.name(), value)))
            .isEqualTo(knob.name() + "=" + value);
      }
    }
  }

  @Test
  void oneIoFormatServesAllTensors() throws Exception {
    TensorFormats half =
        new TensorFormats(ElementType.FP16, List.of(TensorLayout.LINEAR, TensorLayout.HWC8));

    assertThat(formats(2, "fp16:chw+hwc8")).containsExactly(half, half);
    assertThat(formats(1, "chw4"))
        .containsExactly(new TensorFormats(null, List.of(TensorLayout.CHW4)));
    assertThat(formats(2)).isEmpty();
    assertThatThrownBy(() -> formats(3, "chw", "chw"))
        .hasMessageContaining("2 entries for 3 tensors");
    assertThatThrownBy(() -> formats(1, "fp8:chw"))
        .hasMessageContainingAll("--f cannot be fp8", "fp16");
  }

  private static List<TensorFormats> formats(int tensors, String... entries) throws Exception {
    BuilderChoices flags = new BuilderChoices();
    flags.inputFormats = List.of(entries);
    return TensorFormats.of(TensorRtOptions.of(flags.options()).inputFormats(), tensors, "--f");
  }

  @Test
  void everyLayoutOfTheFlagsIsKnown() {
    for (BuilderValues.Layout layout : BuilderValues.Layout.values()) {
      assertThat(TensorLayout.of(layout).label()).isEqualTo(layout.toString());
    }
  }

  @Test
  void theLongestLayerPatternWins() throws Exception {
    BuilderChoices flags = new BuilderChoices();
    flags.layerPrecisions = List.of("/head/*:fp32", "*:fp16", "'onnx::Add_1':bf16", "ab*ba:int8");
    flags.constraints = "obey";
    LayerPrecisions precisions =
        LayerPrecisions.of(TensorRtOptions.of(flags.options()).layerPrecisions());

    assertThat(precisions.named("onnx::Add_1")).contains(ElementType.BF16);
    assertThat(precisions.named("/head/Conv")).isEmpty();
    assertThat(precisions.matched("/head/Conv")).contains(ElementType.FP32);
    assertThat(precisions.matched("abba")).contains(ElementType.INT8);
    assertThat(precisions.matched("aba")).contains(ElementType.FP16);
  }

  @Test
  void tacticSourcesChangeTheDefault() throws Exception {
    BuilderChoices flags = new BuilderChoices();
    flags.tacticSources = "+cublas_lt,-JIT_CONVOLUTIONS,-CUDNN";

    assertThat(
            BuilderSettings.changeSources(
                0b11000, TensorRtOptions.of(flags.options()).tacticSources()))
        .isEqualTo(0b01010);
  }

  @Test
  void readsACalibrationCache(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("cache");
    Files.writeString(file, "TRT-8601-MinMaxCalibration\r\na: b:0: 3c000000\r\nzero: 0\r\n\r\n");
    assertThat(CalibrationCache.scales(file)).isEqualTo(Map.of("a: b:0", 1 / 128f));

    Files.writeString(file, "TRT-8601-MinMaxCalibration\nx 1\n");
    assertThatThrownBy(() -> CalibrationCache.scales(file)).hasMessageContaining("Line 2");
    Files.writeString(file, "{}");
    assertThatThrownBy(() -> CalibrationCache.scales(file))
        .hasMessageContaining("no calibration cache");
  }

  @Test
  void kernelsLeaveOutNames() {
    String report =
        """
        {"Layers": [{"Name": "__myl_Add_myl3_1", "LayerType": "kgen", "Alpha": inf,
          "Inputs": [{"Name": "__mye17", "Format/Datatype": "Half"}],
          "TacticName": "__myl_Add_0x1f", "StreamId": 1, "Metadata": "[ONNX Layer: a]"},
         {"Name": "copy", "LayerType": "Reformat", "TacticValue": "0x03e8"}], "Bindings": ["x"]}
        """;

    assertThat(Kernels.summarise(report))
        .isEqualTo("kgen | Half | __myl_Add_0x1f | 1\nReformat | 0x03e8");
    assertThat(Kernels.summarise("{\"Layers\": [\"only a name\"]}")).isEmpty();
  }

  @Test
  void engineSettingsSurviveAsText() {
    EngineSettings settings = new EngineSettings(true, Map.of("out:0", 1 / 127f), true);

    assertThat(EngineSettings.fromMap(settings.toMap())).isEqualTo(settings);
    assertThat(new EngineSettings(false, Map.of(), false).toMap()).isEmpty();
  }
}
