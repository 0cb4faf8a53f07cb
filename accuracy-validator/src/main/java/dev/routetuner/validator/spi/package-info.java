/** The interface that validator plug-ins implement, which needs nothing but the JDK. */
@NullMarked
package dev.routetuner.validator.spi;

import org.jspecify.annotations.NullMarked;
