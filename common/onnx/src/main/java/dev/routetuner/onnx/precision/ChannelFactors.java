package dev.routetuner.onnx.precision;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Value;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses what each channel of a tensor is divided by. Even channels lose the least to int8, but
 * the weights that undo the division grow uneven and lose more, so the two errors are weighed.
 */
final class ChannelFactors {
  /** The powers of the channels' sizes that are tried. The first changes nothing. */
  private static final double[] STRENGTHS = {0, 0.25, 0.5, 0.75, 1};

  /** Larger factors could take weights out of fp16's range. */
  private static final float LARGEST_FACTOR = 256;

  private ChannelFactors() {}

  /** What the samples showed of each channel of a product's input. */
  static final class Sizes {
    final float[] peaks;
    final float[] meanSquares;

    Sizes(int channels) {
      peaks = new float[channels];
      meanSquares = new float[channels];
    }
  }

  /**
   * The factors; nothing unless they divide the squared error by more than {@code leastGain}.
   *
   * @param readers the products whose inputs are all scaled alike
   * @param joints the other tensors that are scaled along, and rounded too
   */
  static Optional<float[]> choose(
      Collection<QuantizableOp> readers,
      List<Value> joints,
      Function<Value, Sizes> sizes,
      WeightReader weights,
      double leastGain) {
    float[] peaks = new float[readers.iterator().next().channels()];
    for (Value value :
        Stream.concat(readers.stream().map(QuantizableOp::activation), joints.stream()).toList()) {
      float[] own = sizes.apply(value).peaks;
      float top = Smoothing.max(own);
      if (top == 0 || !Float.isFinite(top)) {
        return Optional.empty();
      }

      for (int i = 0; i < peaks.length; i++) {
        peaks[i] = Math.max(peaks[i], own[i]);
      }
    }
    List<float[]> candidates = DoubleStream.of(STRENGTHS).mapToObj(s -> factors(peaks, s)).toList();
    double[] errors = new double[candidates.size()];
    readers.forEach(
        reader ->
            addErrors(
                errors,
                reader,
                sizes.apply(reader.activation()),
                joints.stream().map(sizes).toList(),
                candidates,
                weights));
    return IntStream.range(1, errors.length)
        .boxed()
        .filter(at -> errors[at] * leastGain < errors[0])
        .min(Comparator.comparingDouble(at -> errors[at]))
        .map(candidates::get);
  }

  static float[] none(int channels) {
    float[] factors = new float[channels];
    Arrays.fill(factors, 1);
    return factors;
  }

  /** Raises the factors of some tensors until each has the range of the narrowest. */
  static void level(IdentityHashMap<float[], Sizes> tensors) {
    double least =
        tensors.entrySet().stream()
            .mapToDouble(tensor -> peak(tensor.getValue(), tensor.getKey()))
            .min()
            .orElse(0);
    tensors.forEach(
        (factors, sizes) -> {
          double excess = peak(sizes, factors) / least;
          for (int i = 0; Double.isFinite(excess) && i < factors.length; i++) {
            factors[i] *= (float) Math.min(excess, LARGEST_FACTOR);
          }
        });
  }

  /** No channel is enlarged: one that was quiet in the samples may not be on other inputs. */
  private static float[] factors(float[] peaks, double strength) {
    float[] sorted = peaks.clone();
    Arrays.sort(sorted);
    float usual = Math.max(sorted[sorted.length / 2], sorted[sorted.length - 1] / LARGEST_FACTOR);
    float[] factors = new float[peaks.length];
    for (int i = 0; i < factors.length; i++) {
      factors[i] = (float) Math.pow(Math.max(1, peaks[i] / usual), strength);
    }
    return factors;
  }

  private static double peak(Sizes sizes, float[] factors) {
    return IntStream.range(0, factors.length)
        .mapToDouble(i -> sizes.peaks[i] / factors[i])
        .max()
        .orElse(0);
  }

  /**
   * Adds each candidate's squared error in the product's result, as a share of that result. The
   * coarsest joint's error is taken to reach the product too.
   */
  private static void addErrors(
      double[] errors,
      QuantizableOp reader,
      Sizes sizes,
      List<Sizes> joints,
      List<float[]> candidates,
      WeightReader weights) {
    Channels input = reader.inputChannelOf();
    Channels output = reader.channelOf(reader.outAxis());
    float[][] factors = candidates.toArray(float[][]::new);
    int channels = reader.channels();
    double[] squaresMet = new double[channels];
    float[][] largest = new float[factors.length][reader.outChannels()];
    weights.forEach(
        reader.weights(),
        (index, value) -> {
          int in = input.at(index);
          int out = output.at(index);
          squaresMet[in] += value * value;
          for (int k = 0; k < factors.length; k++) {
            float size = Math.abs(value) * factors[k][in];
            if (size > largest[k][out]) {
              largest[k][out] = size;
            }
          }
        });

    int groups = (int) reader.node().integer("group", 1);
    double taps =
        (double) WeightReader.count(reader.weights()) * groups / channels / largest[0].length;
    double signal = 0;
    for (int in = 0; in < channels; in++) {
      signal += squaresMet[in] * sizes.meanSquares[in];
    }
    // Each error is a step's square times what the rounded number is multiplied by. All the steps
    // are the same share of their largest number, which therefore stands for them.
    for (int k = 0; signal > 0 && k < factors.length; k++) {
      float[] candidate = factors[k];
      double peak =
          Math.hypot(
              peak(sizes, candidate),
              joints.stream().mapToDouble(joint -> peak(joint, candidate)).max().orElse(0));
      double weightSquares = 0;
      double[] inputSquares = new double[groups];
      for (int in = 0; in < channels; in++) {
        double factor = factors[k][in];

        weightSquares += squaresMet[in] * factor * factor;
        inputSquares[in / (channels / groups)] += taps * sizes.meanSquares[in] / factor / factor;
      }
      double error = peak * peak * weightSquares;
      for (int out = 0; out < largest[k].length; out++) {
        error += Math.pow(largest[k][out], 2) * inputSquares[out / (largest[k].length / groups)];
      }
      errors[k] += error / signal;
    }
  }
}
