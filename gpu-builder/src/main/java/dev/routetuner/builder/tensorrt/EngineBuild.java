package dev.routetuner.builder.tensorrt;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.BuilderFlagNames;
import dev.routetuner.core.request.BuilderOptions;
import dev.routetuner.core.request.BuilderValues;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.TensorRtOptions;
import dev.routetuner.core.space.KnobCatalog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.bytedeco.javacpp.PointerPointer;
import org.bytedeco.tensorrt.global.nvinfer.OptProfileSelector;
import org.bytedeco.tensorrt.global.nvinfer.TensorFormat;
import org.bytedeco.tensorrt.nvinfer.Dims64;
import org.bytedeco.tensorrt.nvinfer.IBuilderConfig;
import org.bytedeco.tensorrt.nvinfer.IOptimizationProfile;
import org.bytedeco.tensorrt.nvinfer.IPluginRegistry;
import org.bytedeco.tensorrt.nvinfer.ITensor;

/** One build, from the ONNX file to the engine file. */
final class EngineBuild {
  private final Session session;
  private final Backend.BuildOrder order;
  private final BuilderOptions options;
  private final TensorRtOptions typed;

  EngineBuild(Session session, Backend.BuildOrder order) {
    this.session = session;
    this.order = order;
    options = order.options();
    typed = TensorRtOptions.of(options);
  }

  /** Writes the engine file, and returns what loading it needs. */
  EngineSettings run(RouteCompiler compiler, TimingCacheFile timingCache)
      throws BackendException, IOException {
    String route = RouteCompiler.route(order.knobs());
    boolean weak = hasPrecisionFlags();
    if (weak && !allowsWeakTyping()) {
      throw Refusal.of(
          "TensorRT %s builds strongly typed networks only, so --fp16, --bf16, --int8, --best and"
              + " --precisionConstraints do not apply. Convert the model to that precision, for"
              + " example with NVIDIA ModelOpt, and leave the flag out.",
          session.version());
    }
    try (NativeScope plugins = new NativeScope();
        NativeScope scope = new NativeScope()) {
      Network network = Network.parse(session, order.model(), !weak, scope);
      if (!weak && !retyped(network).isEmpty()) {
        weak = true;
        scope.close();
        network = Network.parse(session, order.model(), false, scope);
      }
      IBuilderConfig config =
          session.own(session.builder().createBuilderConfig(), scope, "No builder config");
      new BuilderSettings(session, config, order.knobs(), options).apply();
      Map<String, Float> scales =
          weak ? new WeakTyping(session, network, config).apply(order, retyped(network)) : Map.of();
      formats(network).forEach((tensor, format) -> tensor.setAllowedFormats(bits(format)));
      addProfiles(network, config);
      if (options.versionCompatible()) {
        embedPlugins(network, config, plugins);
      }
      boolean afresh = KnobCatalog.timesTacticsAfresh(order.knobs());
      TimingCacheFile.Attached cache =
          afresh ? timingCache.attachEmpty(config, scope) : timingCache.attach(config, scope);
      RouteCompiler.Plan plan = compiler.compile(network.definition(), config, route, scope);
      session.gpu().awaitAll();
      if (!afresh) {
        timingCache.merge(config, cache);
      }
      if (!plan.complaints().isEmpty()) {
        throw Refusal.of(
            "TensorRT %s does not know a part of this route: %s",
            session.version(), String.join(" ", plan.complaints()));
      }
      NativeFiles.write(Interop.bytes(plan.memory()), order.engineFile());
      return new EngineSettings(options.versionCompatible(), scales, false);
    }
  }

  private boolean allowsWeakTyping() {
    return session.version().major() == 10;
  }

  private boolean hasPrecisionFlags() {
    return !options.precisions().isEmpty()
        || requireNonNullElse(typed.constraints(), BuilderValues.Constraints.NONE)
            != BuilderValues.Constraints.NONE;
  }

  private Map<ITensor, TensorFormats> formats(Network network) throws BackendException {
    Map<ITensor, TensorFormats> formats = new LinkedHashMap<>();
    pair(network.inputs(), typed.inputFormats(), BuilderFlagNames.INPUT_IO_FORMATS, formats);
    pair(network.outputs(), typed.outputFormats(), BuilderFlagNames.OUTPUT_IO_FORMATS, formats);
    return formats;
  }

