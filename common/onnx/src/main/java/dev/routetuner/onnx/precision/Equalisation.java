package dev.routetuner.onnx.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelWriter;
import dev.routetuner.onnx.io.ScratchWeights;
import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Origin;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import dev.routetuner.onnx.precision.ChannelFactors.Sizes;
import dev.routetuner.onnx.rewrite.Graphs;
import dev.routetuner.onnx.rewrite.Pass;
import dev.routetuner.onnx.rewrite.Projection;
import dev.routetuner.onnx.rewrite.TanhGelu;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Evens out the channels of each product's input, so that one scale suits them all, and leaves what
 * the model computes as it was. The factors go into the constants of the layers before where they
 * can, and otherwise, for a matrix product, into a Mul. {@link CentreLogits} comes first.
 */
final class Equalisation {
  static final Equalisation NONE = new Equalisation(Map.of());

  /** A Mul takes time, so it must halve the squared error. */
  private static final double GAIN_FOR_A_NODE = 2;

  /** What the channels of each group are divided by, under the group's first product. */
  private final Map<Origin, float[]> factors;

  /**
   * Products whose inputs are scaled alike.
   *
   * @param holders none if the products have one input, before which a Mul must go
   */
  private record Group(
      List<QuantizableOp> readers, Collection<SharedChannels.Holder> holders, List<Value> joints) {
    QuantizableOp first() {
      return readers.get(0);
    }
  }

  private Equalisation(Map<Origin, float[]> factors) {
    this.factors = factors;
  }

