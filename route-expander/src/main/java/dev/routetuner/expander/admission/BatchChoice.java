package dev.routetuner.expander.admission;

import static java.util.Objects.requireNonNull;

import dev.routetuner.core.data.Dims;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Sample;
import dev.routetuner.files.tensor.Batches;
import dev.routetuner.onnx.io.GivenShapes;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Decides whether samples are joined and cut. They are where the model or the given profiles take
 * no other number of rows, and where {@code --shapes} sets a batch that every output clearly has.
 */
final class BatchChoice {
  static final int MAX_BATCH = 65_536;
  static final long MAX_ROWS = 1_000_000;
  private static final Batches AS_THEY_ARE = new Batches(null, Set.of());
  static final Pattern BATCH_NAME = Pattern.compile("(?i).*batch.*|b|bs");

  private BatchChoice() {}

  /** Also refuses a sample that fits the model neither as it is nor joined. */
  static Batches of(
      ModelSignature model,
      GivenShapes given,
      Map<String, List<Long>> timed,
      List<Sample> samples) {
    Port leading = leadingInput(model, given, timed, samples).orElse(null);
    if (leading == null) {
      return AS_THEY_ARE;
    }
    long batch = requireNonNull(timed.get(leading.name())).get(0);
    Sample misfit =
        samples.stream()
            .filter(sample -> rows(sample, model, leading) != batch)
            .findFirst()
            .orElseThrow();
    String need =
        "Input '%s' of sample '%s' has %d row(s), and a call takes %d"
            .formatted(leading.name(), misfit.name(), rows(misfit, model, leading), batch);
    if (batch < 1 || batch > MAX_BATCH) {
      throw new BadRequestException(
          "%s. Samples are joined to batches of 1 to %d rows only.".formatted(need, MAX_BATCH));
    }
    for (Port output : model.outputs()) {
      if (output.dims().isEmpty() || (output.dims().get(0) >= 0 && output.dims().get(0) != batch)) {
        throw new BadRequestException(
            "%s. Samples cannot be joined or cut, since the first axis of output '%s' %s is not the batch. Give samples of %d rows each."
                .formatted(need, output.name(), output.describeShape(), batch));
      }
    }
    Batches batches =
        new Batches(
            (int) batch,
            timed.entrySet().stream()
                .filter(input -> !input.getValue().isEmpty() && input.getValue().get(0) == batch)
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet()));
    requireFewRows(batches, samples);
    return batches;
  }

  static void requireFewRows(Batches batches, List<Sample> samples) {
    long left = MAX_ROWS;
    for (Sample sample : samples) {
      left -= batches.rowsOf(sample);
      if (left < 0) {
        throw new BadRequestException(
            "With sample '%s', the data set has more than %d rows to join or cut, which is the limit. Give fewer."
                .formatted(sample.name(), MAX_ROWS));
      }
    }
  }

  /** Refuses a sample whose calls, or whose references, the model does not take. */
  static void requireFit(ModelSignature model, Batches batches, Sample sample) {
    long rows = batches.rowsOf(sample);
    if (rows == 0) {
      throw new BadRequestException(
          "Sample '%s' has no rows. Leave it out.".formatted(sample.name()));
    }
    Map<String, List<Long>> call = batches.shapesOf(sample);
    for (Tensor input : sample.inputs()) {
      Port port = model.input(input.name()).orElseThrow();
      List<Long> shape = requireNonNull(call.get(input.name()));
      if (!port.accepts(shape)) {
        throw misfit("Input", input, sample, "the model's is " + port.describeShape());
      }
      if (batches.batch() != null && input.type().bytes(shape) > Limits.MAX_GENERATED_BYTES) {
        throw misfit(
            "Input",
            input,
            sample,
            "a batch of it passes the limit of %d GiB".formatted(Limits.MAX_GENERATED_BYTES >> 30));
      }
    }
    for (Tensor reference : sample.references()) {
      Port port = model.output(reference.name()).orElseThrow();
      if (batches.batch() == null && !port.accepts(reference.shape())) {
        throw misfit("Reference", reference, sample, "the model's is " + port.describeShape());
      }
      if (batches.batch() != null
          && (reference.shape().isEmpty() || reference.shape().get(0) != rows)) {
        throw misfit("Reference", reference, sample, "the sample has %d row(s)".formatted(rows));
      }
    }
  }

  /** The input whose timed first axis is to be the batch, if samples are to be joined. */
  private static Optional<Port> leadingInput(
      ModelSignature model,
      GivenShapes given,
      Map<String, List<Long>> timed,
      List<Sample> samples) {
    List<Port> differing =
        model.inputs().stream()
            .filter(input -> !input.dims().isEmpty())
            .filter(
                input -> {
                  long batch = requireNonNull(timed.get(input.name())).get(0);
                  return samples.stream().anyMatch(sample -> rows(sample, model, input) != batch);
                })
            .toList();
    Optional<Port> fixed = differing.stream().filter(input -> input.dims().get(0) >= 0).findFirst();
    if (fixed.isPresent()) {
      return fixed;
    }
    boolean covered =
        samples.stream()
            .map(sample -> ShapePlan.shapesOf(sample.inputs()))
            .allMatch(
                shapes ->
                    given.profiles().stream()
                        .anyMatch(profile -> ShapePlan.covers(profile.values(), shapes)));
    return differing.stream()
        .filter(input -> !covered && isBatchAxis(model, input, samples))
        .filter(
            input ->
                !given.rangesOf(input.name()).isEmpty()
                    || (given.timed().containsKey(input.name())
                        && everyOutputStartsAs(model, input)))
        .findFirst();
  }

  /** An open first axis may as well count frames or a graph's nodes, which interact. */
  private static boolean isBatchAxis(ModelSignature model, Port input, List<Sample> samples) {
    return BATCH_NAME.matcher(input.symbols().get(0)).matches()
        || samples.stream().allMatch(sample -> rows(sample, model, input) == 1);
  }

  private static boolean everyOutputStartsAs(ModelSignature model, Port input) {
    String symbol = input.symbols().get(0);
    return !symbol.isEmpty()
        && model.outputs().stream()
            .allMatch(output -> !output.dims().isEmpty() && output.symbols().get(0).equals(symbol));
  }

  private static long rows(Sample sample, ModelSignature model, Port input) {
    return sample.inputs().get(model.inputs().indexOf(input)).shape().get(0);
  }

  private static BadRequestException misfit(
      String role, Tensor tensor, Sample sample, String reason) {
    return new BadRequestException(
        "%s '%s' of sample '%s' has the shape %s, but %s. Give each tensor of a sample the same rows, in a shape that the model takes."
            .formatted(role, tensor.name(), sample.name(), Dims.format(tensor.shape()), reason));
  }
}
