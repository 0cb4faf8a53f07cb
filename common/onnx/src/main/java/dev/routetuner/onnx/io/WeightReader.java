package dev.routetuner.onnx.io;

import ai.onnx.proto.OnnxMl.TensorProto;
import dev.routetuner.core.data.Dims;
import dev.routetuner.core.error.BadRequestException;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Streams the elements of a model's tensors, wherever they are stored. */
public final class WeightReader implements Closeable {
  private static final int CHUNK_BYTES = 1 << 18;
  private static final int RUN_LENGTH = 1 << 12;
  private static final long MOST_IN_HEAP = 1 << 24;

  private final Path model;
  private final boolean external;
  private final Map<String, FileChannel> files = new HashMap<>();
  private final ByteBuffer chunk = ByteBuffer.allocate(CHUNK_BYTES);

  /** Receives elements in row-major order. */
  public interface Visitor {
    void visit(long index, float value);
  }

  /** Receives consecutive elements at the start of an array, which it may overwrite. */
  public interface RunVisitor {
    void visit(long first, float[] values, int length);
  }

  public WeightReader(Path model) {
    this.model = model;
    // Reading the signature also refuses locations outside the model's folder.
    external = !ModelSignature.read(model).weights().isEmpty();
  }

  boolean hasExternalWeights() {
    return external;
  }

  public static long count(TensorProto tensor) {
    return Dims.count(tensor.getDimsList());
  }

  static boolean isExternal(TensorProto tensor) {
    return tensor.getDataLocation() == TensorProto.DataLocation.EXTERNAL;
  }

  static Map<String, String> place(TensorProto tensor) {
    Map<String, String> place = new HashMap<>();
    tensor.getExternalDataList().forEach(entry -> place.put(entry.getKey(), entry.getValue()));
    return place;
  }

  /** Whether a rewrite may take a layer's weights with {@link #all}. */
  public static boolean fitsHeap(TensorProto tensor) {
    return count(tensor) <= MOST_IN_HEAP;
  }

  /** Visits an fp32 tensor. The visitor must not read another. */
  public void forEach(TensorProto tensor, Visitor visitor) {
    forEachRun(
        tensor,
        (first, values, length) -> {
          for (int i = 0; i < length; i++) {
            visitor.visit(first + i, values[i]);
          }
        });
  }

  /** As {@link #forEach}, and several times as fast, since it makes no call for each element. */
  public void forEachRun(TensorProto tensor, RunVisitor visitor) {
    long count = count(tensor);
    if (isExternal(tensor)) {
      long[] done = {0};
      forEachChunk(tensor, bytes -> done[0] = visit(floats(bytes), done[0], count, visitor));
      requireCount(tensor, done[0]);
    } else if (tensor.hasRawData()) {
      FloatBuffer raw = floats(tensor.getRawData().asReadOnlyByteBuffer());
      requireCount(tensor, visit(raw, 0, count, visitor));
    } else {
      requireCount(tensor, tensor.getFloatDataCount());
      FloatBuffer listed = FloatBuffer.allocate(tensor.getFloatDataCount());
      tensor.getFloatDataList().forEach(listed::put);
      visit(listed.flip(), 0, count, visitor);
    }
  }

  /** The elements of a vector, or of a tensor that {@link #fitsHeap}. */
  public float[] all(TensorProto tensor) {
    float[] all = new float[Math.toIntExact(count(tensor))];
    forEachRun(
        tensor, (first, values, length) -> System.arraycopy(values, 0, all, (int) first, length));
    return all;
  }

  /** Passes on the bytes of an external tensor of any type, in heap buffers. */
  void forEachChunk(TensorProto tensor, Consumer<ByteBuffer> sink) {
    Map<String, String> place = place(tensor);
    try {
      FileChannel file = open(place.getOrDefault("location", ""));
      long at = Long.parseLong(place.getOrDefault("offset", "0"));
      long stated = Long.parseLong(place.getOrDefault("length", "0"));
      long rest = file.size() - at;
      long end =
          at
              + (stated > 0
                  ? stated
                  : OnnxTypes.of(tensor.getDataType())
                      .map(type -> count(tensor) * type.bytes())
                      .orElse(rest));
      for (; at < end; at += chunk.limit()) {
        chunk.clear().limit((int) Math.min(CHUNK_BYTES, end - at));
        while (chunk.hasRemaining()) {
          if (file.read(chunk, at + chunk.position()) < 0) {
            throw damaged(tensor);
          }
        }
        sink.accept(chunk.flip());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() throws IOException {
    for (FileChannel file : files.values()) {
      file.close();
    }
  }

  private FileChannel open(String location) throws IOException {
    FileChannel file = files.get(location);
    if (file == null) {
      file = FileChannel.open(model.resolveSibling(location));
      files.put(location, file);
    }
    return file;
  }

  private static FloatBuffer floats(ByteBuffer bytes) {
    return bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
  }

  private static long visit(FloatBuffer values, long first, long count, RunVisitor visitor) {
    float[] run = new float[Math.min(values.remaining(), RUN_LENGTH)];
    long index = first;
    while (values.hasRemaining() && index < count) {
      int length = (int) Math.min(Math.min(values.remaining(), run.length), count - index);
      values.get(run, 0, length);
      visitor.visit(index, run, length);
      index += length;
    }
    return index;
  }

  private static void requireCount(TensorProto tensor, long found) {
    if (found != count(tensor)) {
      throw damaged(tensor);
    }
  }

  private static BadRequestException damaged(TensorProto tensor) {
    return new BadRequestException(
        "The model is damaged: the weights '%s' do not match their shape. Export it again."
            .formatted(tensor.getName()));
  }
}
