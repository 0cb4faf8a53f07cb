/** Reads the file of {@code --traffic}, and reduces it to a few shapes. */
@NullMarked
package dev.routetuner.client.traffic;

import org.jspecify.annotations.NullMarked;
