package dev.routetuner.common.request;

/** What a request wants done. */
public sealed interface Action permits JobSpec, Cancel {}
