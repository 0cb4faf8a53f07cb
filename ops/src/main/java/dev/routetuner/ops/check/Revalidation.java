package dev.routetuner.ops.check;

import static dev.routetuner.ops.check.Finding.Kind.NOTE;
import static dev.routetuner.ops.check.Finding.Kind.UNCHECKED;

import dev.routetuner.builder.EngineRunner;
import dev.routetuner.builder.LocalBuilder;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.core.request.Accuracy;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.trial.Engine;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.core.work.Task;
import dev.routetuner.validator.Validators;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs, judges and times the very engine of a receipt again. */
final class Revalidation {
  private static final String JOB = "check";
  private static final String CANDIDATE = "engine";
  private static final int PATIENCE_SECONDS = 600;

  private final Receipt receipt;
  private final CheckFlags flags;
  private final CheckReport report;
  private final SavedEngine engine;
  private final Accuracy accuracy;

  /** Throws {@link BadRequestException} if a validator, a metric or a permission is lacking. */
  Revalidation(
      Receipt receipt,
      CheckFlags flags,
      RecordedData data,
      LocalBuilder builder,
      CheckReport report) {
    this.receipt = receipt;
    this.flags = flags;
    this.report = report;
    flags.requireHostCodeAllowed(receipt);
    Validators validators = flags.validators();
    accuracy = flags.accuracy(receipt.accuracy(), validators);
    Engine file = new Engine(receipt.engine().content(), receipt.runSettings(), "", null);
    EngineRunner runner =
        builder.runner(
            JOB, new Task.EngineRef(CANDIDATE, file, receipt.timing().load()), data.store());
    engine = new SavedEngine(runner, validators, flags.validatorTimeOut(), data, report);
  }

  /**
   * Reports what it finds. Of pairs and samples, either will do if the other's files are lacking.
   *
   * @throws BadRequestException if there is nothing to judge on, or the samples given are wrong
   */
  void run(Path scratch) throws IOException, InterruptedException {
    engine.data().gatherEngine(engine.data().store().scope(JOB, CANDIDATE));
    Workload saved =
        workload(receipt.timing().inputs().stream().map(Receipt.Data::tensor).toList(), null);
    SampleRevalidation samples = samples(saved);
    if (!pairsRun(saved, samples != null) || (samples != null && !samples.run())) {
      return;
    }
    ServingResult serving = receipt.serving();
    if (serving == null) {
      Optional<List<Tensor>> inputs = timedInputs(samples, scratch);
      if (inputs.isPresent()) {
        time(workload(inputs.get(), null));
      }
    } else {
      MixRevalidation mix = new MixRevalidation(receipt, serving, engine);
      Workload served = workload(saved.timedInputs(), mix.plan());
      if (time(served)) {
        mix.checkBound(served);
      }
    }
  }

  private @Nullable SampleRevalidation samples(Workload saved) throws IOException {
    Receipt.DataSetRecord recorded = receipt.dataSet();
    if (flags.dataSet == null && recorded == null) {
      return null;
    }
    try {
      return SampleRevalidation.of(receipt, flags.dataSet, saved, engine);
    } catch (BadRequestException e) {
      if (flags.dataSet != null || receipt.pairs().isEmpty()) {
        throw e;
      }
      report.add(UNCHECKED.because("The held-out samples: " + Errors.describe(e)));
      return null;
    }
  }

  /** False if the engine was tried on the pairs and does not run. */
  private boolean pairsRun(Workload saved, boolean hasSamples)
      throws IOException, InterruptedException {
    try {
      return receipt.pairs().isEmpty() || new PairRevalidation(receipt, engine).run(saved);
    } catch (BadRequestException e) {
      if (!hasSamples) {
        throw e;
      }
      report.add(UNCHECKED.because("The job's pairs: " + Errors.describe(e)));
      return true;
    }
  }

  private Optional<List<Tensor>> timedInputs(@Nullable SampleRevalidation samples, Path scratch)
      throws IOException {
    try {
      return Optional.of(engine.data().tensors(receipt.timing().inputs()));
    } catch (BadRequestException e) {
      if (samples == null && receipt.dataSet() == null) {
        throw e;
      }
      Optional<List<Tensor>> others =
          samples == null ? Optional.empty() : samples.timedInputs(scratch);
      report.add(
          others.isPresent()
              ? NOTE.because(
                  "The timed inputs are not at hand, so samples of their shapes are timed.")
              : UNCHECKED.because("Speed: " + Errors.describe(e)));
      return others;
    }
  }

  /** The job's workload, without its pairs and its data set. */
  private Workload workload(List<Tensor> timedInputs, @Nullable ServingPlan serving) {
    return new Workload(
        engine.data().model(),
        receipt.build().profiles(),
        List.of(),
        timedInputs,
        accuracy,
        receipt.build().options(),
        PATIENCE_SECONDS,
        List.of(),
        false,
        null,
        serving);
  }

  /** Says whether the engine runs. */
  private boolean time(Workload workload) throws InterruptedException {
    Receipt.TimingRecord timing = receipt.timing();
    List<Latency> loads =
        engine.time(
            workload, timing.requested(), timing.inFinal(), timing.hadCudaGraph(), flags.loads);
    if (loads.isEmpty()) {
      return false;
    }
    report.timed(Latency.medianOf(loads));
    report.add(Retiming.compare(receipt.result().timeMs(), loads, flags.maxSlowdown));
    if (timing.loads().stream().anyMatch(Latency::cudaGraph) && !loads.get(0).cudaGraph()) {
      report.add(NOTE.because("The recorded time is with a CUDA graph, and this one without."));
    }
    return true;
  }
}
