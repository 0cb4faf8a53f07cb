package dev.routetuner.onnx.precision;

import dev.routetuner.core.data.Dims;
import java.util.List;

/**
 * Tells the channel of each element of a tensor. It is fastest in row-major order, and serves one
 * thread.
 */
final class Channels {
  /** How many consecutive elements share a channel. */
  private final long inner;

  private final int size;

  /** After so many elements, the next {@link #size} channels follow. */
  private final long groupLength;

  // The elements from start up to end have the channel first + place.
  private long start;
  private long end;
  private long groupEnd;
  private int first;
  private int place;

  private Channels(long inner, int size, long groupLength) {
    this.inner = inner;
    this.size = size;
    this.groupLength = groupLength;
  }

  /** The place along {@code axis}; 0 for the axis -1. */
  static Channels along(List<Long> dims, int axis) {
    return inGroups(dims, axis, 1);
  }

  /** The same for {@code groups} equal parts of the first axis, each with channels of its own. */
  static Channels inGroups(List<Long> dims, int axis, long groups) {
    return new Channels(
        Dims.count(dims.subList(axis + 1, dims.size())),
        axis < 0 ? 1 : Math.toIntExact(dims.get(axis)),
        Dims.count(dims) / groups);
  }

  int at(long index) {
    if (index == end && index < groupEnd) {
      start = end;
      end += inner;
      place = place + 1 == size ? 0 : place + 1;
    } else if (index < start || index >= end) {
      seek(index);
    }
    return first + place;
  }

  private void seek(long index) {
    long group = index / groupLength;
    groupEnd = (group + 1) * groupLength;
    first = (int) (group * size);
    place = (int) (index / inner % size);
    start = index - index % inner;
    end = start + inner;
  }
}
