/** What builders and validators announce about themselves. */
@NullMarked
package dev.routetuner.common.pool;

import org.jspecify.annotations.NullMarked;
