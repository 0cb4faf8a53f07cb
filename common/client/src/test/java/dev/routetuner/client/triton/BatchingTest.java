package dev.routetuner.client.triton;

import static dev.routetuner.client.triton.Deployments.cpu;
import static dev.routetuner.client.triton.Deployments.gpu;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchingTest {
  @ParameterizedTest
  @CsvSource({"batch_size, 8", "N, 8", "unk__12, 8", "s0, 8", "sequence, 0", "num_nodes, 0"})
  void requestsAreNotJoinedAlongAnAxisThatIsNamedAsSomethingElse(String name, long size) {
    Deployments model = gpu().input("x", name + " x 4").output("y", name).profile("1x4", "8x4");

    assertThat(model.batching().maxSize()).isEqualTo(size);
    assertThat(model.load(2, 4).batching().maxSize()).isEqualTo(size);
  }

  @Test
  void anOutputOfAnotherNameMustBeSeenToFollowABatchOverOne() {
    Deployments model = gpu().input("x", "? x 4").output("y", "? x 2").profile("1x4", "8x4");

    assertThat(model.ran("1x4", "1x2").batching().obstacle()).contains("'y'");
    assertThat(model.ran("3x4", "3x2").batching()).isEqualTo(new Batching(8, null));
    assertThat(model.ran("4x4", "9x2").batching().maxSize()).isZero();
  }

  @Test
  void aSharedInputOrAReducedOutputForbidsJoining() {
    Deployments shared =
        gpu().input("x", "batch x 4").input("table", "8 x 4").output("y", "batch x 4");
    Deployments reduced = gpu().input("x", "batch x 4").output("mean", "8");

    assertThat(shared.profile("1x4", "8x4").batching().obstacle()).contains("'table' differ");
    assertThat(reduced.profile("1x4", "8x4").batching().obstacle()).contains("'mean'");
  }

  @Test
  void onlyTensorRtTakesAFixedBatch() {
    assertThat(gpu().input("x", "8 x 4").output("y", "8 x 2").batching().maxSize()).isEqualTo(8);
    assertThat(cpu().input("x", "8 x 4").output("y", "8 x 2").batching().maxSize()).isZero();
  }

  @Test
  void requestsAreJoinedExactlyIfEveryLargerBatchFitsAProfile() {
    Random random = new Random(19);
    int joined = 0;
    for (int round = 0; round < 500; round++) {
      Deployments model = gpu().encoder();
      boolean[][] served = new boolean[5][5];
      int greatest = 0;
      for (int profiles = 1 + random.nextInt(4); profiles > 0; profiles--) {
        int[] rows = random.ints(2, 1, 5).sorted().toArray();
        int[] lengths = random.ints(2, 1, 5).sorted().toArray();
        model.profile(rows[0] + "x" + lengths[0], rows[1] + "x" + lengths[1]);
        greatest = Math.max(greatest, rows[1]);
        for (int row = rows[0]; row <= rows[1]; row++) {
          Arrays.fill(served[row], lengths[0], lengths[1] + 1, true);
        }
      }
      boolean closed = true;
      for (int row = 1; row < greatest; row++) {
        for (int length = 1; length < 5; length++) {
          closed &= !served[row][length] || served[row + 1][length];
        }
      }
      joined += closed ? 1 : 0;

      assertThat(model.batching().maxSize())
          .as("%s", model.build().profiles())
          .isEqualTo(closed ? greatest : 0);
    }
    assertThat(joined).isBetween(100, 400);
  }
}
