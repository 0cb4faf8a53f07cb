package dev.routetuner.builder.onnxruntime;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CheckedOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** An engine too large for one ONNX file: an uncompressed zip of the model and its weights. */
final class Bundle {
  static final String MODEL = "model.onnx";
  static final String WEIGHTS = "model.onnx.data";

  /** The setting that marks such an engine, and its value. */
  static final String SETTING = "container";

  static final String ZIP = "zip";

  /** Fixed, so that equal content gives equal bytes. */
  private static final LocalDateTime TIME = LocalDateTime.of(2000, 1, 1, 0, 0);

  private Bundle() {}

  static void pack(Path folder, Path bundle) throws IOException {
    try (ZipOutputStream zip =
        new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(bundle), 1 << 18))) {
      for (String name : List.of(MODEL, WEIGHTS)) {
        Path file = folder.resolve(name);
        if (Files.exists(file)) {
          CRC32 checksum = new CRC32();
          ZipEntry entry = new ZipEntry(name);
          entry.setMethod(ZipEntry.STORED);
          entry.setSize(
              Files.copy(file, new CheckedOutputStream(OutputStream.nullOutputStream(), checksum)));
          entry.setCrc(checksum.getValue());
          entry.setTimeLocal(TIME);
          zip.putNextEntry(entry);
          Files.copy(file, zip);
        }
      }
    }
  }

  /** Unpacks into {@code folder} and returns the model. */
  static Path unpack(Path bundle, Path folder) throws IOException {
    try (ZipFile zip = new ZipFile(bundle.toFile())) {
      for (String name : List.of(MODEL, WEIGHTS)) {
        ZipEntry entry = zip.getEntry(name);
        if (entry != null) {
          try (InputStream in = zip.getInputStream(entry)) {
            Files.copy(in, folder.resolve(name));
          }
        }
      }
    }
    return folder.resolve(MODEL);
  }
}