  private static void pair(
      List<ITensor> tensors,
      List<BuilderValues.IoFormat> entries,
      String flag,
      Map<ITensor, TensorFormats> into)
      throws BackendException {
    List<TensorFormats> formats = TensorFormats.of(entries, tensors.size(), flag);
    for (int i = 0; i < formats.size(); i++) {
      into.put(tensors.get(i), formats.get(i));
    }
  }

  /** The inputs and outputs that are to have another type than in the model. */
  private Map<ITensor, ElementType> retyped(Network network) throws BackendException {
    Map<ITensor, ElementType> retyped = new LinkedHashMap<>();
    for (Map.Entry<ITensor, TensorFormats> entry : formats(network).entrySet()) {
      ITensor tensor = entry.getKey();
      ElementType type = entry.getValue().type();
      if (type != null && Interop.dataType(type).value != tensor.getType().value) {
        if (!allowsWeakTyping()) {
          throw Refusal.of(
              "TensorRT %s cannot make %s %s. Change its type in the model.",
              session.version(), tensor.getName(), type.label());
        }
        retyped.put(tensor, type);
      }
    }
    return retyped;
  }

  private static int bits(TensorFormats format) {
    return format.layouts().stream()
        .mapToInt(layout -> 1 << TensorFormat.valueOf("k" + layout.name()).value)
        .reduce(0, (a, b) -> a | b);
  }

  private void addProfiles(Network network, IBuilderConfig config) throws BackendException {
    List<String> dynamic = new ArrayList<>();
    for (ITensor input : network.inputs()) {
      if (input.isShapeTensor()) {
        throw Refusal.of(
            "The values of the input %s decide shapes inside the model, and a profile gives no range"
                + " for values. Make it a constant in the model.",
            input.getName());
      }
      if (isOpen(input)) {
        dynamic.add(input.getName());
      }
    }
    if (dynamic.isEmpty() && network.outputs().stream().noneMatch(EngineBuild::isOpen)) {
      return;
    }
    List<Profile> profiles =
        dynamic.isEmpty() || order.profiles().isEmpty()
            ? List.of(new Profile(List.of()))
            : order.profiles();
    for (Profile wanted : profiles) {
      // The builder owns its profiles.
      IOptimizationProfile profile = session.builder().createOptimizationProfile();
      for (String input : dynamic) {
        Profile.ShapeRange range =
            wanted.ranges().stream()
                .filter(candidate -> candidate.input().equals(input))
                .findFirst()
                .orElseThrow(
                    () -> Refusal.of("The input %s has open dimensions. Add --shapes.", input));
        bound(profile, input, OptProfileSelector.kMIN, range.min());
        bound(profile, input, OptProfileSelector.kOPT, range.opt());
        bound(profile, input, OptProfileSelector.kMAX, range.max());
      }
      session.require(
          profile.isValid() && config.addOptimizationProfile(profile) >= 0,
          "TensorRT refused the optimisation profile");
    }
  }

  private static boolean isOpen(ITensor tensor) {
    return Interop.isOpen(Interop.shape(tensor.getDimensions()));
  }

  private void bound(
      IOptimizationProfile profile, String input, OptProfileSelector end, List<Long> shape)
      throws BackendException {
    try (Dims64 dims = Interop.dims(shape)) {
      session.require(
          profile.setDimensions(input, end, dims),
          "TensorRT refused the shape " + Dims.format(shape) + " for " + input);
    }
  }

  /** A version-compatible engine carries the plug-in libraries that the parser has used. */
  private void embedPlugins(Network network, IBuilderConfig config, NativeScope scope) {
    long[] count = new long[1];
    PointerPointer<?> paths = network.parser().getUsedVCPluginLibraries(count);
    if (paths == null || count[0] <= 0) {
      return;
    }
    IPluginRegistry registry = session.builder().getPluginRegistry();
    for (long i = 0; i < count[0]; i++) {
      IPluginRegistry.PluginLibraryHandle library = registry.loadLibrary(paths.getString(i));
      if (library != null) {
        scope.defer(() -> registry.deregisterLibrary(library));
      }
    }
    config.setPluginsToSerialize(paths, (int) count[0]);
  }
}
