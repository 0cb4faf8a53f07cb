package dev.routetuner.onnx.rewrite;

import static dev.routetuner.onnx.rewrite.Pattern.any;
import static dev.routetuner.onnx.rewrite.Pattern.node;

import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Writes the GELU after a matrix product in its tanh form, which joins the product's kernel at
 * little cost, as erf does not. The two differ by less than 0.0005, which fp16 rounds away at 1.
 */
public final class TanhGelu implements Pass {
  private static final Pattern INPUT = any().where(value -> productOf(value).isPresent());
  private static final Pattern HALF = number(0.5);
  private static final Pattern GATE =
      node(
          "Add",
          node(
              "Erf",
              node("Div", INPUT, number(Math.sqrt(2)))
                  .or(node("Mul", INPUT, number(Math.sqrt(0.5))))),
          number(1));
  private static final Pattern GELU =
      node("Mul", node("Mul", INPUT, GATE), HALF)
          .or(node("Mul", node("Mul", INPUT, HALF), GATE))
          .or(node("Mul", INPUT, node("Mul", GATE, HALF)))
          .or(node("Gelu", INPUT).where(TanhGelu::isExact));

  private static final Pattern REWRITTEN =
      node("Mul", node("Mul", INPUT, HALF), node("Add", node("Tanh"), number(1)));

  private final Predicate<Node> wanted;

  /** Rewrites each GELU of whose nodes {@code wanted} accepts all. */
  public TanhGelu(Predicate<Node> wanted) {
    this.wanted = wanted;
  }

  /** Whether a value is the result of such a GELU, before or after this pass. */
  public static boolean gives(Value value) {
    return GELU.or(REWRITTEN).match(value).isPresent();
  }

  /** The product whose kernel a GELU joins, if that is in its tanh form or {@code willBe}. */
  public static Optional<Node> productBefore(Value result, boolean willBe) {
    return (willBe ? GELU.or(REWRITTEN) : REWRITTEN)
        .match(result)
        .flatMap(match -> productOf(match.value(INPUT)));
  }

  @Override
  public boolean apply(Graph graph) {
    boolean changed = GELU.rule(this::rewrite).apply(graph);
    if (changed) {
      new Prune().apply(graph);
    }
    return changed;
  }

  private boolean rewrite(Pattern.Match match) {
    if (!match.nodes().stream().allMatch(wanted)) {
      return false;
    }
    Node last = match.node(GELU);
    Value x = match.value(INPUT);
    GraphEditor editor = GraphEditor.before(last);
    Value half = with("Mul", x, 0.5, editor);
    Value cubic = with("Mul", with("Pow", x, 3, editor), 0.044715, editor);
    Value sum = editor.addLike(x, "Add", List.of(x, cubic));
    Value tanh =
        editor.addLike(x, "Tanh", List.of(with("Mul", sum, Math.sqrt(2 / Math.PI), editor)));
    last.setType("Mul").clearAttributes().setInputs(List.of(half, with("Add", tanh, 1, editor)));
    return true;
  }

  private static Value with(String type, Value value, double number, GraphEditor editor) {
    return editor.addLike(
        value, type, List.of(value, editor.constant("number", Protos.scalar((float) number))));
  }

  private static Optional<Node> productOf(Value value) {
    Node node = value.producer().filter(found -> value.isFloat()).orElse(null);
    if (node != null && node.is("Add") && node.inputs().stream().anyMatch(Value::isFixed)) {
      return productOf(node.input(node.input(0).isFixed() ? 1 : 0));
    }
    return node != null && node.is("Reshape")
        ? productOf(node.input(0))
        : Optional.ofNullable(node).filter(found -> found.is("MatMul", "Gemm"));
  }

  private static boolean isExact(Value gelu) {
    return gelu.producer()
        .filter(node -> node.text("approximate", "none").equals("none"))
        .isPresent();
  }

  private static Pattern number(double wanted) {
    return any()
        .where(
            value ->
                value
                    .floats()
                    .filter(all -> all.size() == 1 && Math.abs(all.get(0) - wanted) < 1e-4)
                    .isPresent());
  }
}
