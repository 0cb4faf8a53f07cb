package dev.routetuner.onnx.ir;

import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds nodes beside one node of a graph, whose origin they take. It remembers what it and the
 * editors of the graphs around it have made.
 */
public final class GraphEditor {
  private static final int AXES_AS_INPUT = 18;

  private final Body body;
  private final @Nullable GraphEditor parent;
  private final Map<Object, Value> made = new HashMap<>();

  /** New nodes go before this one. */
  private Node next;

  private @Nullable Origin origin;

  /** An editor at the end of the main graph, or of a subgraph on its own. */
  public GraphEditor(Body body) {
    this(body, null);
  }

  private GraphEditor(Body body, @Nullable GraphEditor parent) {
    this.body = body;
    this.parent = parent;
    next = body.end;
    origin = parent == null ? null : parent.origin;
  }

  public static GraphEditor before(Node node) {
    return new GraphEditor(node.body()).moveBefore(node);
  }

  public Body body() {
    return body;
  }

  public GraphEditor moveBefore(Node node) {
    next = node;
    origin = node.origin;
    return this;
  }

  public GraphEditor moveAfter(Node node) {
    next = node.next;
    origin = node.origin;
    return this;
  }

  /** Moves behind all nodes, to add what the graph's outputs need. */
  public GraphEditor moveToEnd() {
    next = body.end;
    return this;
  }

  /** An editor at the end of a subgraph of the node where this one stands. */
  public GraphEditor inner(Body subgraph) {
    return new GraphEditor(subgraph, this);
  }

  /** The editor of the graph that defines a value which this one can see. */
  public GraphEditor home(Value value) {
    return value.body() == body ? this : requireNonNull(parent).home(value);
  }

  /** What {@code make} adds, which is called unless {@code key} is already in sight. */
  public Value once(Object key, Supplier<Value> make) {
    for (GraphEditor editor = this; editor != null; editor = editor.parent) {
      Value known = editor.made.get(key);
      if (known != null) {
        return known;
      }
    }
    Value value = make.get();
    made.put(key, value);
    return value;
  }

  /** A value with a name like {@code wanted}, which no node computes yet. */
  public Value newValue(String wanted) {
    return new Value(body.graph().freshName(wanted), body);
  }

  /** The same, with all that is known of {@code like} but its elements. */
  public Value newLike(Value like) {
    Value value = newValue(like.name());
    value.setType(like.type());
    value.setRank(like.rank());
    value.setLength(like.length());
    value.setFixed(like.isFixed());
    return value;
  }

  /** Adds a node whose output has the type and the rank of {@code like}. */
  public Value addLike(Value like, String type, List<Value> inputs, AttributeProto... attributes) {
    return compute(newLike(like), type, inputs, attributes);
  }

  /** Adds an initialiser. Until it is written it lies among the nodes, as a Constant. */
  public Value constant(String wanted, TensorProto tensor) {
    return store(newValue(wanted), tensor);
  }

  /** Gives a constant that a pass has added other elements, and moves it here. */
  public Value replaceConstant(Value added, TensorProto tensor) {
    added.producer().orElseThrow().remove();
    return store(added, tensor);
  }

  /** Adds a node, and returns its output, whose name is like {@code wanted}. */
  public Value add(String type, String wanted, List<Value> inputs, AttributeProto... attributes) {
    return compute(newValue(wanted), type, inputs, attributes);
  }

  /** Adds a node that computes {@code output}, which no other node may. */
  public Value compute(
      Value output, String type, List<Value> inputs, AttributeProto... attributes) {
    NodeProto.Builder proto =
        NodeProto.newBuilder()
            .setOpType(type)
            .setName(body.graph().freshName(output.name() + "/" + type))
            .addAllAttribute(List.of(attributes));
    insert(proto).setInputs(inputs).addOutput(output);
    return output;
  }

  /** The same for a reduction other than ReduceSum, in the form that the model's own opset has. */
  public Value reduce(
      Value output, String type, Value input, List<Long> axes, AttributeProto... attributes) {
    if (body.graph().opset() >= AXES_AS_INPUT) {
      return compute(
          output, type, List.of(input, constant("axes", Protos.longs(axes))), attributes);
    }
    AttributeProto[] all =
        Stream.concat(Stream.of(attributes), Stream.of(Protos.integers("axes", axes)))
            .toArray(AttributeProto[]::new);
    return compute(output, type, List.of(input), all);
  }

  /**
   * Adds an If with no outputs yet. Its bodies are empty, and the first is for a true condition.
   */
  public Node addIf(Value condition) {
    NodeProto.Builder proto =
        NodeProto.newBuilder()
            .setOpType("If")
            .setName(body.graph().freshName(condition.name() + "/If"));
    for (String branch : List.of("then_branch", "else_branch")) {
      proto
          .addAttributeBuilder()
          .setName(branch)
          .setType(AttributeProto.AttributeType.GRAPH)
          .getGBuilder()
          .setName(branch);
    }
    Node node = insert(proto).setInputs(List.of(condition));
    Protos.subgraphs(proto.build())
        .forEach(branch -> node.bodies.add(new Body(body.graph(), branch, body)));
    return node;
  }

  private Value store(Value value, TensorProto tensor) {
    value.hold(tensor);
    insert(NodeProto.newBuilder().setOpType("Constant")).addOutput(value).initialiser = true;
    return value;
  }

  private Node insert(NodeProto.Builder proto) {
    Node node = new Node(proto.build(), body);
    node.origin = origin;
    node.placeBefore(next);
    return node;
  }
}
