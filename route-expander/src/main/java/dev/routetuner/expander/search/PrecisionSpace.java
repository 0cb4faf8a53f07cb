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
        form(FP16, MATMUL, CONV, POINTWISE), productsInFp16(), form(BF16, PrecisionClass.values()));
  }

  Route productsInFp16() {
    return form(FP16, MATMUL, CONV);
  }

  /** {@code form} with the stem in fp32, unless it makes exceptions of its own. */
  Route sparingStem(Route form) {
    String stem = facts.stem();
    return stem == null || form.values().containsKey(PrecisionKnobs.EXCEPT)
        ? form
        : form.with(PrecisionKnobs.EXCEPT, stem);
  }

  /** {@link #allFp16} with the rewrites that apply to the model: all but one, and then all. */
  List<Route> rewrittenFp16() {
    Route all = rewrites();
    return Stream.concat(
            all.settings().stream().map(change -> all.without(change.knob())), Stream.of(all))
        .filter(some -> !some.isEmpty())
        .map(allFp16()::with)
        .toList();
  }

  /** The last of {@link #rewrittenFp16}. */
  Route fp16WithAllRewrites() {
    return allFp16().with(rewrites());
  }

  /** {@code form} with just the rewrites that {@code other} has. */
  Route rewrittenLike(Route form, Route other) {
    return form.without(rewrites()).with(other.only(rewritesOf(form).values()::containsKey));
  }

  /**
   * The likeliest 8-bit form, with the other classes as in {@code rest}; empty if the model has no
   * products. A transformer's few convolutions read its raw input, where 8 bits lose the most.
   */
  Route int8In(Route rest) {
    if (form(INT8, MATMUL, CONV).isEmpty()) {
      return Route.EMPTY;
    }
    return isMostlyProducts() ? int8In(rest, MATMUL) : allInt8In(rest);
  }

  /** The other 8-bit forms, of which only timing can tell whether they are faster on this model. */
  List<Route> variantsIn(Route rest) {
    Route usual = int8In(rest);
    Route both = allInt8In(rest);
    // Convolutions gain nothing from fp8.
    Stream<Route> classes =
        isMostlyProducts()
            ? Stream.of(rest.with(form(FP8, MATMUL)).with(rewritesOf(rest)), both)
            : Stream.of(fused(rest, CONV));
    Stream<Route> options =
        Stream.of(
            both.with(applying(PrecisionKnobs.DEPTHWISE, "on")),
            usual.with(applying(PrecisionKnobs.ATTENTION, "on")));
    return Stream.concat(classes, options)
        .distinct()
        .filter(form -> form.lossiest().isQuantised() && !form.equals(usual))
        .toList();
  }

  /** The form with both products and convolutions in int8. */
  Route allInt8In(Route rest) {
    return fused(rest, MATMUL, CONV);
  }

  /** {@code form} with the basic placement, which pays only where the fused one does not. */
  Route unfused(Route form) {
    return form.without(applying(PrecisionKnobs.PLACEMENT, "fused"));
  }

  /** {@code form} without the one rewrite that changes what the model computes. */
  static Route exact(Route form) {
    return form.without(PrecisionKnobs.FAST_GELU.name());
  }

  static Route withChannelsFirst(Route form) {
    return form.without(PrecisionKnobs.CHANNELS_LAST.name());
  }

  static boolean hasInt8Convolutions(Route form) {
    return INT8.label().equals(form.values().get(CONV.knob()));
  }

  /** The nodes that a form gives its lossiest precision. */
  BitSet lossiestNodes(Route form) {
    BitSet nodes = new BitSet();
    Stream.of(PrecisionClass.values())
        .filter(group -> form.lossiest().label().equals(form.values().get(group.knob())))
        .forEach(group -> nodes.or(facts.nodesOf(group)));
    return nodes;
  }

  private boolean isMostlyProducts() {
    return facts.nodesOf(MATMUL).cardinality() > facts.nodesOf(CONV).cardinality();
  }

  private Route fused(Route rest, PrecisionClass... classes) {
    return int8In(rest, classes).with(applying(PrecisionKnobs.PLACEMENT, "fused"));
  }

  private Route int8In(Route rest, PrecisionClass... classes) {
    Route form = rest.with(form(INT8, classes)).with(applying(PrecisionKnobs.EQUALISE, "on"));
    return form.with(rewritesOf(form));
  }

  private Route rewrites() {
    return rewritesOf(allFp16());
  }

  /** Convolutions become products only in 16 bits. */
  private Route rewritesOf(Route form) {
    Route general =
        on(
            PrecisionKnobs.SIMPLIFY,
            PrecisionKnobs.FAST_GELU,
            PrecisionKnobs.SEQUENCE_FIRST,
            PrecisionKnobs.MERGE_PROJECTIONS);
    return form.values().containsKey(CONV.knob()) && !hasInt8Convolutions(form)
        ? general.with(on(PrecisionKnobs.CHANNELS_LAST, PrecisionKnobs.UNFOLD_GROUPS))
        : general;
  }

  private Route on(Knob... options) {
    return Stream.of(options).map(knob -> applying(knob, "on")).reduce(Route.EMPTY, Route::with);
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
