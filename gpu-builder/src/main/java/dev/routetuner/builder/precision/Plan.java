package dev.routetuner.builder.precision;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.BFLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT16_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;

import dev.routetuner.common.onnx.PrecisionClasses;
import dev.routetuner.common.onnx.graph.ModelGraph;
import dev.routetuner.common.onnx.graph.Op;
import dev.routetuner.common.onnx.graph.Operator;
import dev.routetuner.common.onnx.graph.Pins;
import dev.routetuner.common.onnx.graph.Value;
import dev.routetuner.common.route.Precision;
import dev.routetuner.common.route.PrecisionClass;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Decides the type in which each node works, which nodes are quantised, and the opset for that. */
final class Plan {
  private static final int PER_CHANNEL_SCALES = 13;
  private static final int NARROW_SCALES = 19;

  /** What {@link #wanted} gives for a value whose elements nothing reads. */
  private static final int ANY = 0;

  private final Narrowing narrowing;
  private final Masks masks;
  private final int ceiling;
  private final Map<Op, Integer> types = new HashMap<>();
  private final Map<Op, Site> sites = new LinkedHashMap<>();
  private final Map<Op, Site> residuals = new HashMap<>();
  private final Map<Op, LayerNorm> layerNorms = new HashMap<>();
  private int opset;

  Plan(
      ModelGraph graph,
      PrecisionChoice choice,
      Target target,
      Calibration calibration,
      WeightReader weights) {
    narrowing = new Narrowing(weights);
    masks = new Masks(graph, narrowing);
    opset = graph.opset();
    ceiling = Opsets.ceiling(graph);
    Set<Op> pinned = Pins.of(graph);
    Map<Op, PrecisionClass> classes = PrecisionClasses.of(graph, pinned);
    choice.requirePositionsBelow(classes.size());
    // What an int8 class cannot quantise works in the type of the arithmetic around it.
    int around = floatType(choice.of(PrecisionClass.POINTWISE), FLOAT_VALUE);
    List<Op> free = new ArrayList<>();
    int position = 0;
    for (Map.Entry<Op, PrecisionClass> member : classes.entrySet()) {
      if (choice.excepts(position++)) {
        continue;
      }
      Op op = member.getKey();
      Precision precision = choice.of(member.getValue());
      free.add(op);
      Optional<Site> site =
          Site.of(op)
              .filter(
                  found ->
                      precision == Precision.INT8
                          && ceiling >= PER_CHANNEL_SCALES
                          && found.suits(target))
              .filter(
                  found ->
                      calibration.covers(found.inputKey())
                          && (!found.isConvolution() || calibration.covers(found.outputKey())));
      if (site.isEmpty()) {
        lower(op, floatType(precision, around));
      } else {
        sites.put(op, site.get());
        boolean narrow = target == Target.TENSORRT && ceiling >= NARROW_SCALES && lower(op, around);
        opset = Math.max(opset, narrow ? NARROW_SCALES : PER_CHANNEL_SCALES);
      }
    }
    if (ceiling >= LayerNorm.OPSET) {
      free.stream()
          .filter(types::containsKey)
          .forEach(op -> LayerNorm.endingAt(op, weights).ifPresent(norm -> fuse(op, norm)));
    }
    follow(
        graph.ops().stream()
            .filter(op -> !pinned.contains(op) && movesFloats(op) && !castsMask(op))
            .toList());
    if (target == Target.TENSORRT) {
      free.stream().filter(op -> op.is("Add")).forEach(op -> findResidual(op, classes));
    }
  }

  boolean changesNothing() {
    return types.isEmpty() && sites.isEmpty();
  }

  int opset() {
    return opset;
  }

  /** The type that stands for fp32 in a node. */
  int type(Op op) {
    return types.getOrDefault(op, FLOAT_VALUE);
  }

  /** The type that stands for fp32 in a value as its node produces it. */
  int type(Value value) {
    return value
        .producer()
        .filter(op -> types.containsKey(op) && results(op).contains(value))
        .map(this::type)
        .orElse(FLOAT_VALUE);
  }

  /** Whether a value must be bounded from below before it is cast to {@code type}. */
  boolean needsBound(Value value, int type) {
    return type != FLOAT_VALUE
        && masks.overflows(
            value, type, source -> type(source) == type || type(source) == FLOAT16_VALUE);
  }

