package dev.routetuner.client.text;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.routetuner.core.data.Dims;
import dev.routetuner.core.job.Speedup;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.core.request.Profile;
import dev.routetuner.core.request.Profile.ShapeRange;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.result.ServingResult.ShapeResult;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How the winner is to be served and what it gives then, as tables and sentences. */
public final class ServingText {
  private final JobResult result;
  private final ServingResult serving;
  private final boolean gpu;

  /** The dynamic inputs, in groups that have the same shape everywhere, and so show it once. */
  private final List<List<String>> inputs;

  /** Cells as text. The last column may be long. */
  public record Table(List<String> headings, List<List<String>> rows) {
    void print(PrintStream out) {
      List<List<String>> lines = new ArrayList<>(List.of(headings));
      lines.addAll(rows);
      StringBuilder format = new StringBuilder();
      for (int i = 0; i < headings.size() - 1; i++) {
        int column = i;
        int width = lines.stream().mapToInt(line -> line.get(column).length()).max().orElseThrow();
        format.append("%").append(width).append("s  ");
      }
      out.println();
      lines.forEach(line -> out.printf(format + "%s%n", line.toArray()));
    }
  }

  public ServingText(JobResult result, ServingResult serving) {
    this.result = result;
    this.serving = serving;
    this.gpu = !requireNonNull(result.setting()).backend().equals(PoolChoice.ONNXRUNTIME);
    Map<List<Object>, List<String>> alike = new LinkedHashMap<>();
    for (ShapeRange input :
        serving.profiles().isEmpty() ? List.<ShapeRange>of() : serving.profiles().get(0).ranges()) {
      List<Object> shapes = new ArrayList<>();
      serving.shapes().forEach(each -> shapes.add(each.shapes().get(input.input())));
      serving.profiles().stream()
          .map(profile -> range(profile, input.input()))
          .forEach(range -> shapes.add(List.of(range.min(), range.opt(), range.max())));
      alike.computeIfAbsent(shapes, unused -> new ArrayList<>()).add(input.input());
    }
    this.inputs = List.copyOf(alike.values());
  }

  /** What tells a candidate with profiles of its own from others of its route; else empty. */
  public static String label(List<Profile> own) {
    return own.isEmpty()
        ? ""
        : own.stream()
            .map(profile -> Dims.format(profile.ranges().get(0).opt()))
            .collect(
                joining(", ", "  [" + DataSetText.count(own.size(), "profile") + ": opt ", "]"));
  }

  /** Whether there is more than one shape or profile to show. */
  public boolean hasMix() {
    return serving.shapes().size() > 1 || serving.profiles().size() > 1;
  }

  /** The winner and the default at each shape that stands for the traffic. */
  public Table shapes() {
    Speed speed = Speed.of(result);
    List<List<String>> rows = new ArrayList<>();
    for (ShapeResult each : serving.shapes()) {
      Speedup gain = each.speedup();
      rows.add(
          List.of(
              Text.percent(each.weight()),
              speed.cell(each.timeMs()),
              speed.cell(each.defaultMs()),
              Text.times(gain == null ? null : gain.value()),
              gain == null ? "-" : Text.interval(gain),
              each.profile() == null ? "-" : each.profile().toString(),
              spell(name -> requireNonNull(each.shapes().get(name)))
                  + (each.cudaGraph() ? "  [CUDA graph]" : "")));
    }
    return new Table(
        List.of(
            "requests",
            speed.heading(),
            "default",
            "speed-up",
            "interval",
            "profile",
            "shape of " + names()),
        rows);
  }

  /** The shapes that each profile takes, and its share of the requests. */
  public Table profiles() {
    return new Table(
        List.of("profile", "requests", "min", "opt", "max"),
        IntStream.range(0, serving.profiles().size()).mapToObj(this::profile).toList());
  }

  private List<String> profile(int index) {
    Profile profile = serving.profiles().get(index);
    return List.of(
        Integer.toString(index),
        Text.percent(
            serving.shapes().stream()
                .filter(each -> Integer.valueOf(index).equals(each.profile()))
                .mapToDouble(ShapeResult::weight)
                .sum()),
        spell(name -> range(profile, name).min()),
        spell(name -> range(profile, name).opt()),
        spell(name -> range(profile, name).max()));
  }

  /** The throughput, the tail and the memory, as far as they were measured. */
  public List<String> sentences() {
    List<String> sentences = new ArrayList<>();
    Double rate = serving.samplesPerSecond();
    Double defaultRate = serving.defaultSamplesPerSecond();
    if (rate != null) {
      sentences.add(
          "Throughput: %s samples/s with %s%s."
              .formatted(
                  Speed.rate(rate),
                  load(serving.streams(), serving.batch()),
                  defaultRate == null || defaultRate.equals(rate)
                      ? ""
                      : "; the default route gives " + Speed.rate(defaultRate)));
    }
    if (rate != null && serving.p99Ms() != null) {
      sentences.add(
          "Under that load, the p99 of one inference is %s%s%s. That leaves out the time in a server's queue."
              .formatted(
                  Text.ms(serving.p99Ms()),
                  serving.shapes().size() > 1 ? " at the slowest shape" : "",
                  bound()));
    }
    if (gpu && serving.deviceMemoryBytes() != null) {
      sentences.add(
          String.format(
              Locale.ROOT,
              "Device memory: %,.1f MiB for %s, with weights and contexts.",
              serving.deviceMemoryBytes() / (double) (1 << 20),
              DataSetText.count(serving.streams(), "instance")));
    }
    return sentences;
  }

  /** Such as "4 streams at batch 16". */
  public String load(int streams, @Nullable Integer batch) {
    return DataSetText.count(streams, gpu ? "stream" : "concurrent call")
        + (batch == null ? "" : " at batch " + batch);
  }

  private String bound() {
    Double bound = serving.maxComputeLatencyMs();
    Integer confirmedOn = serving.confirmedOn();
    if (bound == null) {
      return "";
    }
    return confirmedOn == null
        ? "; the bound of " + Text.ms(bound) + " was not confirmed"
        : ", within %s on %s"
            .formatted(Text.ms(bound), DataSetText.count(confirmedOn, "fresh inference"));
  }

  private String names() {
    return inputs.stream()
        .map(
            names ->
                names.get(0) + (names.size() > 1 ? " (+" + (names.size() - 1) + " alike)" : ""))
        .collect(joining(", "));
  }

  private String spell(Function<String, List<Long>> shape) {
    return inputs.stream()
        .map(names -> Dims.format(shape.apply(names.get(0))))
        .collect(joining(", "));
  }

  private static ShapeRange range(Profile profile, String input) {
    return profile.ranges().stream()
        .filter(range -> range.input().equals(input))
        .findFirst()
        .orElseThrow();
  }
}
