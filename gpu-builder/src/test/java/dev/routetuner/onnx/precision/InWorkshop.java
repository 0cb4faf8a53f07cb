package dev.routetuner.onnx.precision;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test class a folder and a {@link Workshop} of its own, one class at a time. */
abstract class InWorkshop {
  @TempDir static Path folder;
  static Workshop shop;

  @BeforeAll
  static void start() {
    shop = new Workshop(folder);
  }

  @AfterAll
  static void checkAllAndStop() throws Exception {
    shop.closeAndCheck();
  }
}
