package dev.routetuner.common.request;

/** A record on the request topic. */
public record Request(String jobId, Action action) {}
