package dev.routetuner.builder.tensorrt;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.backend.LayerTimes;
import dev.routetuner.builder.cuda.NativeScope;
import dev.routetuner.builder.tensorrt.NativeFiles.Bytes;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.request.Profile;
import dev.routetuner.files.tensor.TensorFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bytedeco.tensorrt.global.nvinfer.LayerInformationFormat;
import org.bytedeco.tensorrt.global.nvinfer.OptProfileSelector;
import org.bytedeco.tensorrt.global.nvinfer.ProfilingVerbosity;
import org.bytedeco.tensorrt.global.nvinfer.TensorIOMode;
import org.bytedeco.tensorrt.global.nvinfer.TensorLocation;
import org.bytedeco.tensorrt.nvinfer.ICudaEngine;
import org.bytedeco.tensorrt.nvinfer.IEngineInspector;
import org.bytedeco.tensorrt.nvinfer.IExecutionContext;
import org.jspecify.annotations.Nullable;

/** A deserialised engine. Each run and each stopwatch has its own execution context. */
final class TensorRtEngine implements Backend.LoadedEngine {
  private final Session session;
  private final EngineSettings settings;
  private final NativeScope scope = new NativeScope();
  private final ICudaEngine engine;

  TensorRtEngine(Session session, Path file, EngineSettings settings)
      throws BackendException, IOException {
    this.session = session;
    this.settings = settings;
    try (NativeScope reading = new NativeScope()) {
      Bytes plan = NativeFiles.map(file, reading);
      session.runtime().setEngineHostCodeAllowed(settings.hostCode());
      engine =
          session.own(
              session.runtime().deserializeCudaEngine(Interop.pointer(plan.peer()), plan.size()),
              scope,
              "TensorRT could not load the engine");
    }
  }

  @Override
  public List<TensorFile> run(List<TensorFile> inputs, Path folder)
      throws BackendException, IOException {
    session.begin();
    try (Execution execution = new Execution(session, this, inputs)) {
      return execution.run(folder);
    }
  }

