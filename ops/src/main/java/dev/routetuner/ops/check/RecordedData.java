package dev.routetuner.ops.check;

import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.data.Artifact;
import dev.routetuner.core.data.Tensor;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Model;
import dev.routetuner.core.request.Sample;
import dev.routetuner.expander.Expander;
import dev.routetuner.files.store.ArtifactStore;
import dev.routetuner.files.store.Manifests;
import dev.routetuner.onnx.io.ModelFiles;
import dev.routetuner.ops.check.Receipt.Data;
import dev.routetuner.ops.check.Receipt.Origin;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gathers the tensors and the model of a receipt in a store, each verified by its digest. */
final class RecordedData {
  private final Receipt receipt;
  private final Map<Artifact, Path> found;
  private final ArtifactStore kept;
  private final ArtifactStore store;

  /** Takes what {@code found} lacks from {@code kept}, where jobs leave what they were given. */
  RecordedData(
      Receipt receipt, Map<Artifact, Path> found, ArtifactStore kept, ArtifactStore store) {
    this.receipt = receipt;
    this.found = found;
    this.kept = kept;
    this.store = store;
  }

  ArtifactStore store() {
    return store;
  }

  /** Given and generated tensors, in the store. */
  List<Tensor> tensors(List<Data> tensors) throws IOException {
    for (Data data : tensors) {
      Tensor tensor = data.tensor();
      if (data.origin() == Origin.RESIZED) {
        resizeAgain(tensor);
      }
      if ((data.origin() == Origin.DATA_SET || data.origin() == Origin.RESIZED) && lacks(tensor)) {
        Expander.generateAgain(tensor, receipt.seed(), store);
      }
      if (data.origin() != Origin.SEED) {
        copy("the tensor '" + data.name() + "'", tensor.data(), store);
      } else if (!store.contains(tensor.data())
          && !Expander.generateAgain(tensor, receipt.seed(), store).equals(tensor)) {
        throw new BadRequestException(
            "Seed %d does not give the recorded input '%s'. Use the receipt and the routetuner version that the job had."
                .formatted(receipt.seed(), data.name()));
      }
    }
    return tensors.stream().map(Data::tensor).toList();
  }

  /** Tries each given input of its name as the source of {@code tensor}, until that is at hand. */
  private void resizeAgain(Tensor tensor) throws IOException {
    for (Receipt.RecordedPair pair : receipt.pairs()) {
      for (Data given : pair.inputs()) {
        if (given.origin() == Origin.GIVEN && given.name().equals(tensor.name()) && lacks(tensor)) {
          Expander.tileAgain(tensor, tensors(List.of(given)).get(0), store);
        }
      }
    }
  }

  private boolean lacks(Tensor tensor) throws IOException {
    return !store.contains(tensor.data()) && !kept.contains(tensor.data());
  }

  /** The model's files by their digests; only {@link #gatherModel} puts them in the store. */
  Model model() {
    return new Model(
        receipt.model().content(),
        receipt.weights().stream()
            .map(each -> new Model.WeightFile(each.location(), each.file().content()))
            .toList(),
        "");
  }

  void gatherModel() throws IOException {
    copy("the model", receipt.model().content(), store);
    for (Receipt.Weights each : receipt.weights()) {
      copy("the weights '" + each.location() + "'", each.file().content(), store);
    }
    // This refuses a model that reaches for other files than these.
    ModelFiles.signature(model(), store);
  }

  /** Gathers the samples that the job held out, and gives their manifest. */
  Artifact gatherHeldOut(Receipt.DataSetRecord dataSet) throws IOException {
    Artifact manifest = requireNonNullElse(dataSet.holdOut(), dataSet.heldOutPart()).content();
    if (!store.contains(manifest) && !kept.contains(manifest)) {
      throw new BadRequestException(
          "--revalidate needs samples to judge the engine on. Give some with --dataSet=PATH, or name the job's --dataDir, which keeps the held-out ones.");
    }
    copy("the held-out samples", manifest, store);
    for (Sample sample : Manifests.read(manifest, Sample.class, store)) {
      List<Artifact> files = new ArrayList<>(sample.labels().values());
      sample.inputs().forEach(input -> files.add(input.data()));
      sample.references().forEach(reference -> files.add(reference.data()));
      for (Artifact file : files) {
        copy("the held-out sample '" + sample.name() + "'", file, store);
      }
    }
    return manifest;
  }

  /**
   * How many of a manifest's samples the job had and did not hold out. Without the job's data
   * folder, only the very same data set is known again, and then all of it counts.
   */
  long countSeen(Receipt.DataSetRecord dataSet, Artifact manifest) throws IOException {
    List<Sample> samples = Manifests.read(manifest, Sample.class, store);
    Artifact given = dataSet.samples().content();
    Artifact heldOut = dataSet.heldOutPart().content();
    if (!kept.contains(given) || !kept.contains(heldOut)) {
      return manifest.equals(given) ? samples.size() : 0;
    }
    Set<Set<Tensor>> seen = new HashSet<>();
    Manifests.read(given, Sample.class, kept).forEach(each -> seen.add(Set.copyOf(each.inputs())));
    Manifests.read(heldOut, Sample.class, kept)
        .forEach(each -> seen.remove(Set.copyOf(each.inputs())));
    return samples.stream().filter(each -> seen.contains(Set.copyOf(each.inputs()))).count();
  }

  /** Makes a private copy of the engine, so that what is loaded is what was compared. */
  void gatherEngine(ArtifactStore scope) throws IOException {
    copy("the engine", receipt.engine().content(), scope);
  }

  private void copy(String subject, Artifact content, ArtifactStore into) throws IOException {
    if (into.contains(content)) {
      return;
    }
    Path file = found.get(content);
    if (file == null && kept.contains(content)) {
      file = kept.fetch(content);
    }
    if (file == null || !into.put(file).equals(content)) {
      throw new BadRequestException(
          "--revalidate needs %s. Put its file beside the receipt, or name the job's --dataDir."
              .formatted(subject));
    }
  }
}
