package dev.routetuner.client.text;

import dev.routetuner.core.error.Printable;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.trial.Candidate;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Numbers and routes in the form that people read. */
public final class Text {
  /** How the route without changes is shown. */
  public static final String DEFAULT_ROUTE = "(default)";

  private Text() {}

  public static String ms(@Nullable Double ms) {
    if (ms == null) {
      return "-";
    }
    return String.format(Locale.ROOT, ms < 0.1 ? "%.4f ms" : ms < 100 ? "%.3f ms" : "%.1f ms", ms);
  }

  public static String times(@Nullable Double speedup) {
    return speedup == null ? "-" : String.format(Locale.ROOT, "%.3fx", speedup);
  }

  public static String loss(double loss) {
    return loss == 0 ? "0" : String.format(Locale.ROOT, "%.1e", loss);
  }

  public static String percent(double share) {
    return String.format(Locale.ROOT, "%.1f%%", 100 * share);
  }

  public static String score(double score) {
    return String.format(Locale.ROOT, "%.4g", score);
  }

  public static String route(String changes) {
    return changes.isEmpty() ? DEFAULT_ROUTE : changes;
  }

  /** A candidate's changes, and its profiles if it has its own. */
  public static String route(JobResult.Row row) {
    return route(row.changes()) + ServingText.label(row.profiles());
  }

  /** The same, while the job runs. */
  public static String route(Candidate candidate) {
    return route(candidate.changes()) + ServingText.label(candidate.profiles());
  }

  public static String duration(long seconds) {
    if (seconds < 60) {
      return seconds + " s";
    }
    return seconds < 3600
        ? seconds / 60 + " min " + seconds % 60 + " s"
        : seconds / 3600 + " h " + seconds % 3600 / 60 + " min";
  }

  /** One line of at most {@code width} characters, safe from what a native library may print. */
  public static String line(String text, int width) {
    String flat = Printable.line(text.strip().replaceAll("[\\t\\r\\n]+", " "));
    return flat.codePointCount(0, flat.length()) <= width
        ? flat
        : flat.substring(0, flat.offsetByCodePoints(0, Math.max(0, width - 3))) + "...";
  }

  public static String interval(Speedup speedup) {
    return String.format(Locale.ROOT, "%.3f to %.3f", speedup.low(), speedup.high());
  }

  /** Such as "a=1 b=2", in the order of the names. */
  public static String settings(Map<String, String> values) {
    return new TreeMap<>(values)
        .entrySet().stream().map(Object::toString).collect(Collectors.joining(" "));
  }
}
