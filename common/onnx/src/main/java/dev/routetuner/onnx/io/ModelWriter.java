package dev.routetuner.onnx.io;

import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.SparseTensorProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.routetuner.files.Digests;
import dev.routetuner.onnx.ir.Protos;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.UnaryOperator;

/**
 * Writes a model whose large tensors never pass through the heap. They are gathered in one file,
 * which stays beside the model or, if the original had no such file, is folded back into it.
 */
public final class ModelWriter implements Closeable {
  private static final String MODEL = "model.onnx";

  /** No model can name this location. */
  private static final String GATHERED = "/gathered";

  /** Shape inference reads small tensors, and only from the model's own file. */
  private static final int LARGEST_INSIDE = 1024;

  private static final long LARGEST_MODEL = Integer.MAX_VALUE - (1L << 24);
  private static final int BUFFER_BYTES = 1 << 18;

  private final WeightReader reader;
  private final Path folder;
  private final Path gathered;
  private final OutputStream out;
  private final ByteBuffer buffer =
      ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private long written;

  /** Puts a run of a new tensor's elements, as a {@link WeightReader.RunVisitor} gets them. */
  public interface Encoder {
    void put(ByteBuffer out, long first, float[] values, int length);
  }

  public ModelWriter(WeightReader reader, Path folder) throws IOException {
    this.reader = reader;
    this.folder = folder;
    gathered = Files.createDirectories(folder).resolve("weights.partial");
    out = Files.newOutputStream(gathered);
  }

  /** A nameless tensor of {@code type} with one element for each of the fp32 {@code source}. */
  public TensorProto convert(TensorProto source, int type, Encoder encoder) {
    TensorProto.Builder tensor =
        TensorProto.newBuilder().setDataType(type).addAllDims(source.getDimsList());
    long start = begin();
    reader.forEachRun(
        source,
        (first, values, length) -> {
          if (buffer.remaining() < length * Float.BYTES) {
            flush();
          }
          encoder.put(buffer, first, values, length);
        });
    return end(tensor, start);
  }

  /** Writes {@code model} with the weights that it names, and returns its file. */
  public Path finish(ModelProto model) throws IOException {
    GraphProto complete = mapTensors(model.getGraph(), this::gather);
    out.close();
    ModelProto.Builder result =
        model.toBuilder().clearTrainingInfo().setIrVersion(Math.max(model.getIrVersion(), 4));
    long size = result.setGraph(complete).build().getSerializedSize() + written;
    if (written > 0 && (reader.hasExternalWeights() || size > LARGEST_MODEL)) {
      // Named for its content, so that saved models can share a folder.
      String name = "weights-" + Digests.of(gathered).digest().substring(0, 16) + ".bin";
      Files.move(gathered, folder.resolve(name), StandardCopyOption.REPLACE_EXISTING);
      result.setGraph(mapTensors(complete, tensor -> relocate(tensor, name)));
    } else {
      try (FileChannel file = FileChannel.open(gathered)) {
        ByteBuffer data = file.map(FileChannel.MapMode.READ_ONLY, 0, written);
        result.setGraph(mapTensors(complete, tensor -> takeIn(tensor, data)));
      }
    }
    Path file = folder.resolve(MODEL);
    try (OutputStream stream =
        new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES)) {
      result.build().writeTo(stream);
    }
    return file;
  }

  @Override
  public void close() throws IOException {
    out.close();
    Files.deleteIfExists(gathered);
  }

  private long begin() {
    buffer.clear();
    return written;
  }

  private TensorProto end(TensorProto.Builder tensor, long start) {
    if (written == start && buffer.position() <= LARGEST_INSIDE) {
      return tensor.setRawData(ByteString.copyFrom(buffer.flip())).build();
    }
    flush();
    long length = written - start;
    // Aligned tensors can be used straight from a mapping.
    buffer.put(new byte[(int) (-written & 63)]);
    flush();
    return placed(tensor, GATHERED, start, length);
  }

  private void flush() {
    try {
      out.write(buffer.array(), buffer.arrayOffset(), buffer.position());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    written += buffer.position();
    buffer.clear();
  }

  /** Copies a tensor that still lies in one of the original's weights files. */
  private TensorProto gather(TensorProto tensor) {
    if (!WeightReader.isExternal(tensor)
        || GATHERED.equals(WeightReader.place(tensor).get("location"))) {
      return tensor;
    }
    long start = begin();
    reader.forEachChunk(
        tensor,
        bytes -> {
          while (bytes.hasRemaining()) {
            if (!buffer.hasRemaining()) {
              flush();
            }
            int step = Math.min(bytes.remaining(), buffer.remaining());
            buffer.put(bytes.slice(bytes.position(), step));
            bytes.position(bytes.position() + step);
          }
        });
    return end(tensor.toBuilder().clearDataLocation().clearExternalData(), start);
  }

  private static TensorProto relocate(TensorProto tensor, String location) {
    return WeightReader.isExternal(tensor)
        ? placed(tensor.toBuilder(), location, number(tensor, "offset"), number(tensor, "length"))
        : tensor;
  }

  private static TensorProto takeIn(TensorProto tensor, ByteBuffer data) {
    if (!WeightReader.isExternal(tensor)) {
      return tensor;
    }
    ByteBuffer bytes = data.slice((int) number(tensor, "offset"), (int) number(tensor, "length"));
    return tensor.toBuilder()
        .clearDataLocation()
        .clearExternalData()
        .setRawData(UnsafeByteOperations.unsafeWrap(bytes))
        .build();
  }

  private static long number(TensorProto tensor, String key) {
    return Long.parseLong(requireNonNull(WeightReader.place(tensor).get(key)));
  }

  private static TensorProto placed(
      TensorProto.Builder tensor, String location, long offset, long length) {
    tensor.clearExternalData().setDataLocation(TensorProto.DataLocation.EXTERNAL);
    tensor.addExternalDataBuilder().setKey("location").setValue(location);
    tensor.addExternalDataBuilder().setKey("offset").setValue(Long.toString(offset));
    tensor.addExternalDataBuilder().setKey("length").setValue(Long.toString(length));
    return tensor.build();
  }

  private static GraphProto mapTensors(GraphProto graph, UnaryOperator<TensorProto> change) {
    GraphProto.Builder result = graph.toBuilder().clearInitializer().clearNode();
    graph.getInitializerList().forEach(tensor -> result.addInitializer(change.apply(tensor)));
    result.getSparseInitializerBuilderList().forEach(sparse -> mapSparse(sparse, change));
    for (NodeProto node : graph.getNodeList()) {
      NodeProto.Builder copy = Protos.mapSubgraphs(node, inner -> mapTensors(inner, change));
      for (AttributeProto.Builder attribute : copy.getAttributeBuilderList()) {
        if (attribute.hasT()) {
          attribute.setT(change.apply(attribute.getT()));
        }
        for (int i = 0; i < attribute.getTensorsCount(); i++) {
          attribute.setTensors(i, change.apply(attribute.getTensors(i)));
        }
        if (attribute.hasSparseTensor()) {
          mapSparse(attribute.getSparseTensorBuilder(), change);
        }
        attribute.getSparseTensorsBuilderList().forEach(sparse -> mapSparse(sparse, change));
      }
      result.addNode(copy);
    }
    return result.build();
  }

  private static void mapSparse(
      SparseTensorProto.Builder sparse, UnaryOperator<TensorProto> change) {
    sparse
        .setValues(change.apply(sparse.getValues()))
        .setIndices(change.apply(sparse.getIndices()));
  }
}
