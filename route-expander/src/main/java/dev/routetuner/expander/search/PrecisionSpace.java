package dev.routetuner.expander.search;

import static dev.routetuner.core.space.Precision.BF16;
import static dev.routetuner.core.space.Precision.FP16;
import static dev.routetuner.core.space.Precision.FP8;
import static dev.routetuner.core.space.Precision.INT8;
import static dev.routetuner.core.space.PrecisionClass.CONV;
import static dev.routetuner.core.space.PrecisionClass.MATMUL;
import static dev.routetuner.core.space.PrecisionClass.POINTWISE;

import dev.routetuner.core.space.Change;
import dev.routetuner.core.space.Knob;
import dev.routetuner.core.space.Precision;
import dev.routetuner.core.space.PrecisionClass;
import dev.routetuner.core.space.PrecisionKnobs;
import dev.routetuner.core.space.Route;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/**
 * The forms of lower precision that a job may try.
 *
 * @param changes those of the job's axes
 */
record PrecisionSpace(List<Change> changes, PrecisionFacts facts) {
  Route allFp16() {
    return form(FP16, PrecisionClass.values());
  }

  /** The 16-bit forms that are slower than {@link #allFp16}, where that is fast. */
  List<Route> cautious() {
    return List.of(
        form(FP16, MATMUL, CONV, POINTWISE),
        form(FP16, MATMUL, CONV),
        form(BF16, PrecisionClass.values()));
  }

  /** {@link #allFp16} with each exact rewrite that applies to the model, and with all of them. */
  List<Route> rewrittenFp16() {
    return Stream.concat(
            rewrites().settings().stream()
                .map(change -> allFp16().with(change.knob(), change.value())),
            Stream.of(allFp16().with(rewrites())))
        .distinct()
        .filter(form -> !form.equals(allFp16()))
        .toList();
  }

  /**
   * The likeliest 8-bit form, with the other classes as in {@code rest}; empty if the model has no
   * products.
   */
  Route int8In(Route rest) {
    Route int8 = form(INT8, MATMUL, CONV);
    return int8.isEmpty()
        ? int8
        : rest.with(int8).with(applying(PrecisionKnobs.PLACEMENT, "fused")).with(rewrites());
  }

  /** The other 8-bit forms, of which only timing can tell whether they are faster on this model. */
  List<Route> variantsIn(Route rest) {
    Route usual = int8In(rest);
    Route placement = applying(PrecisionKnobs.PLACEMENT, "fused");
    List<Route> variants = new ArrayList<>();
    // Convolutions gain nothing from fp8.
    if (facts.nodesOf(MATMUL).cardinality() > facts.nodesOf(CONV).cardinality()) {
      variants.add(rest.with(form(FP8, MATMUL)).with(rewrites()));
    }
    variants.add(usual.with(applying(PrecisionKnobs.DEPTHWISE, "on")));
    variants.add(usual.with(applying(PrecisionKnobs.ATTENTION, "on")));
    variants.add(usual.without(placement));
    variants.add(usual.without(rewrites()));
    variants.add(rest.with(form(INT8, CONV)).with(placement).with(rewrites()));
    variants.add(rest.with(form(INT8, MATMUL)).with(rewrites()));
    return variants.stream()
        .distinct()
        .filter(form -> form.lossiest().isQuantised() && !form.equals(usual))
        .toList();
  }

  /** The nodes that a form gives its lossiest precision. */
  BitSet lossiestNodes(Route form) {
    BitSet nodes = new BitSet();
    Stream.of(PrecisionClass.values())
        .filter(group -> form.lossiest().label().equals(form.values().get(group.knob())))
        .forEach(group -> nodes.or(facts.nodesOf(group)));
    return nodes;
  }

  private Route rewrites() {
    return Stream.of(PrecisionKnobs.SIMPLIFY)
        .map(knob -> applying(knob, "on"))
        .reduce(Route.EMPTY, Route::with);
  }

  /** An option has an axis only if it bears on the model. */
  private Route applying(Knob option, String value) {
    return changes.contains(new Change(option.name(), value))
        ? Route.EMPTY.with(option.name(), value)
        : Route.EMPTY;
  }

  private Route form(Precision precision, PrecisionClass... classes) {
    return Change.apply(
        Route.EMPTY,
        Stream.of(classes)
            .map(group -> new Change(group.knob(), precision.label()))
            .filter(changes::contains)
            .toList());
  }
}
