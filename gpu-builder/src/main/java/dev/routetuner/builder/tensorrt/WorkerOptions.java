package dev.routetuner.builder.tensorrt;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a survey tells a worker, through {@link Launch#options()}. */
record WorkerOptions(
    String device,
    Path libraryFolder,
    int major,
    Path jniFolder,
    Path cacheFolder,
    @Nullable Path timingCacheFile,
    List<Path> staticPlugins,
    List<Path> dynamicPlugins) {

  static WorkerOptions fromMap(Map<String, String> map) {
    String timingCache = map.get("timingCacheFile");
    return new WorkerOptions(
        get(map, "device"),
        Path.of(get(map, "libraryFolder")),
        Integer.parseInt(get(map, "major")),
        Path.of(get(map, "jniFolder")),
        Path.of(get(map, "cacheFolder")),
        timingCache == null ? null : Path.of(timingCache),
        getPaths(map, "staticPlugin"),
        getPaths(map, "dynamicPlugin"));
  }

  Map<String, String> toMap() {
    Map<String, String> map = new TreeMap<>();
    map.put("device", device);
    map.put("major", Integer.toString(major));
    put(map, "libraryFolder", libraryFolder);
    put(map, "jniFolder", jniFolder);
    put(map, "cacheFolder", cacheFolder);
    if (timingCacheFile != null) {
      put(map, "timingCacheFile", timingCacheFile);
    }
    for (int i = 0; i < staticPlugins.size(); i++) {
      put(map, "staticPlugin" + i, staticPlugins.get(i));
    }
    for (int i = 0; i < dynamicPlugins.size(); i++) {
      put(map, "dynamicPlugin" + i, dynamicPlugins.get(i));
    }
    return map;
  }

  List<Path> plugins() {
    return Stream.concat(staticPlugins.stream(), dynamicPlugins.stream()).toList();
  }

  private static void put(Map<String, String> map, String key, Path path) {
    map.put(key, path.toAbsolutePath().toString());
  }

  private static String get(Map<String, String> map, String key) {
    return requireNonNull(map.get(key), key);
  }

  private static List<Path> getPaths(Map<String, String> map, String key) {
    return IntStream.iterate(0, i -> map.containsKey(key + i), i -> i + 1)
        .mapToObj(i -> Path.of(get(map, key + i)))
        .toList();
  }
}
