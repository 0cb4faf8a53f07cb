package dev.routetuner.builder.onnxruntime;

import static java.util.Objects.requireNonNull;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.UnsafeByteOperations;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** An optimised model that ONNX Runtime saved with its large weights in a second file. */
final class SplitModel {
  private final Path folder;
  private final Path weights;
  private final ModelProto.Builder model;

  SplitModel(Path folder) throws IOException {
    this.folder = folder;
    weights = folder.resolve(Bundle.WEIGHTS);
    try (InputStream in = Files.newInputStream(folder.resolve(Bundle.MODEL))) {
      model = ModelProto.newBuilder().mergeFrom(in);
    }
    forEachGraph(model.getGraphBuilder(), SplitModel::dropStaleWeights);
  }

  /** About as many bytes as one file with everything in it would have. */
  long size() {
    return model.build().getSerializedSize() + weights.toFile().length();
  }

  /** Writes one ONNX file. The weights pass through a mapping, not the heap. */
  void writeWhole(Path engine) throws IOException {
    if (Files.exists(weights)) {
      try (FileChannel channel = FileChannel.open(weights)) {
        ByteBuffer data = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size());
        forEachGraph(
            model.getGraphBuilder(),
            graph -> graph.getInitializerBuilderList().forEach(tensor -> takeIn(tensor, data)));
      }
    }
    write(engine);
  }

  void writeBundle(Path engine) throws IOException {
    write(folder.resolve(Bundle.MODEL));
    Bundle.pack(folder, engine);
  }

  private void write(Path file) throws IOException {
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 18)) {
      model.build().writeTo(out);
    }
  }

  /**
   * When it saves a weights file, ONNX Runtime lists a subgraph's weights twice: first as they
   * were, initialisers or Constant nodes, and then as they are. It refuses to load that.
   */
  private static void dropStaleWeights(GraphProto.Builder graph) {
    Map<String, TensorProto> latest = new LinkedHashMap<>();
    for (TensorProto tensor : graph.getInitializerList()) {
      if (externalData(tensor).getOrDefault("location", Bundle.WEIGHTS).equals(Bundle.WEIGHTS)) {
        latest.put(tensor.getName(), tensor);
      }
    }
    graph.clearInitializer().addAllInitializer(latest.values());
    for (int i = graph.getNodeCount() - 1; i >= 0; i--) {
      NodeProto node = graph.getNode(i);
      if (node.getOpType().equals("Constant") && latest.containsKey(node.getOutput(0))) {
        graph.removeNode(i);
      }
    }
  }

  private static void takeIn(TensorProto.Builder tensor, ByteBuffer data) {
    if (tensor.getDataLocation() == TensorProto.DataLocation.EXTERNAL) {
      Map<String, String> place = externalData(tensor.build());
      int offset = Integer.parseInt(requireNonNull(place.get("offset")));
      int length = Integer.parseInt(requireNonNull(place.get("length")));
      tensor
          .clearDataLocation()
          .clearExternalData()
          .setRawData(UnsafeByteOperations.unsafeWrap(data.slice(offset, length)));
    }
  }

  private static Map<String, String> externalData(TensorProto tensor) {
    Map<String, String> fields = new HashMap<>();
    tensor.getExternalDataList().forEach(field -> fields.put(field.getKey(), field.getValue()));
    return fields;
  }

  private static void forEachGraph(GraphProto.Builder graph, Consumer<GraphProto.Builder> action) {
    action.accept(graph);
    for (NodeProto.Builder node : graph.getNodeBuilderList()) {
      for (AttributeProto.Builder attribute : node.getAttributeBuilderList()) {
        if (attribute.hasG()) {
          forEachGraph(attribute.getGBuilder(), action);
        }
        attribute.getGraphsBuilderList().forEach(inner -> forEachGraph(inner, action));
      }
    }
  }
}
