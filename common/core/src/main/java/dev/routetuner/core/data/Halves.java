package dev.routetuner.core.data;

/**
 * The two 16-bit floating-point formats, which Java 17 lacks. Rounding is to nearest, ties to even.
 */
public final class Halves {
  private Halves() {}

  public static float fromBf16(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  public static short toBf16(double value) {
    return round(value, 7, 127);
  }

  public static float fromFp16(short bits) {
    int exponent = (bits >>> 10) & 0x1f;
    int fraction = bits & 0x3ff;
    float magnitude;
    if (exponent == 0) {
      magnitude = (float) fraction * 0x1p-24f;
    } else {
      magnitude =
          Float.intBitsToFloat(((exponent == 31 ? 255 : exponent + 112) << 23) | (fraction << 13));
    }
    return bits < 0 ? -magnitude : magnitude;
  }

  public static short toFp16(double value) {
    return round(value, 10, 15);
  }

  private static short round(double value, int fractionBits, int bias) {
    int infinity = (2 * bias + 1) << fractionBits;
    if (Double.isNaN(value)) {
      return (short) (infinity | (1 << (fractionBits - 1)));
    }
    int sign = (int) (Double.doubleToRawLongBits(value) >>> 48) & 0x8000;
    int exponent = Math.max(Math.getExponent(value), 1 - bias);
    if (exponent > bias) {
      return (short) (sign | infinity);
    }
    // Counts steps of the value's last place; a carry moves into the exponent by itself.
    int steps = (int) Math.rint(Math.abs(value) * powerOfTwo(fractionBits - exponent));
    return (short) (sign | (((exponent + bias - 1) << fractionBits) + steps));
  }

  /** {@code Math.scalb} takes longer than all the rest of a rounding. */
  private static double powerOfTwo(int exponent) {
    return Double.longBitsToDouble((long) (exponent + Double.MAX_EXPONENT) << 52);
  }
}
