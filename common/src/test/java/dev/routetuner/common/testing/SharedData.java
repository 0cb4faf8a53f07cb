package dev.routetuner.common.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** Finds the test data that is kept beside the checkout. */
public final class SharedData {
  private SharedData() {}

  /** The project's top folder. */
  public static Path projectRoot() {
    return Path.of(System.getProperty("routetuner.root", "..")).toAbsolutePath().normalize();
  }

  /** A file under {@code ../shared}; where it is absent, the calling test is skipped. */
  public static Path file(String name) {
    Path file = projectRoot().resolveSibling("shared").resolve(name);
    assumeTrue(Files.exists(file), "needs ../shared/" + name);
    return file;
  }
}
