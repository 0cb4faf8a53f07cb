package dev.routetuner.ops.cli.options;

import dev.routetuner.client.input.RouteFile;
import dev.routetuner.client.text.Text;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Search;
import dev.routetuner.core.space.SearchMode;
import dev.routetuner.ops.command.FlagNames;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which routes to try. */
final class SearchFlags {
  @Option(
      names = FlagNames.TUNE_BUILD_ROUTES,
      paramLabel = "EXPRESSION",
      description =
          "The knobs to search, in quotes: '-a=[x|y] -b=z' varies -a and fixes -b. Without one, auto searches every knob.")
  @Nullable String expression;

  @Option(
      names = FlagNames.TUNE_BUILD_ROUTE_FILE,
      paramLabel = "FILE",
      description = "The expression as a file, one knob a line; # starts a comment.")
  @Nullable Path routeFile;

  @Option(
      names = "--tuningSearch",
      paramLabel = "SEARCH",
      description =
          "auto (default without an expression): screens many knobs at once and combines the best. deep: auto, then slow builds. fast (default with one): one change at a time. full: every combination. mixed, mixed-fast: fast, then combinations of the knobs that helped.")
  @Nullable String searchName;

  @Option(
      names = FlagNames.SET_BUILD_ROUTE,
      paramLabel = "ROUTE",
      description = "Build this one route instead of searching.")
  @Nullable String singleRoute;

  @Option(
      names = FlagNames.START_FROM,
      paramLabel = "RECEIPT|RESULT",
      description =
          "Have auto or deep try an earlier job's winner and finalists first, after new weights, a new TensorRT or a new GPU. All are validated and timed anew.")
  @Nullable Path startFrom;

  @Option(names = "--dryRun", description = "Print the routes and build nothing.")
  boolean dryRun;

  @Option(
      names = FlagNames.HELP_BUILD_ROUTE,
      arity = "0..1",
      paramLabel = "KNOB",
      description = "Print the back end's knobs, or one of them, as JSON.")
  @Nullable String knobHelp;

  @Option(
      names = FlagNames.KNOB_DATABASE,
      paramLabel = "FILE",
      description = "Knobs as --helpBuildRoute prints them, so that --dryRun needs no GPU.")
  @Nullable Path knobDatabase;

  @Option(
      names = FlagNames.TUNING_TIME_OUT,
      paramLabel = "SECONDS",
      description = "Stop the search then and keep the best so far. Default: -1, never.")
  @Nullable Integer timeOut;

  @Option(
      names = FlagNames.BUILD_TIME_OUT,
      paramLabel = "SECONDS",
      description = "Give up on a route whose build takes longer. Default: 3600.")
  int buildTimeOut = 3600;

  @Option(
      names = "--minGain",
      paramLabel = "PERCENT",
      description = "The smallest gain that replaces the default route. Default: 1.")
  double minGainPercent = 1;

  @Option(
      names = "--noFingerprints",
      description = "Time every engine, even one with the same kernels and outputs as another.")
  boolean noFingerprints;

  @Option(
      names = "--keepPrecision",
      description = "Keep auto and deep from lowering precision to spend the accuracy limit.")
  boolean keepPrecision;

  @Option(
      names = "--noAccuracyCheck",
      description =
          "Run auto and deep without the strict limit that they apply when you give none.")
  boolean noAccuracyCheck;

  @Option(
      names = FlagNames.MAX_DEVICE_MEMORY,
      paramLabel = "SIZE",
      description =
          "Reject an engine whose file and scratch memory are larger, in MiB or as 2G. With traffic or streams, every instance and context of a server counts.")
  @Nullable String maxDeviceMemory;

  /** The route file's content. The file may be a pipe, so it is read only once. */
  private @Nullable String fromFile;

  void check(boolean accuracyChecked) {
    if (noAccuracyCheck && accuracyChecked) {
      throw new BadRequestException(
          "--noAccuracyCheck does not go with a threshold, a validator or a metric. Leave out one or the other.");
    }
    if (Stream.of(expression, routeFile, singleRoute).filter(Objects::nonNull).count() > 1) {
      throw new BadRequestException(
          "Give only one of --tuneBuildRoutes, --tuneBuildRouteFile and --setBuildRoute.");
    }
    if (expression != null && expression.isBlank()) {
      throw new BadRequestException(
          "--tuneBuildRoutes is empty. Name a knob, as in '-knob=[a|b]', or leave the flag out.");
    }
    if (singleRoute != null && searchName != null) {
      throw new BadRequestException(
          "--setBuildRoute builds one route. Leave out --tuningSearch, or use --tuneBuildRoutes.");
    }
    if (singleRoute == null && mode() == SearchMode.SINGLE) {
      throw new BadRequestException(
          "--tuningSearch cannot be 'single'. Use --setBuildRoute to build one route.");
    }
    if (dryRun && mode().adaptive()) {
      throw new BadRequestException(
          "--dryRun cannot list --tuningSearch=%s, whose later routes depend on timings. %s"
              .formatted(
                  mode().label(),
                  mode().automatic()
                      ? "Give an expression with --tuneBuildRoutes, and --tuningSearch=fast or full."
                      : "--tuningSearch=fast lists its first phase."));
    }
    if (startFrom != null && (!mode().automatic() || expression != null || routeFile != null)) {
      throw new BadRequestException(
          "--startFrom leads a search of every knob, by auto or deep. Leave it out, or leave out the routes and --tuningSearch.");
    }
    checkTimeOut();
    Values.atLeast(FlagNames.BUILD_TIME_OUT, buildTimeOut, 1);
  }

  void checkTimeOut() {
    if (timeOut != null) {
      Values.atLeast(FlagNames.TUNING_TIME_OUT, timeOut, -1);
    }
  }

  Search search(List<String> earlierRoutes) {
    if (routeFile != null && fromFile == null) {
      fromFile = RouteFile.read(routeFile);
    }
    String text =
        Stream.of(expression, fromFile, singleRoute).filter(Objects::nonNull).findAny().orElse("");
    Typography.requireNone(
        routeFile != null
            ? "The route file " + routeFile
            : singleRoute != null ? FlagNames.SET_BUILD_ROUTE : FlagNames.TUNE_BUILD_ROUTES,
        text);
    Search unlimited =
        new Search(
            mode().label(),
            Text.DEFAULT_ROUTE.equals(singleRoute) ? "" : text,
            null,
            minGainPercent / 100,
            !noFingerprints,
            keepPrecision,
            noAccuracyCheck,
            maxDeviceMemory == null
                ? null
                : Values.bytes(FlagNames.MAX_DEVICE_MEMORY, maxDeviceMemory),
            earlierRoutes);
    return timeOut == null ? unlimited : unlimited.limitedTo(timeOut);
  }

  SearchMode mode() {
    if (singleRoute != null) {
      return SearchMode.SINGLE;
    }
    if (searchName != null) {
      return SearchMode.parse(searchName);
    }
    return expression == null && routeFile == null ? SearchMode.AUTO : SearchMode.FAST;
  }
}
