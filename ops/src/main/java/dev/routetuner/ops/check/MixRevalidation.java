package dev.routetuner.ops.check;

import static dev.routetuner.ops.check.Finding.Kind.NOTE;
import static dev.routetuner.ops.check.Finding.Kind.OK;
import static dev.routetuner.ops.check.Finding.Kind.RETUNE;

import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.ServingPlan;
import dev.routetuner.core.request.TimedShape;
import dev.routetuner.core.request.Timing;
import dev.routetuner.core.request.Workload;
import dev.routetuner.core.result.ServingResult;
import dev.routetuner.core.trial.Latency;
import dev.routetuner.expander.Expander;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What the check of an engine that was tuned for a server adds: its mix, and its latency bound. */
record MixRevalidation(Receipt receipt, ServingResult serving, SavedEngine engine) {
  /** The recorded mix, with its inputs in the store. */
  ServingPlan plan() throws IOException {
    List<TimedShape> mix = new ArrayList<>();
    boolean generated = false;
    for (Receipt.MixShape shape : receipt.timing().mix()) {
      List<Tensor> inputs = new ArrayList<>();
      for (Receipt.Data input : shape.inputs()) {
        try {
          inputs.addAll(engine.data().tensors(List.of(input)));
        } catch (BadRequestException notAtHand) {
          inputs.add(Expander.generateAgain(input.tensor(), receipt.seed(), engine.data().store()));
          generated = true;
        }
      }
      mix.add(
          new TimedShape(
              inputs, shape.weight(), shape.rows(), shape.cudaGraph(), Map.of(), Map.of()));
    }
    if (generated) {
      engine
          .report()
          .add(NOTE.because("Some timed inputs are not at hand, so generated ones are timed."));
    }
    return new ServingPlan(mix, serving.batchedInputs(), List.of(), List.of());
  }

  /** Holds the engine to the job's bound, if it had one, on as many inferences as a job takes. */
  void checkBound(Workload workload) throws InterruptedException {
    Double boundMs = serving.maxComputeLatencyMs();
    if (boundMs == null) {
      return;
    }
    Timing asked = receipt.timing().requested();
    Timing confirming =
        new Timing(
            asked.warmUpMs(),
            0,
            Serving.CONFIRMING_INFERENCES,
            asked.cudaGraph(),
            asked.includeTransfers(),
            asked.rankBy());
    for (Latency load :
        engine.time(workload, confirming, false, receipt.timing().hadCudaGraph(), 1)) {
      engine.report().bounded(load.worstP99Ms());
      engine.report().add(judge(load, boundMs));
    }
  }

  static Finding judge(Latency load, double boundMs) {
    boolean within = load.worstP99Ms() <= boundMs;
    return (within ? OK : RETUNE)
        .because(
            String.format(
                Locale.ROOT,
                "The p99 of %d fresh inferences is %.4g ms without queueing, %s the bound of %.4g ms.",
                load.iterations(),
                load.worstP99Ms(),
                within ? "within" : "beyond",
                boundMs));
  }
}
