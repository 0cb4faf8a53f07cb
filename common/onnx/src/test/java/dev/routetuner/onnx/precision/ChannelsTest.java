package dev.routetuner.onnx.precision;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChannelsTest {
  /** The tensor is 4x3x2, and each digit is the channel of one element. */
  @ParameterizedTest
  @CsvSource({
    "-1, 1, 000000 000000 000000 000000",
    "0, 1, 000000 111111 222222 333333",
    "1, 1, 001122 001122 001122 001122",
    "2, 1, 010101 010101 010101 010101",
    "1, 2, 001122 001122 334455 334455"
  })
  void anElementHasItsChannelInAnyOrder(int axis, int groups, String digits) {
    String expected = digits.replace(" ", "");
    List<Integer> inOrder = IntStream.range(0, expected.length()).boxed().toList();
    List<Integer> shuffled = new ArrayList<>(inOrder);
    Collections.shuffle(shuffled, new Random(1));
    Channels channels = Channels.inGroups(List.of(4L, 3L, 2L), axis, groups);

    for (List<Integer> order : List.of(inOrder, inOrder, shuffled)) {
      for (int index : order) {
        assertThat(channels.at(index)).as("at %d", index).isEqualTo(expected.charAt(index) - '0');
      }
    }
  }
}
