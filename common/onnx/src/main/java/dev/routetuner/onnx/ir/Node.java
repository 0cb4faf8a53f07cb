package dev.routetuner.onnx.ir;

import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node, with its names resolved to values. */
public final class Node {
  private final Body body;
  private final List<Value> inputs = new ArrayList<>();
  private final List<Value> outputs = new ArrayList<>();
  final List<Body> bodies = new ArrayList<>();

  /** The operator, the name and the attributes. Its inputs, outputs and subgraphs are stale. */
  private NodeProto proto;

  @Nullable Origin origin;
  Node previous = this;
  Node next = this;

  /** Whether it is a Constant that a pass has added, which is written as an initialiser. */
  boolean initialiser;

  Node(NodeProto proto, Body body) {
    this.proto = proto;
    this.body = body;
  }

  /** The node of the user's model that this one is, or was made for. */
  public Origin origin() {
    return requireNonNull(origin);
  }

  public String name() {
    return proto.getName();
  }

  public Body body() {
    return body;
  }

  public boolean isStandard() {
    return Protos.isStandard(proto.getDomain());
  }

  /** The operator's name, whatever its domain. */
  public String opType() {
    return proto.getOpType();
  }

  /** The operator's name, after its domain unless that is ONNX's own. */
  public String type() {
    return isStandard() ? opType() : proto.getDomain() + "." + opType();
  }

  public boolean is(String... types) {
    return Arrays.asList(types).contains(type());
  }

  public Node setType(String opType) {
    proto = proto.toBuilder().setOpType(opType).build();
    return this;
  }

  public List<Value> inputs() {
    return Collections.unmodifiableList(inputs);
  }

  /** An input, which is absent beyond the last. */
  public Value input(int slot) {
    return slot < inputs.size() ? inputs.get(slot) : absent();
  }

  public Node setInputs(List<Value> values) {
    List<Value> wanted = List.copyOf(values);
    inputs.forEach(input -> input.consumers.remove(this));
    inputs.clear();
    wanted.forEach(this::addInput);
    return this;
  }

  /** Sets an input, and leaves out any that are missing before it. */
  public Node setInput(int slot, Value value) {
    List<Value> wanted = new ArrayList<>(inputs);
    while (wanted.size() <= slot) {
      wanted.add(absent());
    }
    wanted.set(slot, value);
    return setInputs(wanted);
  }

  public Node addInput(Value value) {
    inputs.add(value);
    value.consumers.add(this);
    return this;
  }

  public List<Value> outputs() {
    return Collections.unmodifiableList(outputs);
  }

  /** An output, which is absent beyond the last. */
  public Value output(int slot) {
    return slot < outputs.size() ? outputs.get(slot) : absent();
  }

  /** The former output keeps its readers, so another node must compute it or they must change. */
  public Node setOutput(int slot, Value value) {
    outputs.set(slot, value).producer = null;
    value.producer = this;
    return this;
  }

  public Node addOutput(Value value) {
    outputs.add(value);
    value.producer = this;
    return this;
  }

  /** The only reader of its first output, if that has one of these operators. */
  public Optional<Node> onlyReader(String... types) {
    return output(0).onlyReader().filter(reader -> reader.is(types));
  }

  /** The same, if that reader also takes a constant. */
  public Optional<Node> onlyReaderWithConstant(String type) {
    return onlyReader(type).filter(reader -> reader.inputs.stream().anyMatch(Value::isConstant));
  }

  /** Which of two operands is the constant, where one is. */
  public int constantSlot() {
    return input(0).isConstant() ? 0 : 1;
  }

  /** What stands for an optional input or output that is left out. */
  public Value absent() {
    return new Value("", body);
  }

  /** Its subgraphs, in the order of its attributes. */
  public List<Body> bodies() {
    return Collections.unmodifiableList(bodies);
  }

  /** The values that it needs: its inputs, and what its subgraphs take from outside. */
  public Set<Value> reads() {
    Set<Value> reads = new LinkedHashSet<>(inputs);
    for (Body inner : bodies) {
      Stream.concat(
              inner.nodes().stream().flatMap(node -> node.reads().stream()),
              inner.outputs().stream())
          .filter(value -> value.body() != inner)
          .forEach(reads::add);
    }
    reads.removeIf(value -> !value.isPresent());
    return reads;
  }

  public List<AttributeProto> attributes() {
    return proto.getAttributeList();
  }

  public Optional<AttributeProto> attribute(String name) {
    return attributes().stream().filter(found -> found.getName().equals(name)).findFirst();
  }

  public long integer(String attribute, long otherwise) {
    return attribute(attribute).map(AttributeProto::getI).orElse(otherwise);
  }

  /** Empty if the attribute is not set. */
  public List<Long> integers(String attribute) {
    return attribute(attribute).map(AttributeProto::getIntsList).orElse(List.of());
  }

  /** One element of a list, or {@code otherwise} if the list is not set or shorter. */
  public long integerAt(String attribute, int index, long otherwise) {
    List<Long> values = integers(attribute);
    return index < values.size() ? values.get(index) : otherwise;
  }

  public float real(String attribute, float otherwise) {
    return attribute(attribute).map(AttributeProto::getF).orElse(otherwise);
  }

  public String text(String attribute, String otherwise) {
    return attribute(attribute).map(found -> found.getS().toStringUtf8()).orElse(otherwise);
  }

  /** Sets an attribute, in place of any with its name. */
  public Node set(AttributeProto attribute) {
    unset(attribute.getName());
    proto = proto.toBuilder().addAttribute(attribute).build();
    return this;
  }

  public Node unset(String attribute) {
    List<AttributeProto> others =
        attributes().stream().filter(other -> !other.getName().equals(attribute)).toList();
    proto = proto.toBuilder().clearAttribute().addAllAttribute(others).build();
    return this;
  }

  public Node clearAttributes() {
    proto = proto.toBuilder().clearAttribute().build();
    return this;
  }

  /** Takes it out of the graph, with its subgraphs. */
  public void remove() {
    for (Body inner : bodies) {
      inner.nodes().forEach(Node::remove);
      inner.clearOutputs();
    }
    setInputs(List.of());
    outputs.forEach(output -> output.producer = null);
    unlink();
  }

  public NodeProto toProto() {
    Iterator<Body> inner = bodies.iterator();
    return Protos.mapSubgraphs(proto, stale -> inner.next().toProto())
        .clearInput()
        .addAllInput(inputs.stream().map(Value::name).toList())
        .clearOutput()
        .addAllOutput(outputs.stream().map(Value::name).toList())
        .build();
  }

  void placeBefore(Node other) {
    unlink();
    previous = other.previous;
    next = other;
    previous.next = this;
    next.previous = this;
  }

  private void unlink() {
    previous.next = next;
    next.previous = previous;
    previous = this;
    next = this;
  }
}
