package dev.routetuner.ops.cli.demo;

import dev.routetuner.builder.Backends;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Shell;
import dev.routetuner.core.request.PoolChoice;
import dev.routetuner.ops.cli.options.TuneOptions;
import dev.routetuner.ops.cli.tune.TuneCommand;
import dev.routetuner.ops.command.ExitCode;
import dev.routetuner.ops.command.FlagNames;
import dev.routetuner.ops.command.ProductHome;
import dev.routetuner.ops.command.Terminal;
import dev.routetuner.ops.setup.DataFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Prints a {@code tune} line for all-MiniLM-L6-v2 and runs it. */
public final class Demo {
  private static final String USAGE =
      """
      Usage: routetuner demo [FLAGS OF tune]

      Tunes all-MiniLM-L6-v2 on four tokenised sentences, with TensorRT where it is usable and else
      on the CPU, and prints the tune line that it runs. A flag that you add replaces the demo's own.
      On the CPU its loose limit admits int8; add --accuracyThreshold=1e-4 to see that rejected.
      The inputs and the engine go to the folder 'demo' in the data folder.
      """;

  private static final String GPU_ROUTES =
      "-kgen:tiling=[0|1|2] -transpose_fusion=[on|off] -match_gelu=[on|off] -late_h_fusion=[on|off] -copy_ppg=[on|off] -fc_lowering=[on|off] -builder:aux_streams=[0|2]";
  private static final String CPU_ROUTES =
      "-precision:matmul=[keep|int8] -opt_level=[off|basic|extended|all] -threads=[1]";

  private Demo() {}

  public static int run(List<String> args, Terminal terminal) throws IOException {
    if (!ProductHome.has("share/demo")) {
      throw new BadRequestException(
          "This package has no demo model, which the Python wheel leaves out. Run ./routetuner demo in a clone.");
    }
    Path model = ProductHome.file("share/demo/all-minilm-l6-v2.onnx");
    TuneOptions given =
        TuneOptions.parse(
            merge(List.of(FlagNames.ONNX + "=" + model, "--accuracyThreshold=1"), args));
    if (given.help()) {
      terminal.out().print(USAGE);
      return ExitCode.OK;
    }
    DataFolder data = DataFolder.of(given.dataDir()).create();
    String backend =
        hasFlag(args, FlagNames.BACKEND)
            ? given.poolChoice().backend()
            : chooseBackend(given, data, terminal);
    boolean gpu = backend.equals(PoolChoice.TENSORRT);
    Path folder = data.root().resolve("demo");
    WordPieces tokeniser =
        new WordPieces(ProductHome.file("share/demo/all-minilm-l6-v2-tokenizer.json"));
    List<String> own =
        new ArrayList<>(
            List.of(
                FlagNames.BACKEND + "=" + backend,
                FlagNames.ONNX + "=" + model,
                "--loadInputs=" + DemoInputs.write(tokeniser, DemoInputs.sentences(), folder),
                "--accuracyAlgorithm=cos",
                FlagNames.ACCURACY_THRESHOLD + "=" + (gpu ? "1e-4" : "0.1"),
                "--duration=1",
                FlagNames.SAVE_ENGINE
                    + "="
                    + folder.resolve(gpu ? "minilm.plan" : "minilm.tuned.onnx")));
    if (!hasFlag(args, FlagNames.TUNE_BUILD_ROUTE_FILE)
        && !hasFlag(args, FlagNames.SET_BUILD_ROUTE)) {
      own.add(2, FlagNames.TUNE_BUILD_ROUTES + "=" + (gpu ? GPU_ROUTES : CPU_ROUTES));
    }
    List<String> line = merge(own, args);
    terminal
        .out()
        .print(
            "routetuner tune \\\n  "
                + line.stream().map(Shell::quote).collect(Collectors.joining(" \\\n  "))
                + "\n\n");
    return TuneCommand.run(line, terminal);
  }

  private static String chooseBackend(TuneOptions given, DataFolder data, Terminal terminal) {
    String problem =
        Backends.plain(given.tensorrtHome(), data.caches()).survey(PoolChoice.TENSORRT).problem();
    terminal
        .out()
        .print(
            problem == null
                ? "Tuning all-MiniLM-L6-v2 with TensorRT. The first build takes a minute or two.\n\n"
                : "TensorRT is not usable here (routetuner doctor says why), so this tunes\nall-MiniLM-L6-v2 with ONNX Runtime on the CPU.\n\n");
    return problem == null ? PoolChoice.TENSORRT : PoolChoice.ONNXRUNTIME;
  }

  private static List<String> merge(List<String> own, List<String> added) {
    return Stream.concat(
            own.stream().filter(flag -> !hasFlag(added, flag.substring(0, flag.indexOf('=')))),
            added.stream())
        .toList();
  }

  private static boolean hasFlag(List<String> args, String name) {
    return args.stream().anyMatch(arg -> arg.equals(name) || arg.startsWith(name + "="));
  }
}
