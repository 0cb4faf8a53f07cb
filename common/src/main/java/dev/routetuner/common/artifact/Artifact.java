package dev.routetuner.common.artifact;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.routetuner.common.error.BadRequestException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** A stored file, named by the SHA-256 of its content. */
public record Artifact(String digest, long size) {
  private static final Pattern DIGEST = Pattern.compile("[0-9a-f]{64}");

  public Artifact {
    if (!DIGEST.matcher(digest).matches() || size < 0) {
      throw new BadRequestException(
          "An artifact needs a size and a SHA-256 digest of 64 lower-case hexadecimal digits.");
    }
  }

  /** The name that {@code file} has in a store. */
  public static Artifact of(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return copy(in, OutputStream.nullOutputStream());
    }
  }

  /** Copies a stream and names what passed. */
  public static Artifact copy(InputStream in, OutputStream out) throws IOException {
    MessageDigest sha = sha256();
    byte[] buffer = new byte[1 << 16];
    long size = 0;
    for (int read = in.read(buffer); read >= 0; read = in.read(buffer)) {
      sha.update(buffer, 0, read);
      out.write(buffer, 0, read);
      size += read;
    }
    return new Artifact(HexFormat.of().formatHex(sha.digest()), size);
  }

  /** The SHA-256 of a text, for ids and fingerprints. */
  public static String digestOf(String text) {
    return HexFormat.of().formatHex(sha256().digest(text.getBytes(UTF_8)));
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every Java runtime has SHA-256", e);
    }
  }
}