  @Override
  public Backend.Stopwatch prepare(
      List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
      throws BackendException, IOException {
    session.begin();
    NativeScope own = innerScope();
    return new EventStopwatch(
        session, Iteration.prepare(session, this, inputs, cudaGraph, includeTransfers, own), own);
  }

  /** Contexts may share a profile, since TensorRT 10.0. */
  @Override
  public Backend.Stopwatch prepareConcurrent(
      List<TensorFile> inputs, boolean cudaGraph, boolean includeTransfers)
      throws BackendException, IOException {
    session.begin();
    NativeScope own = innerScope();
    Session beside = session.withNewStream(own);
    return new StreamStopwatch(
        Iteration.prepare(beside, this, inputs, cudaGraph, includeTransfers, own), own);
  }

  /** A scope that ends with this engine, if not before. */
  private NativeScope innerScope() {
    NativeScope inner = new NativeScope();
    scope.defer(inner::close);
    return inner;
  }

  @Override
  public void close() {
    session.gpu().settle();
    scope.close();
  }

  /** The layers' kernels; empty if TensorRT does not tell. */
  String kernels() throws BackendException {
    return Kernels.summarise(inspect());
  }

  /** Times each layer, in runs that wait for the GPU after every one. */
  LayerTimes profile(List<TensorFile> inputs, Path folder) throws BackendException, IOException {
    String report = inspect();
    InspectorReport details = new InspectorReport(report);
    // The profiler must outlive the context.
    try (Profiler profiler = new Profiler(session.version().major())) {
      try (Execution execution = new Execution(session, this, inputs)) {
        execution.runOnDevice();
        execution.reportTo(profiler, isDetailed());
        LayerTimes.repeat(execution::runOnDevice);
      }
      Map<String, List<Double>> times = profiler.times();
      session.require(!times.isEmpty(), "TensorRT reported no layer's time");
      return new LayerTimes(
          times.values().stream().mapToInt(List::size).min().orElseThrow(),
          times.entrySet().stream()
              .map(layer -> details.layer(layer.getKey(), layer.getValue()))
              .toList(),
          Files.writeString(folder.resolve("layers.json"), report));
    }
  }

  private boolean isDetailed() {
    return engine.getProfilingVerbosity().value == ProfilingVerbosity.kDETAILED.value;
  }

  private String inspect() throws BackendException {
    try (NativeScope inspecting = new NativeScope()) {
      IEngineInspector inspector =
          session.own(engine.createEngineInspector(), inspecting, "No engine inspector");
      return requireNonNullElse(inspector.getEngineInformation(LayerInformationFormat.kJSON), "");
    }
  }

  /** The scratch memory of one execution context, which TensorRT 10.0 cannot tell in this way. */
  @Nullable Long deviceMemoryBytes() {
    return session.version().atLeast(10, 1) ? engine.getDeviceMemorySizeV2() : null;
  }

  IExecutionContext createContext(NativeScope owner) throws BackendException {
    IExecutionContext context =
        session.own(
            engine.createExecutionContext(),
            owner,
            "TensorRT could not create an execution context");
    // A context takes over its engine's verbosity, and would describe every layer at every run.
    if (isDetailed()) {
      session.require(
          context.setNvtxVerbosity(ProfilingVerbosity.kLAYER_NAMES_ONLY),
          "TensorRT refused a lower NVTX verbosity");
    }
    return context;
  }

  List<String> outputNames() {
    return names(TensorIOMode.kOUTPUT);
  }

  /** The tensors that the engine takes, in its order. */
  List<TensorFile> select(List<TensorFile> given) throws BackendException {
    List<TensorFile> selected = new ArrayList<>();
    for (String name : names(TensorIOMode.kINPUT)) {
      selected.add(
          given.stream()
              .filter(tensor -> tensor.name().equals(name))
              .findFirst()
              .orElseThrow(() -> Refusal.of("The engine's input %s was not given.", name)));
    }
    return selected;
  }

  /**
   * A profile that covers the inputs. Unless the settings ask for the nearest opt, it is the one
   * tuned for just these shapes, else the first.
   */
  int profileFor(List<TensorFile> inputs) throws BackendException {
    Map<String, List<Long>> shapes =
        inputs.stream().collect(Collectors.toMap(TensorFile::name, TensorFile::shape));
    List<Profile> profiles =
        IntStream.range(0, engine.getNbOptimizationProfiles())
            .mapToObj(p -> new Profile(inputs.stream().map(in -> range(in.name(), p)).toList()))
            .toList();
    OptionalInt nearest = Profile.serving(profiles, shapes);
    if (nearest.isEmpty()) {
      throw Refusal.of(
          "No optimisation profile of the engine covers %s.",
          inputs.stream()
              .map(input -> input.name() + ":" + Dims.format(input.shape()))
              .collect(Collectors.joining(",")));
    }
    boolean exact =
        profiles.get(nearest.getAsInt()).ranges().stream()
            .allMatch(range -> range.opt().equals(shapes.get(range.input())));
    return exact || settings.nearestOpt()
        ? nearest.getAsInt()
        : IntStream.range(0, profiles.size())
            .filter(p -> profiles.get(p).covers(shapes))
            .findFirst()
            .orElseThrow();
  }

  /** Memory whose transfers go on the stream of {@code on}. */
  TensorBuffer buffer(Session on, String name, int profile, List<Long> shape, NativeScope memory)
      throws BackendException {
    ElementType type =
        Interop.elementType(engine.getTensorDataType(name))
            .orElseThrow(
                () ->
                    Refusal.of(
                        "%s has the type %s, which routetuner cannot read or write.",
                        name, engine.getTensorDataType(name)));
    String format = String.valueOf(engine.getTensorFormat(name, profile).intern().name());
    TensorLayout layout =
        Choices.pick(
            format,
            List.of(TensorLayout.values()),
            one -> "k" + one.name(),
            "The format of " + name);
    IoTensor port = new IoTensor(name, type, layout, settings.int8Scales().get(name));
    boolean onHost = engine.getTensorLocation(name).value == TensorLocation.kHOST.value;
    return new TensorBuffer(on, port, shape, onHost, memory);
  }

  private List<String> names(TensorIOMode mode) {
    return IntStream.range(0, engine.getNbIOTensors())
        .mapToObj(engine::getIOTensorName)
        .filter(name -> engine.getTensorIOMode(name).value == mode.value)
        .toList();
  }

  private Profile.ShapeRange range(String input, int profile) {
    List<Long> declared = Interop.shape(engine.getTensorShape(input));
    Function<OptProfileSelector, List<Long>> end =
        which ->
            Interop.isOpen(declared)
                ? Interop.shape(engine.getProfileShape(input, profile, which))
                : declared;
    return new Profile.ShapeRange(
        input,
        end.apply(OptProfileSelector.kMIN),
        end.apply(OptProfileSelector.kOPT),
        end.apply(OptProfileSelector.kMAX));
  }
}
