package dev.routetuner.ops.testing;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * The package's classes, parsed and verified once for all the processes of a suite. A small job
 * loads 8,500 of them, which takes seconds.
 */
final class ClassArchive {
  private static final String JOB =
      "--backend=onnxruntime --duration=0 --warmUp=0 --onnx=m.onnx --loadInputs=x:x.bin"
          + " --accuracyThreshold=1 --tuneBuildRoutes=-precision:matmul=[keep|int8]"
          + " --saveEngine=m.plan --exportResult=r.json --tuningCacheFile=c.jsonl";

  private ClassArchive() {}

  /**
   * The Java option that uses the archive, or none. The first caller makes it in a folder that the
   * build removes with the jars, and the others do without meanwhile. So do tests that are chosen
   * by name, as benchmarks are, since they must start as a user's command does.
   */
  static String option(Path home) throws IOException {
    String named = System.getProperty("routetuner.classArchive");
    // The launcher splits its options at spaces.
    if (named == null || named.contains(" ") || System.getProperty("it.test") != null) {
      return "";
    }
    Product product = Product.in(Path.of(named));
    if (!product.home().equals(home)) {
      return "";
    }
    Path archive = product.file("classes.jsa");
    if (product.folder().toFile().mkdir()) {
      try {
        make(product, archive);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException();
      }
    }
    return Files.exists(archive) ? "-XX:SharedArchiveFile=" + archive : "";
  }

  /** Lambdas are left out, since Java 17 crashes when it archives those of a job. */
  private static void make(Product product, Path archive) throws IOException, InterruptedException {
    run(product.withMlp(), "-XX:DumpLoadedClassList=classes.txt", JOB).assertExit(0);
    List<String> classes = Files.readAllLines(product.file("classes.txt"));
    classes.removeIf(line -> line.startsWith("@lambda-proxy"));
    Files.write(product.file("classes.txt"), classes);
    String dump = "-Xshare:dump -XX:SharedClassListFile=classes.txt -XX:SharedArchiveFile=new.jsa";
    if (run(product, dump, "--version").exitCode() == 0) {
      Files.move(product.file("new.jsa"), archive);
    } else {
      System.err.println("Java made no class archive, so tests start slowly: " + product.folder());
    }
  }

  private static Product.Ended run(Product product, String javaOptions, String flags)
      throws IOException, InterruptedException {
    return product.start(Map.of("ROUTETUNER_JAVA_OPTS", javaOptions), Product.line(flags)).end();
  }
}
