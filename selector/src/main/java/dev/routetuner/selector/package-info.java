/** The Kafka Streams service that folds each job's log into its running best and its result. */
@NullMarked
package dev.routetuner.selector;

import org.jspecify.annotations.NullMarked;
