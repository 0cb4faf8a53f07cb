package dev.routetuner.client.triton;

import dev.routetuner.core.request.Profile;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.Collections;
import java.util.List;

/**
 * A dimension of an input, with its bounds in each profile. Equal axes of two inputs are taken for
 * one, as the length of a text's tokens and of its mask is.
 */
record Axis(String symbol, List<Long> min, List<Long> max) {
  static Axis of(Deployment tuned, Port input, int index) {
    List<Profile.ShapeRange> ranges = tuned.ranges(input);
    return new Axis(
        input.symbols().get(index),
        ranges.stream().map(range -> range.min().get(index)).toList(),
        ranges.stream().map(range -> range.max().get(index)).toList());
  }

  long least() {
    return Collections.min(min);
  }

  long greatest() {
    return Collections.max(max);
  }
}
