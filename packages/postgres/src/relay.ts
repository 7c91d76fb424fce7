import { setTimeout as sleep } from 'node:timers/promises';
import {
  checkApp,
  checkOptions,
  loggable,
  LONGEST_TIMER,
  OncewardError,
  toMilliseconds,
  type App,
  type Duration,
} from '@onceward/core';
import { defaultLogger } from '@onceward/monitor';
import { declarationOf, openStore, type RedisTarget } from '@onceward/store';
import type { Pool } from 'pg';
import type { Logger } from 'pino';
import { Batches } from './batches.ts';
import { Routing } from './routing.ts';
import { checkPool, sqlStateOf } from './session.ts';
import { tidyReceipts } from './upkeep.ts';

/** Options of {@link startRelay}. */
export interface RelayOptions {
  pool: Pool;
  /** A URL or ioredis options. Default: `REDIS_URL`. */
  redis?: RedisTarget | undefined;
  /** How many replicas must have an event before its row is deleted. Default: 1 once the store has had one. */
  replicas?: number | undefined;
  /** The longest pause between two looks at an empty outbox. Default 100 ms. */
  pollInterval?: Duration | undefined;
  logger?: Logger | undefined;
}

/** A running relay. */
export interface Relay {
  /** Resolves once every committed row is appended, or waits in a held partition. */
  idle(options?: { timeout?: Duration | undefined }): Promise<void>;
  /** Finishes the batch under way and disconnects from Redis. The pool stays open. */
  stop(): Promise<void>;
}

const SHORTEST_PAUSE = 2;
const PAUSE_AFTER_ERROR = 1000;
const ROUTING_INTERVAL = 2000;
const UPKEEP_INTERVAL = 60_000;

/** Starts appending the outbox's committed rows to the app's store, and tidying its transactions' receipts. */
export async function startRelay(app: App, options: RelayOptions): Promise<Relay> {
  checkApp(app);
  checkOptions(options, 'startRelay', ['pool', 'redis', 'replicas', 'pollInterval', 'logger']);
  const pool = checkPool(options.pool, 'pool');
  const longestPause = Math.min(toMilliseconds(options.pollInterval ?? 100, 'pollInterval'), LONGEST_TIMER);
  const logger = (options.logger ?? defaultLogger('onceward')).child({ store: app.store });
  const store = await openStore(app.store, {
    redis: options.redis,
    replicas: options.replicas,
    shards: app.shards,
    logger,
  });
  const routing = new Routing(pool, app);
  const batches = new Batches(pool, store, routing);
  const controller = new AbortController();
  const { signal } = controller;
  try {
    await store.register(app.reactors.map(declarationOf), 'client');
    await routing.announce();
    await batches.releaseMended(signal);
  } catch (error) {
    await store.close();
    throw error;
  }

  const pauseFor = (milliseconds: number): Promise<void> => sleep(milliseconds, undefined, { signal }).catch(() => {});
  /** Repeats a job, which returns the pause before its next turn, until the relay stops. */
  async function repeat(what: string, firstPause: number, job: () => Promise<number>): Promise<void> {
    for (let pause = firstPause; ;) {
      if (pause > 0) await pauseFor(pause);
      if (signal.aborted) return;
      pause = await job().catch((error: unknown) => {
        logger.warn({ error: { code: sqlStateOf(error), ...loggable(error) } }, `cannot ${what}`);
        return Math.max(pause, PAUSE_AFTER_ERROR);
      });
    }
  }

  let pause = 0;
  const jobs = [
    repeat('relay the outbox', 0, async () => {
      const moved = (pause === 0 || (await batches.anyWaiting())) && (await batches.relayNext()) > 0;
      return (pause = moved ? 0 : Math.min(longestPause, Math.max(SHORTEST_PAUSE, 2 * pause)));
    }),
    repeat('announce the relay', ROUTING_INTERVAL, () => routing.announce().then(() => ROUTING_INTERVAL)),
    repeat('check held rows', ROUTING_INTERVAL, async () => {
      const started = performance.now();
      await batches.releaseMended(signal);
      // However many rows are held, checking them takes a tenth of the time at most.
      return Math.max(ROUTING_INTERVAL, 9 * (performance.now() - started));
    }),
    repeat('tidy receipts', 0, () => tidyReceipts(pool, store, app, signal).then(() => UPKEEP_INTERVAL)),
  ];
  logger.info('relay started');

  async function idle(given: { timeout?: Duration | undefined } = {}): Promise<void> {
    checkOptions(given, 'idle', ['timeout']);
    const timeout = given.timeout === undefined ? Infinity : toMilliseconds(given.timeout, 'timeout', 0);
    for (const giveUpAt = performance.now() + timeout; await batches.anyWaiting(); await pauseFor(10)) {
      if (signal.aborted) throw new OncewardError('closed', 'The relay has stopped, and rows are waiting.');
      if (performance.now() < giveUpAt) continue;
      throw new OncewardError('timeout', `The outbox was not empty within ${timeout} ms. Check the relay's log.`);
    }
  }

  async function stop(): Promise<void> {
    controller.abort();
    await Promise.all(jobs);
    // The entry expires by itself, so a Postgres that is down need not fail the stop.
    await Promise.all([routing.withdraw().catch(() => {}), store.drained()]);
    await store.close();
    logger.info('relay stopped');
  }
  let stopping: Promise<void> | undefined;
  return { idle, stop: () => (stopping ??= stop()) };
}
