/** Runs a program as a validator. */
@NullMarked
package dev.routetuner.validator.command;

import org.jspecify.annotations.NullMarked;
