package dev.routetuner.client.traffic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.routetuner.client.traffic.ShapeGroups.Group;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShapeGroupsTest {
  private static final int REQUESTS = 20_000;

  private final SortedMap<long[], Double> log = new TreeMap<>(Arrays::compare);

  /** Requests near three shapes that the seed picks. */
  private void draw(long seed) {
    Random random = new Random(seed);
    double[][] centres = new double[3][];
    Arrays.setAll(centres, i -> new double[] {1 + random.nextInt(32), 16 + random.nextInt(400)});
    for (int i = 0; i < REQUESTS; i++) {
      double[] centre = centres[i % 10 < 6 ? 0 : i % 10 < 9 ? 1 : 2];
      log.merge(
          Arrays.stream(centre)
              .mapToLong(
                  size -> Math.max(1, Math.round(size * Math.exp(random.nextGaussian() / 3))))
              .toArray(),
          1.0,
          Double::sum);
    }
  }

  private static boolean holds(Group group, long[] sizes) {
    return IntStream.range(0, sizes.length)
        .allMatch(i -> group.least()[i] <= sizes[i] && sizes[i] <= group.greatest()[i]);
  }

  /** A launch, products with weights, and attention. */
  private static double time(long[] sizes) {
    return 300 + sizes[0] * sizes[1] * (1 + sizes[1] / 2000.0);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void aFewRealRequestsGiveTheLogsMeanTime(long seed) {
    draw(seed);

    List<Group> groups = ShapeGroups.of(log);

    assertThat(groups).hasSize(8).allMatch(group -> log.containsKey(group.typical()));
    assertThat(groups.stream().mapToDouble(Group::share).sum()).isCloseTo(1, within(1e-9));
    assertThat(log.keySet())
        .allMatch(sizes -> groups.stream().filter(group -> holds(group, sizes)).count() == 1);
    assertThat(groups.stream().mapToDouble(group -> group.share() * time(group.typical())).sum())
        .isCloseTo(
            log.entrySet().stream()
                .mapToDouble(each -> each.getValue() / REQUESTS * time(each.getKey()))
                .sum(),
            withinPercentage(3));
  }

  @Test
  void aFrequentShapeStaysAsItIs() {
    draw(1);
    log.put(new long[] {64, 2048}, REQUESTS / 4.0);

    assertThat(ShapeGroups.of(log))
        .filteredOn(Group::exact)
        .singleElement()
        .satisfies(
            group -> {
              assertThat(group.typical()).containsExactly(64, 2048);
              assertThat(group.share()).isCloseTo(0.2, within(1e-9));
            });
  }

  @Test
  void upToSixteenShapesAreAllKeptEvenWithoutWeight() {
    IntStream.range(0, 16).forEach(i -> log.put(new long[] {i + 1}, (double) i));

    assertThat(ShapeGroups.of(log))
        .hasSize(16)
        .allMatch(group -> group.exact() && group.share() > 0);
  }
}
