/** What the commands share: exit codes, flag parsing, signals and the installation. */
@NullMarked
package dev.routetuner.ops.command;

import org.jspecify.annotations.NullMarked;
