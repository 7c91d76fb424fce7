import { defineEffect } from '@onceward/core';
import { WorkerStats } from '@onceward/monitor';
import { afterEach, beforeEach, vi } from 'vitest';
import { Gates } from '../src/gates/index.ts';

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const effectWith = (options = {}) => defineEffect('call', { repeats: 'harmless', run() {}, ...options });
export const lanes = (count, prefix = 'p') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export function useSimulatedTime() {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());
}

/** One budget, booked as the store books it. */
export function budget(roundTrip = 1) {
  let next = 0;
  return async (limit, count, horizon) => {
    const now = performance.now();
    const interval = limit.per / limit.calls;
    const firstIn = Math.max(0, next - now);
    const granted = firstIn > horizon ? 0 : Math.min(count, Math.floor((horizon - firstIn) / interval) + 1);
    if (granted > 0) next = now + firstIn + granted * interval;
    await sleep(roundTrip);
    return { granted, firstIn };
  };
}

/** A sleep for thousands of partitions on one timer: the simulated clock searches all its timers at every step. */
function backlog() {
  const due = [];
  let timer;
  const arm = () => {
    clearTimeout(timer);
    if (due.length > 0) timer = setTimeout(wake, due[0].at - performance.now());
  };
  const wake = () => {
    while (due[0]?.at <= performance.now()) due.shift().resolve();
    arm();
  };
  return (delay) =>
    new Promise((resolve) => {
      const at = performance.now() + delay;
      const index = due.findLastIndex((entry) => entry.at <= at) + 1;
      due.splice(index, 0, { at, resolve });
      if (index === 0) arm();
    });
}

/** Drives gates as a worker does: deferred partitions come back, and failures that are not excused use attempts. */
export function simulatedWorker({ reserve = budget(), attempts = 10, retryDelay = () => 10, recordStart } = {}) {
  const stats = new WorkerStats();
  const gates = new Gates({ stats, concurrency: 256, reserve });
  const comeBackIn = backlog();
  const seen = { calls: [], deferrals: 0, finished: [], quarantined: [], longestWait: 0 };
  async function deliver(effect, lane, target, scope = '') {
    for (let failures = 0; ;) {
      const askedAt = performance.now();
      let entry = gates.enter(effect, scope, lane);
      if (entry instanceof Promise) entry = await entry;
      seen.longestWait = Math.max(seen.longestWait, performance.now() - askedAt);
      if (entry.kind === 'deferral') {
        seen.deferrals++;
        await comeBackIn(entry.delay);
        continue;
      }
      if (recordStart) await recordStart();
      if (!entry.start(performance.now())) {
        entry.leave('unused');
        continue;
      }
      seen.calls.push({ lane, at: performance.now() });
      const ok = await target(lane);
      const excused = entry.leave(ok ? 'succeeded' : 'failed');
      if (ok) return seen.finished.push(lane);
      if (!excused && ++failures > attempts) return seen.quarantined.push(lane);
      await sleep(retryDelay(Math.max(1, failures)));
    }
  }
  return { gates, stats, seen, deliver };
}

/** The most calls in any window of this length. */
export function busiest(times, window) {
  const sorted = times.toSorted((a, b) => a - b);
  let from = 0;
  return sorted.reduce((most, time, index) => {
    while (time - sorted[from] >= window) from++;
    return Math.max(most, index - from + 1);
  }, 0);
}
