/** The content-addressed store of models, tensors and engines, and safe ways to write files. */
@NullMarked
package dev.routetuner.common.artifact;

import org.jspecify.annotations.NullMarked;