  Optional<Site> site(Op op) {
    return Optional.ofNullable(sites.get(op));
  }

  /** The quantised convolution whose input this Add takes as its shortcut. */
  Optional<Site> residual(Op op) {
    return Optional.ofNullable(residuals.get(op));
  }

  /** The normalisation that is written in place of its last node. */
  Optional<LayerNorm> layerNorm(Op op) {
    return Optional.ofNullable(layerNorms.get(op));
  }

  private void fuse(Op last, LayerNorm norm) {
    if (norm.ops().stream().allMatch(op -> type(op) == type(last))) {
      layerNorms.put(last, norm);
      opset = Math.max(opset, LayerNorm.OPSET);
    }
  }

  private static int floatType(Precision precision, int aroundInt8) {
    return switch (precision) {
      case KEEP -> FLOAT_VALUE;
      case FP16 -> FLOAT16_VALUE;
      case BF16 -> BFLOAT16_VALUE;
      case INT8 -> aroundInt8;
    };
  }

  /** Gives a node a 16-bit type if it can have it. */
  private boolean lower(Op op, int type) {
    int since = Operator.of(op).orElseThrow().bf16Since();
    if (type == BFLOAT16_VALUE && since <= ceiling) {
      opset = Math.max(opset, since);
    } else if (type != FLOAT16_VALUE || !narrowing.fitsFp16(op)) {
      return false;
    }
    types.put(op, type);
    return true;
  }

  private static boolean movesFloats(Op op) {
    return Operator.moves(op) && Operator.isFloat(op) && !op.output(0).isConstant();
  }

  /** The model's own cast of a mask still gives fp32, in which the mask can be bounded. */
  private boolean castsMask(Op op) {
    return op.is("Cast")
        && Narrowing.outrangesFp16(op.input(0).type())
        && masks.overflows(op.output(0), FLOAT16_VALUE, source -> false);
  }

  /**
   * A node that moves data takes a type in which all its readers work, or else one in which all its
   * inputs arrive. Neither rounds anything that would not be rounded anyway.
   */
  private void follow(List<Op> movers) {
    for (int i = movers.size() - 1; i >= 0; i--) {
      Op op = movers.get(i);
      lower(op, agreed(results(op).stream().mapToInt(this::wanted)));
    }
    for (Op op : movers) {
      if (!types.containsKey(op)) {
        lower(op, agreed(Operator.data(op).stream().mapToInt(this::type)));
      }
    }
  }

  private int wanted(Value value) {
    return value.isOutput()
        ? FLOAT_VALUE
        : agreed(value.readers().stream().mapToInt(reader -> wanted(value, reader)));
  }

  private int wanted(Value value, Op reader) {
    boolean asData =
        IntStream.range(0, reader.inputs().size())
            .allMatch(slot -> !reader.input(slot).equals(value) || Operator.isData(reader, slot));
    return asData ? type(reader) : FLOAT_VALUE;
  }

  private static int agreed(IntStream opinions) {
    return opinions
        .filter(type -> type != ANY)
        .reduce((a, b) -> a == b ? a : FLOAT_VALUE)
        .orElse(ANY);
  }

  private static List<Value> results(Op op) {
    return Operator.of(op).orElseThrow().results(op);
  }

  /** TensorRT fuses a residual Add into an int8 convolution only if the shortcut is int8 too. */
  private void findResidual(Op add, Map<Op, PrecisionClass> classes) {
    for (int slot = 0; slot < 2; slot++) {
      Op last = add.input(slot).producer().orElse(null);
      while (last != null
          && !sites.containsKey(last)
          && classes.get(last) == PrecisionClass.CONV
          && !last.is("Conv", "ConvTranspose")) {
        last =
            last.inputs().stream()
                .filter(input -> !input.isConstant())
                .findFirst()
                .flatMap(Value::producer)
                .orElse(null);
      }
      Site branch = sites.get(last);
      Value shortcut = add.input(1 - slot);
      if (branch != null && branch.isConvolution()) {
        shortcut.readers().stream()
            .flatMap(reader -> site(reader).stream())
            .filter(site -> site.isConvolution() && site.activation().equals(shortcut))
            .filter(site -> type(site.op()) == type(add) && site.op().body().equals(add.body()))
            .findFirst()
            .ifPresent(site -> residuals.putIfAbsent(add, site));
      }
    }
  }
}
