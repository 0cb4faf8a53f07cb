/** The command that says what this machine can do. */
@NullMarked
package dev.routetuner.ops.doctor;

import org.jspecify.annotations.NullMarked;
