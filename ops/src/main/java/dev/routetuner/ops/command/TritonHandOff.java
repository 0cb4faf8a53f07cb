package dev.routetuner.ops.command;

import dev.routetuner.client.triton.TritonExport;
import dev.routetuner.core.job.JobState;
import dev.routetuner.core.job.JobStatus;
import dev.routetuner.core.result.JobResult;
import dev.routetuner.files.store.ArtifactStore;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;

/** {@code --exportTriton}, for the commands that take it. */
public final class TritonHandOff {
  private TritonHandOff() {}

  /** A server may load a new version at once, so only the winner of a job that is over gets one. */
  public static void write(
      Path model,
      JobState state,
      JobResult result,
      ArtifactStore store,
      TritonExport.ReceiptWriter receipt,
      PrintStream out)
      throws IOException {
    if (result.winner() == null) {
      out.println(model + " was not changed: there is no winner.");
    } else if (!state.stage().ended() || state.stage() == JobStatus.Stage.FAILED) {
      out.println(model + " was not changed: the job has not finished.");
    } else {
      TritonExport.write(model, state, result, store, receipt, out);
    }
  }
}
