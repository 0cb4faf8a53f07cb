package dev.routetuner.core.space;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Predicate;

/**
 * A value for each of some knobs. Two routes with the same values are equal in any order.
 *
 * @param values by knob name, in the order of the expression
 */
public record Route(Map<String, String> values) {
  /** The route that sets no knob. */
  public static final Route EMPTY = new Route(Map.of());

  public Route {
    values = Collections.unmodifiableMap(new LinkedHashMap<>(values));
  }

  /**
   * Reads what {@link #toString} writes. The names and values are not checked against a back end,
   * but are safe in an environment variable.
   */
  public static Route parse(String text) {
    Map<String, String> values = new LinkedHashMap<>();
    for (Term term : Term.split(text)) {
      if (term.varies()) {
        throw term.refuse("a route takes one value for each knob, without brackets.");
      }
      values.put(term.knob(), term.values().get(0));
    }
    return new Route(values);
  }

  /** The route with each varied knob at its default and each fixed knob at its value. */
  public static Route start(List<Axis> axes) {
    Map<String, String> values = new LinkedHashMap<>();
    for (Axis axis : axes) {
      values.put(axis.knob(), axis.varies() ? axis.defaultValue() : axis.values().get(0));
    }
    return new Route(values);
  }

  /** This route with one knob set, in the place that the knob already has. */
  public Route with(String knob, String value) {
    Map<String, String> changed = new LinkedHashMap<>(values);
    changed.put(knob, value);
    return new Route(changed);
  }

  /** The part of this route that differs from the defaults of {@code axes}. */
  public Route changes(List<Axis> axes) {
    Map<String, String> changed = new LinkedHashMap<>(values);
    axes.forEach(axis -> changed.remove(axis.knob(), axis.defaultValue()));
    return new Route(changed);
  }

  /** Each knob with its value, in the route's order. */
  public List<Change> settings() {
    return values.entrySet().stream()
        .map(each -> new Change(each.getKey(), each.getValue()))
        .toList();
  }

  /** The parts that can be left out one at a time: each knob, but the precision knobs together. */
  public List<Route> steps() {
    return values.keySet().stream()
        .map(
            knob ->
                only(PrecisionKnobs.isPrecision(knob) ? PrecisionKnobs::isPrecision : knob::equals))
        .distinct()
        .toList();
  }

  /** The part of this route that sets {@code knobs}. */
  public Route only(Predicate<String> knobs) {
    Map<String, String> kept = new LinkedHashMap<>(values);
    kept.keySet().removeIf(knobs.negate());
    return new Route(kept);
  }

  public Route without(String knob) {
    return only(other -> !other.equals(knob));
  }

  /** This route less the knobs that {@code other} sets. */
  public Route without(Route other) {
    return only(knob -> !other.values.containsKey(knob));
  }

  /** Whether this route gives each knob of {@code other} the same value. */
  public boolean contains(Route other) {
    return values.entrySet().containsAll(other.values.entrySet());
  }

  /** The precisions below fp32 that this route gives to any class of nodes. */
  public List<Precision> lowered() {
    Collection<String> set = only(PrecisionKnobs::isClass).values.values();
    return Precision.belowFp32().filter(low -> set.contains(low.label())).toList();
  }

  /** The precision of this route that gives up the most accuracy. */
  public Precision lossiest() {
    return lowered().stream().max(Comparator.naturalOrder()).orElse(Precision.KEEP);
  }

  /** Whether this route gives up more accuracy than {@code other}: fp16, then bf16, then 8 bits. */
  public boolean isLossierThan(Route other) {
    return lossiest().compareTo(other.lossiest()) > 0;
  }

  /** The part of this route that sets precisions. */
  public Route precision() {
    return only(PrecisionKnobs::isPrecision);
  }

  /** Whether it sets nothing but precisions, and so is their full build with no other knob. */
  public boolean isPrecisionOnly() {
    return equals(precision());
  }

  /** Whether it is the last build that {@code auto} gives its precisions, with no other knob. */
  public boolean isLastOfItsForm() {
    return isPrecisionOnly() || (compilesSlowly() && equals(form()));
  }

  /** Whether this is a quick build with 8 bits, which {@code auto} may give up on. */
  public boolean isQuickIn8Bits() {
    return isQuick() && lossiest().isQuantised();
  }

  /** Whether this is a {@link KnobCatalog#QUICK_BUILD}. */
  public boolean isQuick() {
    return contains(KnobCatalog.QUICK_BUILD);
  }

  /**
   * Whether a full build may take many times as long as that of plain fp16. The likely cause is a
   * kernel that TensorRT compiles for each product and its activation, of which {@code
   * channels_last} makes many.
   */
  public boolean compilesSlowly() {
    return "on".equals(values().get(PrecisionKnobs.CHANNELS_LAST.name()));
  }

  /** Its precisions, built quickly if it is. */
  public Route form() {
    return isQuick() && !precision().isEmpty()
        ? precision().with(KnobCatalog.QUICK_BUILD)
        : precision();
  }

  /** This route in the model's own precision, whose builds are full ones. */
  public Route unlowered() {
    Route rest = without(precision());
    return isQuick() ? rest.without(KnobCatalog.QUICK_BUILD) : rest;
  }

  /** This route with the knobs of {@code other} set too. */
  public Route with(Route other) {
    Map<String, String> both = new LinkedHashMap<>(values);
    both.putAll(other.values);
    return new Route(both);
  }

  public int size() {
    return values.size();
  }

  public boolean isEmpty() {
    return values.isEmpty();
  }

  /** The route as trtexec spells it: {@code -knob=value}, separated by spaces. */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(" ");
    values.forEach((knob, value) -> text.add(knob + "=" + value));
    return text.toString();
  }
}
