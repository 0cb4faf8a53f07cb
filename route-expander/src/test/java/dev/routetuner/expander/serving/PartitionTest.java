package dev.routetuner.expander.serving;

import static org.assertj.core.api.Assertions.assertThat;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.ServingPlan.InputDimension;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.testing.TestJobs;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PartitionTest {
  private static final List<String> INPUTS = List.of("ids", "mask");
  private static final long BATCH = 12;
  private static final long LENGTH = 20;

  private static Map<String, List<Long>> at(long batch, long length) {
    return Map.of("ids", List.of(batch, length), "mask", List.of(batch, length));
  }

  private static TimedShape shape(long batch, long length, long shortest, long longest) {
    List<Tensor> inputs =
        INPUTS.stream()
            .map(name -> new Tensor(name, ElementType.INT64, List.of(batch, length), TestJobs.FILE))
            .toList();
    return new TimedShape(inputs, 1, batch, false, at(batch, shortest), at(batch, longest));
  }

  private static Partition partition(List<TimedShape> mix, double... ms) {
    List<List<InputDimension>> dimensions =
        Stream.of(0, 1)
            .map(index -> INPUTS.stream().map(name -> new InputDimension(name, index)).toList())
            .toList();
    Profile whole =
        new Profile(
            INPUTS.stream()
                .map(
                    name ->
                        new ShapeRange(
                            name, List.of(1L, 1L), List.of(1L, 1L), List.of(BATCH, LENGTH)))
                .toList());
    return new Partition(new ServingPlan(mix, INPUTS, dimensions, List.of()), whole, ms);
  }

  @Test
  void everyShapeFitsExactlyOneProfileAndEveryOptIsValidated() {
    Random random = new Random(1);
    for (int round = 0; round < 60; round++) {
      List<TimedShape> mix =
          Stream.generate(() -> 1 + random.nextLong(LENGTH))
              .map(
                  length ->
                      shape(
                          1 + random.nextLong(BATCH),
                          length,
                          Math.max(1, length - 3),
                          Math.min(LENGTH, length + 3)))
              .limit(1 + round % 16)
              .toList();
      int most = 1 + random.nextInt(8);
      List<Profile> profiles =
          partition(mix, random.doubles(mix.size(), 0.1, 5).toArray()).best(most, 0.001);

      assertThat(profiles).hasSizeBetween(1, most);
      for (long cell = 0; cell < BATCH * LENGTH; cell++) {
        Map<String, List<Long>> shapes = at(1 + cell % BATCH, 1 + cell / BATCH);
        assertThat(profiles.stream().filter(profile -> profile.covers(shapes)).count()).isOne();
      }
      for (Profile profile : profiles) {
        List<Long> opt = profile.ranges().get(0).opt();
        assertThat(profile.covers(at(opt.get(0), opt.get(1)))).isTrue();
        assertThat(mix).anyMatch(shape -> shape.shapes().get("mask").equals(opt));
      }
    }
  }

  @Test
  void aCutGoesBetweenTheRequestsOfTwoShapes() {
    List<Profile> profiles =
        partition(List.of(shape(1, 2, 1, 14), shape(1, 18, 15, 20)), 1, 1).best(2, 0.001);

    assertThat(profiles)
        .extracting(profile -> profile.ranges().get(0).max())
        .containsExactly(List.of(BATCH, 14L), List.of(BATCH, LENGTH));
  }

  @Test
  void aShapeThatTakesNoTimeGetsNoProfile() {
    List<Profile> profiles =
        partition(List.of(shape(1, 2, 2, 2), shape(8, 18, 18, 18)), 0.001, 1).best(4, 0.005);

    assertThat(profiles)
        .extracting(profile -> profile.ranges().get(0).opt())
        .containsExactly(List.of(8L, 18L));
  }
}
