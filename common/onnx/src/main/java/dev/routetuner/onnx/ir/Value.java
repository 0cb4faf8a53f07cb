package dev.routetuner.onnx.ir;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static ai.onnx.proto.OnnxMl.TensorProto.DataType.INT64_VALUE;
import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.core.error.BadRequestException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A tensor of one graph. Its identity tells it from a namesake in a sibling subgraph. */
public final class Value {
  public static final int UNKNOWN = -1;

  private final String name;
  private final Body body;
  final Set<Node> consumers = new LinkedHashSet<>();
  private int type;
  private int rank = UNKNOWN;
  private int length = UNKNOWN;
  private boolean fixed;
  private @Nullable TensorProto constant;
  private Value source = this;
  @Nullable Node producer;
  boolean given;

  /** How often graphs return it. */
  int returns;

  Value(String name, Body body) {
    this.name = name;
    this.body = body;
  }

  /** The error for a name that is read before any node gives it a value. */
  public static BadRequestException notComputed(String name) {
    return new BadRequestException(
        "The model is damaged: it uses '%s', which nothing computes beforehand. Export it again."
            .formatted(name));
  }

  public String name() {
    return name;
  }

  /** False for an optional input or output that is left out. */
  public boolean isPresent() {
    return !name.isEmpty();
  }

  /** The graph that defines it. */
  public Body body() {
    return body;
  }

  /** ONNX's number for the element type; 0 if it is not known. */
  public int type() {
    return type;
  }

  public void setType(int type) {
    this.type = type;
  }

  public boolean isFloat() {
    return type == FLOAT_VALUE;
  }

  /** The rank, or {@link #UNKNOWN}. */
  public int rank() {
    return rank;
  }

  /** Whether {@code axis}, which may count from the end, is known to be its last. */
  public boolean isLastAxis(long axis) {
    return axis == -1 || (rank > 0 && axis == rank - 1);
  }

  public void setRank(int rank) {
    this.rank = rank;
  }

  /** The number of elements, if it is known and the rank is at most 1; or {@link #UNKNOWN}. */
  public int length() {
    return length;
  }

  public void setLength(int length) {
    this.length = length;
  }

  /** Whether it is an input of its graph, or one of the model's own initialisers. */
  public boolean isGiven() {
    return given;
  }

  /** Whether a graph or a subgraph returns it. */
  public boolean isOutput() {
    return returns > 0;
  }

  public Optional<Node> producer() {
    return Optional.ofNullable(producer);
  }

  /** Whether it is an initialiser or a Constant's result, perhaps passed through Identity. */
  public boolean isConstant() {
    return constant != null;
  }

  /** Whether it is a constant, or is computed from constants alone. Dequantising ends that. */
  public boolean isFixed() {
    return fixed || isConstant();
  }

  public void setFixed(boolean fixed) {
    this.fixed = fixed;
  }

  /** Whether it is a constant that a pass has added. */
  public boolean isAddedConstant() {
    return producer != null && producer.initialiser;
  }

  public TensorProto constant() {
    return requireNonNull(constant);
  }

  /** Its elements if it is a constant, or the one that a ConstantOfShape repeats in it. */
  public Optional<TensorProto> filling() {
    return Optional.ofNullable(constant)
        .or(
            () ->
                producer()
                    .filter(node -> node.is("ConstantOfShape"))
                    .map(
                        node ->
                            node.attribute("value")
                                .map(AttributeProto::getT)
                                .orElse(Protos.scalar(0))));
  }

  /** The constant of which this is another name, or else this value. */
  public Value source() {
    return source;
  }

  /** The nodes that take it, if only for its shape. */
  public List<Node> users() {
    return List.copyOf(consumers);
  }

  /** The nodes that use its elements, which Shape and Size do not. */
  public List<Node> readers() {
    return consumers.stream().filter(node -> !node.is("Shape", "Size")).toList();
  }

  /** The node that uses its elements, if nothing else does. */
  public Optional<Node> onlyReader() {
    List<Node> readers = readers();
    return readers.size() == 1 && !isOutput() ? Optional.of(readers.get(0)) : Optional.empty();
  }

  /** The elements of a small int64 constant that is stored in the model's file. */
  public Optional<List<Long>> longs() {
    if (constant == null || type != INT64_VALUE || length < 0 || length > 64) {
      return Optional.empty();
    }
    List<Long> values = new ArrayList<>(constant.getInt64DataList());
    ByteBuffer raw = constant.getRawData().asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    while (raw.remaining() >= Long.BYTES && values.size() < length) {
      values.add(raw.getLong());
    }
    return values.size() == length ? Optional.of(values) : Optional.empty();
  }

  /** The elements of a small fp32 constant that is stored in the model's file. */
  public Optional<List<Float>> floats() {
    if (constant == null || type != FLOAT_VALUE || length < 0 || length > 64) {
      return Optional.empty();
    }
    List<Float> values = new ArrayList<>(constant.getFloatDataList());
    ByteBuffer raw = constant.getRawData().asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    while (raw.remaining() >= Float.BYTES && values.size() < length) {
      values.add(raw.getFloat());
    }
    return values.size() == length ? Optional.of(values) : Optional.empty();
  }

  /** Makes it a constant with these elements. */
  public void hold(TensorProto tensor) {
    constant = tensor;
    type = tensor.getDataType();
    rank = tensor.getDimsCount();
    length = rank == 0 ? 1 : rank == 1 ? (int) tensor.getDims(0) : UNKNOWN;
  }

  /** Makes it another name of a constant. */
  public void alias(Value other) {
    hold(other.constant());
    source = other.source;
  }
}
