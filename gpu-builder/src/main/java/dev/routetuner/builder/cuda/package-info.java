/** The CUDA driver and NVML, reached through their C interfaces. */
@NullMarked
package dev.routetuner.builder.cuda;

import org.jspecify.annotations.NullMarked;
