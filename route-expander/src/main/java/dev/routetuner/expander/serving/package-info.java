/** The searches that follow that of routes: profiles, streams and batch sizes. */
@NullMarked
package dev.routetuner.expander.serving;

import org.jspecify.annotations.NullMarked;
