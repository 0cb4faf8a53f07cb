package dev.routetuner.builder.service;

import dev.routetuner.builder.backend.BackendException;
import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.work.WorkItem;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.tensor.TensorFile;
import dev.routetuner.onnx.precision.BiasCorrection;
import dev.routetuner.onnx.precision.Calibration;
import dev.routetuner.onnx.precision.CalibrationModel;
import dev.routetuner.onnx.precision.ModelRunner;
import dev.routetuner.onnx.precision.PrecisionChoice;
import dev.routetuner.onnx.precision.Sensitivity;
import dev.routetuner.onnx.precision.Target;
import dev.routetuner.platform.kafka.WorkQueue;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Measures a model's activations on the CPU, once for all of a job's routes that need the same. */
final class Calibrating {
  private static final Logger log = LoggerFactory.getLogger(Calibrating.class);

  private final CpuWorkers cpu;
  private final ArtifactStore store;
  private final LocalModels models;
  private final Scratch scratch;
  private final SharedAnswers<Subject, Calibration> measured = new SharedAnswers<>();

  /** {@code question} is all else that decides the answer. */
  private record Subject(Model model, List<List<Tensor>> samples, List<Object> question) {}

  /** One step of a calibration, with the model's file and a folder of its own. */
  private interface Step {
    Calibration measure(
        Path model,
        List<List<TensorFile>> samples,
        ModelRunner<BackendException> runner,
        Path folder)
        throws BackendException, IOException, InterruptedException;
  }

  Calibrating(CpuWorkers cpu, ArtifactStore store, LocalModels models, Scratch scratch) {
    this.cpu = cpu;
    this.store = store;
    this.models = models;
    this.scratch = scratch;
  }

  /** The caller must hold no device, since this takes the CPU and may wait for another thread. */
  Calibration of(WorkItem work, PrecisionChoice choice, Target target)
      throws BackendException, IOException, InterruptedException {
    if (!choice.needsCalibration()) {
      return Calibration.NONE;
    }
    try (WorkQueue.StandIn standIn = cpu.freeSlot()) {
      return calibrate(work, choice, target);
    }
  }

  private Calibration calibrate(WorkItem work, PrecisionChoice choice, Target target)
      throws BackendException, IOException, InterruptedException {
    Calibration ranges =
        once(
            work,
            List.of("ranges", choice.readings(target)),
            (model, samples, runner, folder) ->
                CalibrationModel.measure(model, choice.readings(target), samples, runner, folder));
    Calibration corrected =
        !choice.correctsBias()
            ? ranges
            : once(
                work,
                List.of("bias", choice.rounding(), target),
                (model, samples, runner, folder) ->
                    BiasCorrection.measure(model, choice, target, ranges, samples, runner, folder));
    return choice.keepWorst() == 0 || work.workload().calibrationSamples().isEmpty()
        ? corrected
        : once(
            work,
            List.of("sensitivity", choice.rounding(), choice.correctsBias(), target),
            (model, samples, runner, folder) ->
                Sensitivity.measure(
                    model, choice, target, corrected, samples.get(0), runner, folder));
  }

  private Calibration once(WorkItem work, List<Object> question, Step step)
      throws BackendException, IOException, InterruptedException {
    return measured.get(
        new Subject(work.workload().model(), work.workload().calibrationSamples(), question),
        () ->
            cpu.run(
                CpuTurns.Urgency.CALIBRATION,
                (workers, giveWay) -> {
                  long start = System.nanoTime();
                  Calibration result = measure(work, step, workers);
                  log.info(
                      "Measured the {} in {} s",
                      question.get(0),
                      Duration.ofNanos(System.nanoTime() - start).toSeconds());
                  return result;
                }));
  }

  private Calibration measure(WorkItem work, Step step, WorkerPool workers)
      throws BackendException, IOException, InterruptedException {
    try (JobFolders.Lease<Path> model = models.original(work);
        Scratch.Folder folder = scratch.newFolder("calibration")) {
      List<List<TensorFile>> samples = new ArrayList<>();
      for (List<Tensor> sample : work.workload().calibrationSamples()) {
        samples.add(TensorFile.fetchAll(sample, store));
      }
      return step.measure(
          model.content(),
          samples,
          (file, inputs) -> run(work, file, inputs, workers),
          folder.path());
    } catch (BackendException e) {
      throw new BackendException(
          e.failure().kind(),
          "int8 needs a calibration on the CPU, which failed. " + e.failure().message());
    }
  }

  private static List<List<TensorFile>> run(
      WorkItem work, Path model, List<List<TensorFile>> samples, WorkerPool workers)
      throws BackendException, IOException, InterruptedException {
    Duration limit = CpuWorkers.limit(work, samples.size());
    return workers.use(
        worker ->
            worker.run(
                model,
                Map.of(),
                samples,
                model.resolveSibling("outputs"),
                new Deadline("Calibrating", limit)));
  }
}
