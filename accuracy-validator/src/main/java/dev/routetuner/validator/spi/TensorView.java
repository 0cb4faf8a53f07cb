package dev.routetuner.validator.spi;

import java.util.List;

/**
 * A read-only tensor whose elements are indexed in row-major order. Any thread may read it until
 * the validator returns. Reading throws if the thread has been interrupted.
 */
public interface TensorView {
  /** The element types. More may be added. */
  enum Type {
    FP32,
    FP16,
    BF16,
    FP64,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    BOOL
  }

  String name();

  Type type();

  /** The dimensions; none for a scalar. */
  List<Long> shape();

  /** The number of elements. */
  long size();

  /** An element of any type. Integers beyond 2^53 are rounded. */
  double getDouble(long index);

  /** An element of an integer type, exactly: 0 or 1 for a bool, and the bits of a uint64. */
  long getLong(long index);

  /** Copies {@code count} elements to the start of {@code into}, faster than one by one. */
  default void getDoubles(long from, double[] into, int count) {
    for (int i = 0; i < count; i++) {
      into[i] = getDouble(from + i);
    }
  }
}
