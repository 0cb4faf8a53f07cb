package dev.routetuner.onnx.io;

import static ai.onnx.proto.OnnxMl.TensorProto.DataType.FLOAT_VALUE;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.UnsafeByteOperations;
import dev.routetuner.core.data.Dims;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** Makes fp32 tensors that later passes can read. They lie in mapped files, and not in the heap. */
public final class ScratchWeights {
  private static final int BUFFER_BYTES = 1 << 18;

  private final Path folder;

  /** Takes a tensor's elements in row-major order. */
  public interface Sink {
    void put(float value);
  }

  /** The files in {@code folder} are unlinked at once. */
  public ScratchWeights(Path folder) {
    this.folder = folder;
  }

  /** Whether one mapping has room for so many elements. */
  public static boolean holds(long count) {
    return count <= Integer.MAX_VALUE / Float.BYTES;
  }

  /** A nameless tensor of what {@code elements} gives. */
  public TensorProto make(List<Long> dims, Consumer<Sink> elements) {
    TensorProto.Builder tensor = TensorProto.newBuilder().setDataType(FLOAT_VALUE).addAllDims(dims);
    long bytes = Dims.count(dims) * Float.BYTES;
    ByteBuffer buffer =
        ByteBuffer.allocate((int) Math.min(bytes, BUFFER_BYTES)).order(ByteOrder.LITTLE_ENDIAN);
    if (bytes <= BUFFER_BYTES) {
      elements.accept(buffer::putFloat);
      return tensor.setRawData(UnsafeByteOperations.unsafeWrap(buffer.array())).build();
    }
    try (FileChannel file =
        FileChannel.open(
            Files.createTempFile(folder, "weights", ".partial"), READ, WRITE, DELETE_ON_CLOSE)) {
      // Written, not mapped for writing, so that a full disk is an IOException.
      elements.accept(
          value -> {
            if (!buffer.putFloat(value).hasRemaining()) {
              drain(buffer, file);
            }
          });
      drain(buffer, file);
      ByteBuffer mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, bytes);
      return tensor.setRawData(UnsafeByteOperations.unsafeWrap(mapped)).build();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void drain(ByteBuffer buffer, FileChannel file) {
    try {
      buffer.flip();
      while (buffer.hasRemaining()) {
        file.write(buffer);
      }
      buffer.clear();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
