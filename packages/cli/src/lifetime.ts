import { setTimeout as delay } from 'node:timers/promises';
import { LONGEST_TIMER, OncewardError } from '@onceward/core';

/** Something that runs until it is stopped. */
export interface Service {
  stop(): Promise<void>;
  /** Settles if it cannot go on. It is then stopped. */
  ended?: Promise<unknown>;
}

// A terminal, npx and `onceward dev` may each pass on the same Ctrl-C. Only a later one means "now".
const ECHO_MILLISECONDS = 1000;

/** Resolves at the first SIGTERM or SIGINT, or when a parent that holds an IPC channel has gone. */
function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const request = (): void => {
      firstAt ??= performance.now();
      resolve();
    };
    process.on('SIGTERM', request).on('disconnect', request);
    process.on('SIGINT', () => {
      if (firstAt !== undefined && performance.now() - firstAt > ECHO_MILLISECONDS) process.exit(130);
      request();
    });
    // The parent may have gone while this process was loading.
    if (process.send && !process.connected) request();
  });
}

/**
 * Runs a service until a stop is requested, and returns or throws within `grace` of that request whatever the
 * service does. The request may come while it is still starting.
 */
export async function runUntilStopped(start: () => Promise<Service>, grace: number): Promise<void> {
  const requested = stopRequested();
  const stopped = start().then(async (service) => {
    if (process.connected) process.send?.('ready');
    await Promise.race([requested, service.ended ?? requested]).finally(() => service.stop());
  });
  const overdue = requested.then(async () => {
    // The rest is for the process to exit in.
    await delay(Math.min(grace - Math.min(grace / 10, 250), LONGEST_TIMER));
    throw new OncewardError('timeout', 'The grace period ended before a clean stop. Unfinished work is taken over.');
  });
  await Promise.race([stopped, overdue]);
}
