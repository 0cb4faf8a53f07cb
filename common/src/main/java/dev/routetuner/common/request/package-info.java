/** What a client asks for. */
@NullMarked
package dev.routetuner.common.request;

import org.jspecify.annotations.NullMarked;
