package dev.routetuner.builder.tensorrt;

import dev.routetuner.builder.backend.Backend;
import dev.routetuner.common.artifact.Artifact;
import dev.routetuner.common.request.BuilderOptions;
import dev.routetuner.common.work.Profile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Builder options for a test, at optimisation level 0 unless it says otherwise. */
final class Flags {
  Integer level = 0;
  Integer auxStreams;
  boolean noTf32;
  Map<String, Long> pools = Map.of();
  String sparsity;
  String tacticSources;
  List<String> precisions = List.of();
  Path calibration;
  List<String> layerPrecisions = List.of();
  String constraints;
  List<String> inputFormats = List.of();
  List<String> outputFormats = List.of();
  boolean versionCompatible;
  String hardware;
  List<Profile> profiles = List.of();
  Map<String, String> knobs = Map.of();

  Backend.BuildOrder order(Path model, Path engine) throws IOException {
    BuilderOptions options =
        new BuilderOptions(
            level,
            auxStreams,
            noTf32,
            pools,
            sparsity,
            tacticSources,
            precisions,
            calibration == null ? null : Artifact.of(calibration),
            layerPrecisions,
            constraints,
            inputFormats,
            outputFormats,
            versionCompatible,
            hardware);
    return new Backend.BuildOrder(model, knobs, profiles, options, calibration, engine);
  }
}
