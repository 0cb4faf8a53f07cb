/** One job's decisions, apart from Kafka: what to plan, emit, give up and remove. */
@NullMarked
package dev.routetuner.expander.drive;

import org.jspecify.annotations.NullMarked;
