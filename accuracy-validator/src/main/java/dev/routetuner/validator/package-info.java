/** The service that judges each built engine, and the validators that it has installed. */
@NullMarked
package dev.routetuner.validator;

import org.jspecify.annotations.NullMarked;
