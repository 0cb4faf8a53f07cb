package dev.routetuner.onnx.rewrite;

import dev.routetuner.onnx.ir.Graph;
import dev.routetuner.onnx.ir.GraphEditor;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Protos;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.function.Predicate;

/**
 * Where a model gathers from a LogSoftmax, as for each token's likelihood, gathers from the logits
 * and subtracts their log-sum-exp. That writes no second tensor of the logits' size, and takes no
 * logarithm of a probability, which fp16 may have rounded to zero.
 */
public final class GatherFirst implements Pass {
  /** From which LogSoftmax has one axis, and ReduceSum takes its axes as an input. */
  private static final int OPSET = 13;

  private final Predicate<Node> wanted;

  /** Rewrites each LogSoftmax that {@code wanted} accepts. */
  public GatherFirst(Predicate<Node> wanted) {
    this.wanted = wanted;
  }

  @Override
  public boolean apply(Graph graph) {
    List<Node> found = graph.nodes().stream().filter(GatherFirst::suits).filter(wanted).toList();
    found.forEach(GatherFirst::rewrite);
    return !found.isEmpty();
  }

  /** Whether a node is a LogSoftmax over the last axis, from which the model only gathers. */
  static boolean suits(Node node) {
    Value logits = node.input(0);
    return node.is("LogSoftmax")
        && node.body().graph().opset() >= OPSET
        && logits.isFloat()
        && logits.rank() > 0
        && logits.isLastAxis(node.integer("axis", -1))
        && node.output(0).users().size() == 1
        && node.onlyReader("GatherElements")
            .filter(
                gather ->
                    logits.isLastAxis(gather.integer("axis", 0)) && gather.body() == node.body())
            .isPresent();
  }

  private static void rewrite(Node softmax) {
    Node gather = softmax.onlyReader("GatherElements").orElseThrow();
    Value logits = softmax.input(0);
    Value result = gather.output(0);
    GraphEditor editor = GraphEditor.before(softmax);
    Value last = editor.constant("axes", Protos.longs(List.of(-1L)));
    Value top = editor.reduce(editor.newLike(logits), "ReduceMax", logits, List.of(-1L));
    Value shares =
        editor.addLike(logits, "Exp", List.of(editor.addLike(logits, "Sub", List.of(logits, top))));
    Value total =
        editor.addLike(
            logits, "Log", List.of(editor.addLike(logits, "ReduceSum", List.of(shares, last))));

    // The indices may cover fewer rows than the logits have, so the rows' figures are gathered too.
    Value indices = gather.input(1);
    Value first = editor.moveBefore(gather).addLike(indices, "Sub", List.of(indices, indices));
    List<Value> picked =
        List.of(
            pick(logits, indices, editor), pick(top, first, editor), pick(total, first, editor));
    Value below = editor.addLike(logits, "Sub", picked.subList(0, 2));
    gather.setOutput(0, editor.newValue("replaced"));
    editor.compute(result, "Sub", List.of(below, picked.get(2)));
    gather.remove();
    softmax.remove();
  }

  private static Value pick(Value from, Value indices, GraphEditor editor) {
    return editor.addLike(
        from, "GatherElements", List.of(from, indices), Protos.integer("axis", -1));
  }
}
