package dev.routetuner.builder.service;

import dev.routetuner.builder.worker.TimingPlan;
import dev.routetuner.common.work.Task;
import dev.routetuner.common.work.TimingOutcome;

/** Loads an entrant afresh on a device that nothing else uses, times it and frees it. */
@FunctionalInterface
interface Timekeeper {
  TimingOutcome time(Task.Entrant entrant, TimingPlan plan) throws InterruptedException;
}
