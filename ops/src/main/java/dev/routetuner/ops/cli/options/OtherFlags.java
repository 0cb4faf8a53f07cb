package dev.routetuner.ops.cli.options;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** trtexec's flags that {@code tune} does not act on, from TensorRT 8 to 11. */
final class OtherFlags {
  /** Accepted with a note, by the reason why the engine and its rank do not depend on them. */
  static final Map<String, String> IGNORED = new LinkedHashMap<>();

  /** Refused, by what to do instead. */
  static final Map<String, String> REFUSED = new LinkedHashMap<>();

  /** Refused flags with the one value that asks for what happens anyway. */
  static final Set<String> HARMLESS =
      Set.of(
          "--useProfile=0",
          "--useDLACore=-1",
          "--useRuntime=full",
          "--runtimePlatform=SameAsBuild",
          "--allocationStrategy=static",
          "--sleepTime=0",
          "--idleTime=0",
          "--maxBatch=1",
          "--batch=1");

  static {
    add(
        IGNORED,
        "it is the default.",
        "--useCudaGraph --noDataTransfers --explicitBatch --explicitPrecision");
    add(
        IGNORED,
        "tuning has to run every engine to judge and time it.",
        "--skipInference --buildOnly");
    add(
        IGNORED,
        "it only changes what trtexec prints.",
        "--avgRuns --percentile --dumpProfile --dumpLayerInfo --dumpOutput --dumpRefit"
            + " --dumpOptimizationProfile --separateProfileRun --nvtxMode"
            + " --monitorMemory --timeDeserialize");
    add(
        IGNORED,
        "no such file is written. --exportResult has the times; trtexec --loadEngine can inspect the saved engine.",
        "--exportTimes --exportOutput --dumpRawBindingsToFile");
    add(
        IGNORED,
        "it only changes how trtexec waits for the GPU.",
        "--useSpinWait --noSpinWait --exposeDMA --threads");
    add(IGNORED, "every layer runs on the GPU.", "--allowGPUFallback");

    add(
        REFUSED,
        "Tuning starts from the model: give --onnx. Use trtexec to run a saved engine.",
        "--loadEngine --asyncFileReader --getPlanVersionOnly");
    add(
        REFUSED,
        "Convert the model to ONNX, with the outputs that you want, and give --onnx.",
        "--uff --uffInput --uffNHWC --deploy --model --output");
    add(
        REFUSED,
        "Put the batch size in --shapes, or in --minShapes, --optShapes and --maxShapes.",
        "--batch --maxBatch");
    add(
        REFUSED,
        "Put the types in the model, with Cast or quantisation nodes; its types are kept by default.",
        "--fp8 --int4 --layerOutputTypes");
    add(
        REFUSED,
        "No calibration is run. Give a finished cache with --calib, or a quantised model.",
        "--calibProfile --minShapesCalib --optShapesCalib --maxShapesCalib");
    add(
        REFUSED,
        "Use --builderOptimizationLevel, or search -builder:opt_level.",
        "--heuristic --avgTiming --minTiming --maxTactics --tilingOptimizationLevel"
            + " --l2LimitForTiling");
    add(
        REFUSED,
        "Builds share a timing cache. Give --timingCacheFile a new file to start from an empty one.",
        "--noBuilderCache --noCompilationCache --errorOnTimingCacheMiss");
    add(
        REFUSED,
        "Leave it out: engines are timed in back-to-back runs, on the streams of --infStreams.",
        "--sleepTime --idleTime --useManagedMemory"
            + " --persistentCacheRatio --allocationStrategy");
    add(REFUSED, "Choose the shapes that are timed with --shapes.", "--useProfile");
    add(
        REFUSED,
        "Leave it out to tune for the GPU. Use trtexec for DLA.",
        "--useDLACore --buildDLAStandalone --layerDeviceTypes --adjustForDLA"
            + " --reportCapabilityDLA --uint8AsymmetricQuantizationDLA");
    add(
        REFUSED,
        "Engines must run where they are built, on the full runtime. Use trtexec for other runtimes and platforms.",
        "--safe --consistency --restricted --safetyPlugins --dumpKernelText --cpuOnly"
            + " --remoteAutoTuningConfig --runtimePlatform --useRuntime --leanDLLPath"
            + " --excludeLeanRuntime");
    add(
        REFUSED,
        "Tune without it and with --saveOnnx, then add this flag to the trtexec line that tune prints.",
        "--refit --refitFromOnnx --timeRefit --stripWeights --stripAllWeights --weightless"
            + " --allowWeightStreaming --weightStreamingBudget --directIO --preview"
            + " --distributiveIndependence --decomposableAttentions --pluginInstanceNorm --pi");
    add(
        REFUSED,
        "Load plug-ins with --staticPlugins or --dynamicPlugins, and ship them beside the engine.",
        "--setPluginsToSerialize --ignoreParsedPluginLibs --enablePluginOverride");
    add(
        REFUSED,
        "Make the tensor an output of the model to have it compared, or debug with trtexec.",
        "--markDebug --markUnfusedTensorsAsDebugTensors --saveDebugTensors --saveAllDebugTensors");
    add(REFUSED, "Choose where files are kept with --dataDir.", "--tempdir --tempfileControls");
    add(REFUSED, "Use --exportResult.", "--tuningResultFile");
  }

  private OtherFlags() {}

  private static void add(Map<String, String> table, String sentence, String flags) {
    for (String flag : flags.split(" ", -1)) {
      table.put(flag, sentence);
    }
  }
}
