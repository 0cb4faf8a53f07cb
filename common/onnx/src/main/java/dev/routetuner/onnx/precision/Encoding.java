package dev.routetuner.onnx.precision;

import org.jspecify.annotations.Nullable;

/** How a tensor maps to 8 bits. */
final class Encoding {
  final float scale;
  final int zero;

  /** What each channel is multiplied by beforehand; null if the tensor is not smoothed. */
  final float @Nullable [] shrink;

  Encoding(float scale, int zero, float @Nullable [] shrink) {
    this.scale = scale;
    this.zero = zero;
    this.shrink = shrink;
  }

  /** Undoes in a product's weights what smoothing does to its activation. */
  Constants.Change compensation(QuantizableOp product) {
    float[] factors = shrink;
    Channels channel = product.channelOf(product.inAxis());
    return factors == null
        ? Constants.Change.NONE
        : (index, value) -> value / factors[channel.at(index)];
  }
}
