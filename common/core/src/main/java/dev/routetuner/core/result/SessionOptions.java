package dev.routetuner.core.result;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.annotation.JsonNaming;
import dev.routetuner.core.space.KnobCatalog;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;

/** How to run a CPU engine, under the names of ONNX Runtime's own {@code SessionOptions}. */
@JsonNaming(PropertyNamingStrategies.SnakeCaseStrategy.class)
public record SessionOptions(
    String graphOptimizationLevel,
    int intraOpNumThreads,
    String executionMode,
    boolean enableCpuMemArena,
    boolean enableMemPattern,
    Map<String, String> configEntries) {
  public static final String SPINNING = "session.intra_op.allow_spinning";
  public static final String FLUSH_DENORMALS = "session.set_denormal_as_zero";
  public static final String PARALLEL = "ORT_PARALLEL";

  /** Translates an engine's run settings; one that they leave out has its default. */
  public static SessionOptions of(Map<String, String> runSettings) {
    Map<String, String> all = new HashMap<>(runSettings);
    KnobCatalog.onnxRuntime()
        .forEach(knob -> all.putIfAbsent(knob.name().substring(1), knob.defaultValue()));
    UnaryOperator<String> bit = name -> "on".equals(all.get(name)) ? "1" : "0";
    return new SessionOptions(
        "ORT_DISABLE_ALL",
        Integer.parseInt(requireNonNull(all.get("threads"))),
        "parallel".equals(all.get("execution")) ? PARALLEL : "ORT_SEQUENTIAL",
        "on".equals(all.get("arena")),
        "on".equals(all.get("mem_pattern")),
        Map.of(
            SPINNING,
            bit.apply("spinning"),
            "session.inter_op.allow_spinning",
            bit.apply("spinning"),
            FLUSH_DENORMALS,
            bit.apply("flush_denormals")));
  }
}
