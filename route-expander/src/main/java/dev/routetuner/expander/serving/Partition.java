package dev.routetuner.expander.serving;

import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.core.request.TimedShape;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Divides one profile among the shapes of a mix. Each cut goes across one dimension of what is
 * left, so the parts fill the whole and never overlap. Each part has one of the shapes as its opt.
 */
final class Partition {
  /**
   * How much slower a shape runs for each factor of e by which it is above or below its profile's
   * opt. These rough figures only choose what to build, and the timings decide.
   */
  private static final double ABOVE_OPT = 0.4;

  private static final double BELOW_OPT = 0.1;

  /** A part that is not cut has one {@code opt}, and one that is has two {@code sides}. */
  private record Part(double loss, int opt, int dimension, long cut, List<Part> sides) {}

  private record Question(List<Integer> shapes, int parts) {}

  private final ServingPlan plan;
  private final Profile whole;
  private final double[] shares;
  private final long[][] sizes;
  private final Map<Question, Part> answers = new HashMap<>();

  /** {@code ms} has the time at each shape of the mix. */
  Partition(ServingPlan plan, Profile whole, double[] ms) {
    this.plan = plan;
    this.whole = whole;
    List<TimedShape> mix = plan.mix();
    double mean = IntStream.range(0, ms.length).mapToDouble(i -> mix.get(i).weight() * ms[i]).sum();
    shares =
        IntStream.range(0, ms.length)
            .mapToDouble(i -> mix.get(i).weight() * ms[i] / mean)
            .toArray();
    sizes =
        mix.stream()
            .map(TimedShape::shapes)
            .map(
                shapes ->
                    plan.dimensions().stream()
                        .mapToLong(group -> group.get(0).in(shapes))
                        .toArray())
            .toArray(long[][]::new);
  }

  /**
   * The best of at most {@code most} profiles, if each must save {@code price} of the mix's time.
   */
  List<Profile> best(int most, double price) {
    List<Integer> all = IntStream.range(0, sizes.length).boxed().toList();
    int parts =
        IntStream.rangeClosed(1, Math.min(most, all.size()))
            .boxed()
            .min(Comparator.comparingDouble(count -> divide(all, count).loss() + count * price))
            .orElseThrow();
    return profiles(divide(all, parts), whole).toList();
  }

  /** {@code profile} with another opt. */
  static Profile withOpt(Profile profile, Map<String, List<Long>> shapes) {
    return new Profile(
        profile.ranges().stream()
            .map(
                range ->
                    new Profile.ShapeRange(
                        range.input(),
                        range.min(),
                        shapes.getOrDefault(range.input(), range.opt()),
                        range.max()))
            .toList());
  }

  private Part divide(List<Integer> shapes, int parts) {
    Question question = new Question(shapes, parts);
    Part best = answers.get(question);
    if (best != null) {
      return best;
    }
    best =
        shapes.stream()
            .map(
                opt ->
                    new Part(
                        shapes.stream().mapToDouble(shape -> loss(shape, opt)).sum(),
                        opt,
                        0,
                        0,
                        List.of()))
            .min(Comparator.comparingDouble(Part::loss))
            .orElseThrow();
    for (int dimension = 0; parts > 1 && dimension < plan.dimensions().size(); dimension++) {
      for (Part cut : cuts(shapes, parts, dimension)) {
        best = cut.loss() < best.loss() ? cut : best;
      }
    }
    answers.put(question, best);
    return best;
  }

  private List<Part> cuts(List<Integer> shapes, int parts, int dimension) {
    List<Part> cuts = new ArrayList<>();
    for (long first :
        shapes.stream()
            .map(shape -> sizes[shape][dimension])
            .distinct()
            .sorted()
            .skip(1)
            .toList()) {
      List<Integer> low = shapes.stream().filter(shape -> sizes[shape][dimension] < first).toList();
      List<Integer> high =
          shapes.stream().filter(shape -> sizes[shape][dimension] >= first).toList();
      long cut = between(low, high, dimension);
      double strays = strays(low, high, dimension, cut);
      for (int lowParts = 1; lowParts < parts && lowParts <= low.size(); lowParts++) {
        List<Part> sides = List.of(divide(low, lowParts), divide(high, parts - lowParts));
        cuts.add(
            new Part(strays + sides.get(0).loss() + sides.get(1).loss(), 0, dimension, cut, sides));
      }
    }
    return cuts;
  }

  /**
   * The greatest size of the low side: between the sides' requests, or else between their shapes.
   */
  private long between(List<Integer> low, List<Integer> high, int dimension) {
    long from = sizesOf(low, dimension, TimedShape::greatest).max(Long::compare).orElseThrow();
    long to = sizesOf(high, dimension, TimedShape::least).min(Long::compare).orElseThrow();
    if (from >= to) {
      from = sizesOf(low, dimension, TimedShape::shapes).max(Long::compare).orElseThrow();
      to = sizesOf(high, dimension, TimedShape::shapes).min(Long::compare).orElseThrow();
    }
    return Math.max(from, Math.min(to - 1, (long) Math.sqrt((double) from * to)));
  }

  /**
   * What a cut costs the shapes whose requests lie on both of its sides, where no timing sees it.
   */
  private double strays(List<Integer> low, List<Integer> high, int dimension, long cut) {
    InputDimension along = plan.dimensions().get(dimension).get(0);
    double loss = 0;
    for (int shape : Stream.concat(low.stream(), high.stream()).toList()) {
      TimedShape timed = plan.mix().get(shape);
      double least = along.in(timed.least());
      double greatest = along.in(timed.greatest());
      double beyond = low.contains(shape) ? greatest - cut : cut + 1 - least;
      loss += BELOW_OPT * shares[shape] * Math.max(0, beyond) / (greatest - least + 1);
    }
    return loss;
  }

  private Stream<Long> sizesOf(
      List<Integer> shapes, int dimension, Function<TimedShape, Map<String, List<Long>>> end) {
    return shapes.stream()
        .map(plan.mix()::get)
        .map(end)
        .map(plan.dimensions().get(dimension).get(0)::in);
  }

  private double loss(int shape, int opt) {
    double loss = 0;
    for (int dimension = 0; dimension < sizes[shape].length; dimension++) {
      double above =
          Math.log(
              (double) Math.max(1, sizes[shape][dimension]) / Math.max(1, sizes[opt][dimension]));
      loss += above > 0 ? ABOVE_OPT * above : -BELOW_OPT * above;
    }
    return shares[shape] * loss;
  }

  private Stream<Profile> profiles(Part part, Profile box) {
    if (part.sides().isEmpty()) {
      return Stream.of(withOpt(box, plan.mix().get(part.opt()).shapes()));
    }
    List<InputDimension> group = plan.dimensions().get(part.dimension());
    List<Profile.ShapeRange> low = new ArrayList<>();
    List<Profile.ShapeRange> high = new ArrayList<>();
    for (Profile.ShapeRange range : box.ranges()) {
      String input = range.input();
      low.add(
          new Profile.ShapeRange(
              input, range.min(), range.opt(), set(input, range.max(), group, part.cut())));
      high.add(
          new Profile.ShapeRange(
              input, set(input, range.min(), group, part.cut() + 1), range.opt(), range.max()));
    }
    return Stream.concat(
        profiles(part.sides().get(0), new Profile(low)),
        profiles(part.sides().get(1), new Profile(high)));
  }

  private static List<Long> set(
      String input, List<Long> shape, List<InputDimension> group, long size) {
    return IntStream.range(0, shape.size())
        .mapToObj(
            index -> group.contains(new InputDimension(input, index)) ? size : shape.get(index))
        .toList();
  }
}
