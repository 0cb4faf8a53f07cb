package dev.routetuner.ops.benchmark;

import dev.routetuner.builder.worker.Deadline;
import dev.routetuner.builder.worker.WorkerPool;
import dev.routetuner.common.tensor.Npy;
import dev.routetuner.common.tensor.TensorFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Runs a saved TensorRT engine in a fresh process, and writes its first output as .npy. */
public final class RunEngine {
  private RunEngine() {}

  /**
   * Takes a model, its engine, a scratch folder, and .npz inputs. The outputs are 0.npy and so on.
   */
  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[2]);
    List<Subject> subjects = new ArrayList<>();
    for (String npz : Arrays.asList(args).subList(3, args.length)) {
      subjects.add(Subject.of(Path.of(args[0]), npz, folder));
    }
    try (WorkerPool process = subjects.get(0).newProcess()) {
      List<List<TensorFile>> outputs =
          process.use(
              worker ->
                  worker.run(
                      Path.of(args[1]),
                      Map.of(),
                      subjects.stream().map(Subject::inputs).toList(),
                      folder.resolve("outputs"),
                      new Deadline("The run", Subject.PATIENCE)));
      for (int i = 0; i < outputs.size(); i++) {
        Npy.write(outputs.get(i).get(0), folder.resolve(i + ".npy"));
      }
    }
  }
}
