/** The service that accepts requests and drives each job to its end. */
@NullMarked
package dev.routetuner.expander;

import org.jspecify.annotations.NullMarked;
