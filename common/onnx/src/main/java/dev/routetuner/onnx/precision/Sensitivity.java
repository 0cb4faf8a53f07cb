package dev.routetuner.onnx.precision;

import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.ir.Origin;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Measures each product's share of the error that 8 bits cause in the model's outputs, in at most
 * 25 runs of a {@link SwitchedModel}. Each run rounds one stretch of neighbouring products, which
 * share what reaches the outputs by the size of their own errors. That can blame the wrong
 * neighbour, as beside logits with a large common offset, so the stretches that matter most are
 * split and run again.
 */
public final class Sensitivity {
  private static final int STRETCHES = 12;

  /** How many stretches each further round splits. */
  private static final List<Integer> SPLITS = List.of(2, 1);

  private static final int PIECES = 4;
  private static final int ROWS = 2;

  /** The products from {@code first} to before {@code end}, in graph order. */
  private record Stretch(int first, int end) {
    int size() {
      return end - first;
    }

    List<Stretch> split(int most) {
      int count = Math.min(most, size());
      return IntStream.range(0, count)
          .mapToObj(i -> new Stretch(first + i * size() / count, first + (i + 1) * size() / count))
          .toList();
    }
  }

  /** The relative squared errors of a stretch: in the outputs, and in each product's result. */
  private record Errors(Stretch stretch, double reached, List<Double> own) {
    double ownSum() {
      return own.stream().mapToDouble(Double::doubleValue).sum();
    }
  }

  private Sensitivity() {}

  /** Returns {@code ranges} with the shares that the first rows of {@code sample} show. */
  public static <E extends Exception> Calibration measure(
      Path onnx,
      PrecisionChoice choice,
      Target target,
      Calibration ranges,
      List<TensorFile> sample,
      ModelRunner<E> runner,
      Path folder)
      throws E, IOException, InterruptedException {
    SwitchedModel model = SwitchedModel.write(onnx, choice, target, ranges, folder).orElse(null);
    if (model == null) {
      return ranges;
    }
    List<Errors> errors = errors(model, firstRows(onnx, sample, folder), runner);
    return ranges.withErrorShares(shares(errors, model.products()));
  }

  /** Every product is in one of the stretches that this returns. */
  private static <E extends Exception> List<Errors> errors(
      SwitchedModel model, List<TensorFile> sample, ModelRunner<E> runner)
      throws E, IOException, InterruptedException {
    List<Stretch> stretches = new Stretch(0, model.products().size()).split(STRETCHES);
    List<Stretch> noneFirst =
        Stream.concat(Stream.of(new Stretch(0, 0)), stretches.stream()).toList();
    List<List<TensorFile>> runs = run(model, noneFirst, sample, runner);
    // A runner may write the next outputs over these.
    List<float[]> exact = floats(runs.get(0));
    List<Errors> errors = compare(stretches, runs.subList(1, runs.size()), exact);
    for (int splits : SPLITS) {
      List<Errors> loudest =
          errors.stream()
              .filter(each -> each.stretch().size() > 1 && each.reached() > 0)
              .sorted(Comparator.comparingDouble(Errors::reached).reversed())
              .limit(splits)
              .toList();
      if (!loudest.isEmpty()) {
        List<Stretch> pieces =
            loudest.stream().flatMap(each -> each.stretch().split(PIECES).stream()).toList();
        errors.removeAll(loudest);
        errors.addAll(compare(pieces, run(model, pieces, sample, runner), exact));
      }
    }
    return errors;
  }

  private static <E extends Exception> List<List<TensorFile>> run(
      SwitchedModel model, List<Stretch> stretches, List<TensorFile> sample, ModelRunner<E> runner)
      throws E, IOException, InterruptedException {
    List<List<TensorFile>> inputs = new ArrayList<>();
    for (Stretch stretch : stretches) {
      inputs.add(
          Stream.concat(sample.stream(), Stream.of(model.rounding(stretch.first(), stretch.end())))
              .toList());
    }
    return runner.run(model.file(), inputs);
  }

  private static List<Errors> compare(
      List<Stretch> stretches, List<List<TensorFile>> runs, List<float[]> exact)
      throws IOException {
    List<Errors> all = new ArrayList<>();
    for (Stretch stretch : stretches) {
      List<float[]> outputs = floats(runs.get(all.size()));
      float[] squares = outputs.get(0);
      all.add(
          new Errors(
              stretch,
              IntStream.range(1, exact.size())
                  .mapToDouble(i -> error(exact.get(i), outputs.get(i)))
                  .sum(),
              IntStream.range(stretch.first(), stretch.end())
                  .mapToObj(i -> relative(squares[2 * i], squares[2 * i + 1]))
                  .toList()));
    }
    return all;
  }

  private static List<float[]> floats(List<TensorFile> outputs) throws IOException {
    List<float[]> all = new ArrayList<>();
    for (TensorFile output : outputs) {
      all.add(Simulation.read(output));
    }
    return all;
  }

  private static Map<Origin, Double> shares(List<Errors> all, List<Origin> products) {
    // A model that gives only integers shows nothing, and then its products' own errors decide.
    ToDoubleFunction<Errors> weight =
        all.stream().anyMatch(each -> each.reached() > 0) ? Errors::reached : Errors::ownSum;
    double total = all.stream().mapToDouble(weight).sum();
    Map<Origin, Double> shares = new HashMap<>();
    for (Errors errors : all) {
      for (int i = 0; i < errors.own().size(); i++) {
        shares.put(
            products.get(errors.stretch().first() + i),
            relative(weight.applyAsDouble(errors), total)
                * relative(errors.own().get(i), errors.ownSum()));
      }
    }
    return shares;
  }

  /** The squared error as a share of the exact output's square; 1 if the shape has changed. */
  private static double error(float[] exact, float[] rounded) {
    if (exact.length != rounded.length) {
      return 1;
    }
    double error = 0;
    double size = 0;
    for (int i = 0; i < exact.length; i++) {
      if (Float.isFinite(exact[i])) {
        error += Math.pow(rounded[i] - exact[i], 2);
        size += Math.pow(exact[i], 2);
      }
    }
    return relative(error, size);
  }

  private static double relative(double part, double whole) {
    return part == 0 ? 0 : Double.isFinite(part / whole) ? part / whole : 1;
  }

  /** A sample cut to a few rows, if the model leaves the batch open and all inputs share it. */
  private static List<TensorFile> firstRows(Path onnx, List<TensorFile> sample, Path folder)
      throws IOException {
    boolean open =
        ModelSignature.read(onnx).inputs().stream()
            .allMatch(input -> input.dims().size() > 1 && input.dims().get(0) < 0);
    List<Long> rows =
        open ? sample.stream().map(input -> input.shape().get(0)).distinct().toList() : List.of();
    if (rows.size() != 1 || rows.get(0) <= ROWS) {
      return sample;
    }
    List<TensorFile> cut = new ArrayList<>();
    for (TensorFile input : sample) {
      List<Long> shape = new ArrayList<>(input.shape());
      shape.set(0, (long) ROWS);
      Path file = folder.resolve("rows" + cut.size());
      try (InputStream whole = Files.newInputStream(input.path())) {
        Files.write(
            file, whole.readNBytes(Math.toIntExact(Files.size(input.path()) / rows.get(0) * ROWS)));
      }
      cut.add(new TensorFile(input.name(), input.type(), shape, file));
    }
    return cut;
  }
}
