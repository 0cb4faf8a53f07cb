/** Tensors read from mapped files, so that their size costs no heap. */
@NullMarked
package dev.routetuner.validator.view;

import org.jspecify.annotations.NullMarked;
