package dev.routetuner.onnx.sequence;

import dev.routetuner.onnx.io.WeightReader;
import dev.routetuner.onnx.ir.Node;
import dev.routetuner.onnx.ir.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Short filters on one signal, and the normalisation of their results, as one product. Each
 * filter's variance follows from the covariance of the signal's windows, which are far smaller than
 * the results. So each sample gets its own weights, and the results are written only once.
 *
 * <p>Windows and filters are both turned into a cosine basis first. That changes no result, but 16
 * bits then round each band by its own size, and a quiet one survives beside a loud one.
 */
record FilterBank(Conv1d conv, ChannelNorm norm) implements Products {
  /** Shorter windows are padded to this, which suits the tensor cores. */
  private static final int MOST_TAPS = 16;

  static Optional<Products> of(Conv1d conv) {
    return conv.groups() == 1 && conv.inputsPerGroup() == 1 && conv.taps() <= MOST_TAPS
        ? ChannelNorm.after(conv).map(norm -> new FilterBank(conv, norm))
        : Optional.empty();
  }

  @Override
  public List<Node> replaced() {
    return Stream.concat(Stream.of(conv.node()), norm.nodes().stream()).toList();
  }

  @Override
  public Value write(Value input, Formula formula, WeightReader weights, Consumer<Node> fp32) {
    int taps = conv.taps();
    int channels = conv.outputs();
    double[][] filters = inBands(conv.kernel(weights));
    float[] scales = norm.scales(weights);
    float[] biases = norm.biases(weights);

    Value padded = conv.padded(input, 0, formula);
    Value bands =
        formula.sum(
            taps,
            tap ->
                formula.apply(
                    "Mul",
                    conv.readBy(tap, padded, formula),
                    formula.constant(band -> cosine(band, tap), taps)));
    // This takes the convolution's bias out too.
    Value centred = formula.apply("Sub", bands, formula.mean(bands, 1L));
    Value epsilon = formula.constant(i -> norm.epsilon());
    Value deviations =
        formula.apply("Sqrt", formula.apply("Add", variances(centred, filters, formula), epsilon));
    Value scaled =
        formula.constant(
            i -> filters[i / channels][i % channels] * scales[i % channels], taps, channels);
    Value own = formula.apply("Div", scaled, deviations);
    formula.written().forEach(fp32);

    Value product =
        formula.apply(
            "MatMul",
            formula.pad(centred, 2, 0, MOST_TAPS - taps),
            formula.pad(own, 1, 0, MOST_TAPS - taps));
    return formula.apply("Add", product, formula.constant(i -> biases[i], channels));
  }

  /** As [batch, 1, channel]. It takes no MatMul, which a GPU may round to TF32. */
  private Value variances(Value centred, double[][] filters, Formula formula) {
    int taps = conv.taps();
    int channels = conv.outputs();
    long pairs = (long) taps * taps;
    Value outer =
        formula.apply(
            "Mul",
            formula.reshape(centred, 0L, 0L, (long) taps, 1L),
            formula.reshape(centred, 0L, 0L, 1L, (long) taps));
    Value covariance = formula.reshape(formula.mean(outer, 1L), 0L, pairs, 1L);
    // The factor makes a sum of the mean.
    Value shares =
        formula.constant(
            i ->
                filters[i / channels / taps][i % channels]
                    * filters[i / channels % taps][i % channels]
                    * (double) pairs,
            pairs,
            channels);
    // Rounding can take a variance of nothing below 0.
    return formula.apply("Abs", formula.mean(formula.apply("Mul", covariance, shares), 1L));
  }

  /** The filters, by band and then by channel. */
  private double[][] inBands(Conv1d.Kernel kernel) {
    return IntStream.range(0, conv.taps())
        .mapToObj(
            band ->
                IntStream.range(0, conv.outputs())
                    .mapToDouble(
                        channel ->
                            IntStream.range(0, conv.taps())
                                .mapToDouble(tap -> kernel.at(channel, 0, tap) * cosine(band, tap))
                                .sum())
                    .toArray())
        .toArray(double[][]::new);
  }

  /** The orthonormal DCT-II. */
  private double cosine(int band, int tap) {
    return Math.sqrt((band == 0 ? 1.0 : 2.0) / conv.taps())
        * StrictMath.cos(Math.PI * band * (tap + 0.5) / conv.taps());
  }
}
