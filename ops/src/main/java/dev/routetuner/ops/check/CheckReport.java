package dev.routetuner.ops.check;

import dev.routetuner.core.error.Printable;
import dev.routetuner.core.result.PartResult;
import dev.routetuner.ops.check.Finding.Kind;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Prints a check's findings as they come, and draws the conclusion. */
final class CheckReport {
  private static final int FORMAT_VERSION = 1;

  private final Receipt receipt;
  private final boolean strict;
  private final PrintStream out;
  private final List<Finding> findings = new ArrayList<>();
  private @Nullable PartResult samples;
  private @Nullable Double timeMs;
  private @Nullable Double p99Ms;

  CheckReport(Receipt receipt, boolean strict, PrintStream out) {
    this.receipt = receipt;
    this.strict = strict;
    this.out = out;
  }

  /** What the findings come to. */
  record Conclusion(String verdict, int exitCode, String message) {}

  /**
   * The document that {@code --exportResult} writes. A figure that was not measured is null.
   *
   * @param recordedHeldOut what the job's held-out samples said, from the receipt
   * @param revalidated what the samples that this check ran said
   * @param timeMs as the job ranked it: for throughput, the wall time for each sample
   * @param p99Ms what was held to the job's latency bound
   */
  record Document(
      int formatVersion,
      String jobId,
      String engineDigest,
      boolean strict,
      String verdict,
      int exitCode,
      String message,
      List<Finding> findings,
      @Nullable PartResult recordedHeldOut,
      @Nullable PartResult revalidated,
      @Nullable Double recordedMs,
      @Nullable Double timeMs,
      @Nullable Double p99Ms) {}

  /**
   * Removes the result of an earlier check, which a check that ends in an error would leave to be
   * read as its own. The command line may be wrong, so no other file is touched.
   */
  static void removeEarlier(List<String> args) throws IOException {
    String previous = "";
    for (String argument : args) {
      String flag = previous.equals(FlagNames.EXPORT_RESULT) ? previous + "=" + argument : argument;
      Path file =
          flag.startsWith(FlagNames.EXPORT_RESULT + "=")
              ? Locator.pathOf(flag.substring(flag.indexOf('=') + 1))
              : null;
      if (file != null && ReceiptFile.isCheckResult(file)) {
        Files.delete(file.toRealPath());
      }
      previous = argument;
    }
  }

  void add(Finding finding) {
    findings.add(finding);
    out.println(finding.line());
  }

  void judged(PartResult figures) {
    samples = figures;
  }

  void timed(double ms) {
    timeMs = ms;
  }

  void bounded(double ms) {
    p99Ms = ms;
  }

  boolean has(Kind kind) {
    return findings.stream().anyMatch(finding -> finding.kind() == kind);
  }

  Conclusion conclusion() {
    if (has(Kind.RETUNE)) {
      return new Conclusion("retune", ExitCode.NO_VALID_ENGINE, "The engine must be retuned.");
    }
    if (has(Kind.NEEDED)) {
      return new Conclusion(
          "needed",
          ExitCode.BAD_REQUEST,
          "The engine is not passed: give what is needed, and check again.");
    }
    if (!has(Kind.UNCHECKED) && !has(Kind.NOT_SHOWN)) {
      return new Conclusion("fits", ExitCode.OK, "The engine fits.");
    }
    if (strict) {
      return new Conclusion(
          "incomplete",
          ExitCode.BAD_REQUEST,
          "The engine is not passed: --strict allows nothing that is not checked or not shown. "
              + findings.stream()
                  .filter(
                      finding ->
                          finding.kind() == Kind.UNCHECKED || finding.kind() == Kind.NOT_SHOWN)
                  .map(finding -> Printable.line(finding.text()))
                  .findFirst()
                  .orElseThrow());
    }
    return new Conclusion(
        "incomplete",
        ExitCode.OK,
        has(Kind.UNCHECKED)
            ? "The engine fits, as far as it was checked."
            : "The engine fits, as far as its samples show.");
  }

  /** Gives the JSON document, which it has written to {@code file} if there is one. */
  Document export(Conclusion conclusion, @Nullable Path file) throws IOException {
    Receipt.DataSetRecord dataSet = receipt.dataSet();
    Document document =
        new Document(
            FORMAT_VERSION,
            receipt.jobId(),
            receipt.engine().sha256(),
            strict,
            conclusion.verdict(),
            conclusion.exitCode(),
            conclusion.message(),
            findings,
            dataSet == null ? null : dataSet.heldOut(),
            samples,
            receipt.result().timeMs(),
            timeMs,
            p99Ms);
    if (file != null) {
      ReceiptFile.write(document, file);
    }
    return document;
  }
}
