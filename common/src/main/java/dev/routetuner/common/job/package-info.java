/** A job's log, and the fold that turns it into the job's state and result. */
@NullMarked
package dev.routetuner.common.job;

import org.jspecify.annotations.NullMarked;
