/** The host-wide lock that gives a measurement its device to itself. */
@NullMarked
package dev.routetuner.common.device;

import org.jspecify.annotations.NullMarked;