  /** Runs the samples, and chooses the factors; with {@code fusedGelu}, none for GELU's results. */
  static <E extends Exception> Equalisation measure(
      Path onnx,
      boolean fusedGelu,
      List<List<TensorFile>> samples,
      ModelRunner<E> runner,
      Path folder)
      throws E, IOException, InterruptedException {
    try (WeightReader weights = new WeightReader(onnx)) {
      Graph graph = Graphs.load(onnx);
      new CentreLogits(weights, Files.createDirectories(folder)).apply(graph);
      List<Group> groups =
          groups(graph).stream()
              .filter(group -> !(fusedGelu && TanhGelu.gives(group.first().activation())))
              .toList();
      if (groups.isEmpty()) {
        return NONE;
      }
      List<Projection> projections = Projection.in(graph);
      Map<Value, Value> readings = new LinkedHashMap<>();
      GraphEditor editor = new GraphEditor(graph.main());
      for (Group group : groups) {
        int channels = group.first().channels();
        for (QuantizableOp reader : group.readers()) {
          editor.moveBefore(reader.node());
          readings.computeIfAbsent(
              reader.activation(), input -> sizes(input, channels, reader.isConvolution(), editor));
        }
        for (Value joint : group.joints()) {
          editor.moveAfter(joint.producer().orElseThrow());
          readings.put(joint, sizes(joint, channels, true, editor));
        }
      }
      Path file;
      try (ModelWriter writer = new ModelWriter(weights, folder)) {
        file = Simulation.save(graph, List.copyOf(readings.values()), writer);
      }
      Map<String, Sizes> sizes = read(runner.run(file, samples));
      Function<Value, Sizes> sizesOf =
          value -> requireNonNull(sizes.get(requireNonNull(readings.get(value)).name()));
      Map<Origin, float[]> factors = new HashMap<>();
      for (Group group : groups) {
        ChannelFactors.choose(
                group.readers(),
                group.joints(),
                sizesOf,
                weights,
                group.holders().isEmpty() ? GAIN_FOR_A_NODE : 1)
            .ifPresent(chosen -> factors.put(group.first().node().origin(), chosen));
      }
      projections.forEach(projection -> balance(projection, groups, sizesOf, factors));
      return new Equalisation(factors);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** Gives both inputs of a projection one range, since they have one scale if it is merged. */
  private static void balance(
      Projection projection,
      List<Group> groups,
      Function<Value, Sizes> sizes,
      Map<Origin, float[]> factors) {
    IdentityHashMap<float[], Sizes> sides = new IdentityHashMap<>();
    for (Group group : groups) {
      for (QuantizableOp reader : group.readers()) {
        if (reader.node() == projection.earlier() || reader.node() == projection.later()) {
          sides.put(
              factors.computeIfAbsent(
                  group.first().node().origin(), unused -> ChannelFactors.none(reader.channels())),
              sizes.apply(reader.activation()));
        }
      }
    }
    ChannelFactors.level(sides);
  }

  /** Whether a model has any channels to even out. */
  static boolean suits(Graph graph) {
    return !groups(graph).isEmpty();
  }

  /** The pass for the model that was measured, which no other pass may have changed. */
  Pass pass(WeightReader weights, Path folder) {
    Rescaling rescaling = new Rescaling(weights, new ScratchWeights(folder));
    return graph -> {
      if (equals(NONE)) {
        return false;
      }
      boolean centred = new CentreLogits(weights, folder).apply(graph);
      for (Group group : groups(graph)) {
        float[] chosen = factors.get(group.first().node().origin());
        if (chosen != null) {
          rescaling.apply(group, chosen);
        }
      }
      return centred || !factors.isEmpty();
    };
  }

  private static List<Group> groups(Graph graph) {
    Set<Node> pinned = Fp32OnlyNodes.of(graph);
    List<QuantizableOp> all =
        graph.main().nodes().stream()
            .filter(node -> !pinned.contains(node) && !node.output(0).isFixed())
            .flatMap(node -> SharedChannels.reader(node).stream())
            .filter(product -> product.channels() > 1)
            .toList();
    Set<Node> taken = new HashSet<>();
    List<Group> groups = new ArrayList<>();
    for (QuantizableOp product : all) {
      if (taken.contains(product.node())) {
        continue;
      }
      Group group =
          SharedChannels.around(product)
              .filter(shared -> all.containsAll(shared.readers()))
              .map(
                  shared ->
                      new Group(List.copyOf(shared.readers()), shared.holders(), shared.joints()))
              .orElseGet(
                  () ->
                      new Group(
                          all.stream().filter(other -> readsAlike(product, other)).toList(),
                          List.of(),
                          List.of()));
      group.readers().forEach(reader -> taken.add(reader.node()));
      // Before the model's input or a convolution, a Mul would need a kernel of its own.
      if (!group.holders().isEmpty()
          || !(product.isConvolution() || product.activation().isGiven())) {
        groups.add(group);
      }
    }
    return groups;
  }

  private static boolean readsAlike(QuantizableOp one, QuantizableOp other) {
    return one.activation() == other.activation() && one.isConvolution() == other.isConvolution();
  }

  /** Adds the nodes that give each channel's greatest magnitude, and then its mean square. */
  private static Value sizes(Value tensor, long channels, boolean secondAxis, GraphEditor editor) {
    List<Long> shape = secondAxis ? List.of(0L, channels, -1L) : List.of(-1L, channels);
    List<Long> axes = secondAxis ? List.of(0L, 2L) : List.of(0L);
    Value table =
        editor.add(
            "Reshape", "table", List.of(tensor, editor.constant("shape", Protos.longs(shape))));
    Value squares = editor.add("Mul", "squares", List.of(table, table));
    Value peaks =
        editor.add(
            "Sqrt", "peaks", List.of(CalibrationModel.reduce("ReduceMax", squares, axes, editor)));
    Value means = CalibrationModel.reduce("ReduceMean", squares, axes, editor);
    return editor.add("Concat", "sizes", List.of(peaks, means), Protos.integer("axis", 0));
  }

  private static Map<String, Sizes> read(List<List<TensorFile>> runs) throws IOException {
    Map<String, Sizes> all = new HashMap<>();
    for (List<TensorFile> outputs : runs) {
      for (TensorFile output : outputs) {
        float[] both = Simulation.read(output);
        int count = both.length / 2;
        Sizes sizes = all.computeIfAbsent(output.name(), name -> new Sizes(count));
        for (int i = 0; i < count; i++) {
          sizes.peaks[i] = Math.max(sizes.peaks[i], both[i]);
          sizes.meanSquares[i] += both[count + i] / runs.size();
        }
      }
    }
    return all;
  }

  private record Rescaling(WeightReader weights, ScratchWeights scratch) {
    void apply(Group group, float[] factors) {
      float[] inverse = new float[factors.length];
      for (int i = 0; i < inverse.length; i++) {
        inverse[i] = 1 / factors[i];
      }
      for (SharedChannels.Holder holder : group.holders()) {
        TensorProto held = holder.node().input(holder.slot()).constant();
        float[] padded = ChannelFactors.none((int) held.getDims(holder.axis()));
        System.arraycopy(inverse, 0, padded, holder.first(), inverse.length);
        scale(
            holder.node(),
            holder.slot(),
            Channels.along(held.getDimsList(), holder.axis()),
            padded);
      }
      if (group.holders().isEmpty()) {
        Value even = multiply(group.first(), inverse);
        group.readers().forEach(reader -> reader.node().setInput(0, even));
      }
      group.readers().forEach(reader -> scale(reader.node(), 1, reader.inputChannelOf(), factors));
    }

    private static Value multiply(QuantizableOp reader, float[] factors) {
      Value uneven = reader.activation();

      GraphEditor editor = GraphEditor.before(reader.node());
      Value constant = editor.constant(uneven.name() + "_factors", Protos.floats(factors));
      Value even = editor.add("Mul", uneven.name() + "_even", List.of(uneven, constant));
      even.setType(FLOAT_VALUE);
      even.setRank(uneven.rank());
      return even;
    }

    private void scale(Node node, int slot, Channels channel, float[] factors) {
      Value old = node.input(slot);
      TensorProto scaled =
          scratch.make(
              old.constant().getDimsList(),
              out ->
                  weights.forEachRun(
                      old.constant(),
                      (first, values, length) -> {
                        for (int i = 0; i < length; i++) {
                          out.put(values[i] * factors[channel.at(first + i)]);
                        }
                      }));
      node.setInput(slot, GraphEditor.before(node).constant(old.name() + "_even", scaled));
    }
  }
}
