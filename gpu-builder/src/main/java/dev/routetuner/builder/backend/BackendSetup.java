package dev.routetuner.builder.backend;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operator's choices for a back end. None of these can come from a request.
 *
 * @param devices GPU ordinals; empty for all
 * @param cacheFolder where timing caches and unpacked libraries are kept between jobs
 * @param timingCacheFile a timing cache to use instead of the one in {@code cacheFolder}
 * @param staticPlugins libraries that register their plug-ins when loaded
 * @param dynamicPlugins libraries to load through TensorRT's plug-in registry
 */
public record BackendSetup(
    @Nullable Path tensorrtHome,
    List<Integer> devices,
    Path cacheFolder,
    @Nullable Path timingCacheFile,
    List<Path> staticPlugins,
    List<Path> dynamicPlugins) {}
