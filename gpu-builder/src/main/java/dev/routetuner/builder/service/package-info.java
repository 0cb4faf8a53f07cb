/** The builder service, which takes work from its pools' queues and has workers do it. */
@NullMarked
package dev.routetuner.builder.service;

import org.jspecify.annotations.NullMarked;
