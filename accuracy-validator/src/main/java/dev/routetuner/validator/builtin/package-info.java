/** The losses and the other validators that are always installed. */
@NullMarked
package dev.routetuner.validator.builtin;

import org.jspecify.annotations.NullMarked;
