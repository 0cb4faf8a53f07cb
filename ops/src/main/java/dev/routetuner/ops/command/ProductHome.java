package dev.routetuner.ops.command;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.error.MachineException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The package that this process runs from. */
public final class ProductHome {
  private ProductHome() {}

  public static String version() {
    return requireNonNullElse(
        ProductHome.class.getPackage().getImplementationVersion(), "(not packaged)");
  }

  public static boolean has(String name) {
    return Files.exists(path(name));
  }

  private static Path path(String name) {
    return Path.of(System.getProperty("routetuner.home", "."), name).toAbsolutePath();
  }

  /** A file of the package. */
  public static Path file(String name) {
    Path file = path(name);
    if (!Files.exists(file)) {
      throw new MachineException("The package lacks " + file + ". Unpack or build it again.");
    }
    return file;
  }
}
