import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import {
  checkApp,
  checkInteger,
  checkName,
  checkOptions,
  effectsOf,
  LIMITS,
  LONGEST_TIMER,
  OncewardError,
  toMilliseconds,
  type App,
  type Duration,
  type Reactor,
} from '@onceward/core';
import { defaultLogger, WorkerStats } from '@onceward/monitor';
import { declarationOf, openStore, Store, type RedisTarget } from '@onceward/store';
import type { Logger } from 'pino';
import { Gates } from './gates/index.ts';
import { forwarder, inboxSources } from './inbox.ts';
import type { Interceptor } from './interceptor.ts';
import { TICK } from './lease-clock.ts';
import { LeaseKeeper } from './lease-keeper.ts';
import { Lingering } from './lingering.ts';
import { Membership } from './membership.ts';
import { Owners } from './owners.ts';
import type { Runtime } from './runtime.ts';
import { Slots } from './slots.ts';
import { Turns } from './turns.ts';
import { Window } from './window.ts';

/** Options of {@link startWorker}. */
export interface WorkerOptions {
  /** A URL or ioredis options. Default: `REDIS_URL`. */
  redis?: RedisTarget | undefined;
  /** How many replicas must have a step's start before its effect runs. Default: 1 once the store has had one. */
  replicas?: number | undefined;
  /** How many handlers run at once. Default 256. */
  concurrency?: number | undefined;
  /** How long `stop` may take. Default 25 s. */
  shutdownGrace?: Duration | undefined;
  /** Serves `/metrics`, `/healthz` and `/readyz`. Without it, no port is opened. */
  port?: number | undefined;
  /** Default `127.0.0.1`. */
  host?: string | undefined;
  logger?: Logger | undefined;
  /** Must differ from every other running worker's. Default: the host name and a random suffix. */
  id?: string | undefined;
}

/** A running worker. */
export interface Worker {
  readonly id: string;
  readonly stats: WorkerStats;
  /** The port that it serves, if it was given one. */
  readonly port: number | undefined;
  /** Lets running deliveries finish, hands its shards over and disconnects, all within the shutdown grace. */
  stop(): Promise<void>;
}

/** A worker as the test kit runs it. */
export interface KillableWorker extends Worker {
  /** Drops everything unrecorded, as the death of its process would, but frees its leases at once. */
  kill(): Promise<void>;
}

const OPTIONS = ['redis', 'replicas', 'concurrency', 'shutdownGrace', 'port', 'host', 'logger', 'id'];
const SHUTTING_DOWN = 'its worker is shutting down';

async function within(milliseconds: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([
    work,
    new Promise((resolve) => (timer = setTimeout(resolve, Math.min(milliseconds, LONGEST_TIMER)))),
  ]);
  clearTimeout(timer);
}

async function refuseVolatileRedis(app: App, store: Store): Promise<void> {
  const effect = effectsOf(app).find(({ policy }) => policy === 'never');
  const volatile = effect && (await store.servers()).find(({ aof, replicas }) => !aof && replicas === 0);
  if (!volatile) return;
  throw new OncewardError(
    'unsuitable-redis',
    `Effect ${effect.name} must never repeat, but Redis at ${volatile.address} has neither AOF nor a replica, so a ` +
      'restart would lose its receipts. Set appendonly yes and appendfsync always, or add a replica.',
  );
}

/** Starts a worker whose effects pass through an interceptor. */
export async function launchWorker(
  app: App,
  options: WorkerOptions,
  interceptor?: Interceptor,
): Promise<KillableWorker> {
  checkApp(app);
  checkOptions(options, 'startWorker', OPTIONS);
  const concurrency = checkInteger(options.concurrency ?? 256, 'concurrency', 1, LIMITS.concurrency);
  const grace = toMilliseconds(options.shutdownGrace ?? '25s', 'shutdownGrace', 0);
  if (options.port !== undefined) checkInteger(options.port, 'port', 0, 65_535);
  const host =
    hostname()
      .replace(/^[^a-z0-9]+|[^\w.-]/gi, '')
      .slice(0, 100) || 'worker';
  const id = checkName(options.id ?? `${host}-${randomBytes(4).toString('hex')}`, 'id');
  const logger = (options.logger ?? defaultLogger('onceward')).child({ store: app.store, worker: id });
  const storeOptions = { redis: options.redis, replicas: options.replicas, shards: app.shards, logger };

  const store = await openStore(app.store, storeOptions);
  const isolated = interceptor?.isolated ?? false;
  const sources = (isolated ? [] : inboxSources(app)).map((name) => new Store(name, store.connection, storeOptions));
  const duties: [Store, readonly Reactor[]][] = [
    [store, app.reactors],
    ...sources.map((source): [Store, Reactor[]] => [source, [forwarder(source.name, store)]]),
  ];
  const stats = new WorkerStats();
  // A counter that first appears with a value hides that value from `rate()`.
  for (const { name } of app.reactors) stats.reactor(name);
  for (const { name } of effectsOf(app)) stats.effect(name);
  const gates = new Gates({
    stats,
    concurrency,
    boundsOnly: isolated,
    reserve: (...request) => store.reserveCalls(...request),
  });
  const slots = new Slots(concurrency, stats);
  const window = new Window(concurrency, stats);
  const runtime: Runtime = {
    id,
    logger,
    stats,
    gates,
    slots,
    window,
    turns: new Turns(),
    lingering: new Lingering(),
    interceptor,
  };
  const owners = new Owners(runtime);
  const memberships: Membership[] = [];
  let keeper: LeaseKeeper | undefined;
  let monitor: { port: number; close(): Promise<void> } | undefined;
  let ticker: NodeJS.Timeout | undefined;
  let stopping: Promise<void> | undefined;

  const leave = (): Promise<unknown> => Promise.all(memberships.map((membership) => membership.leave()));
  const disconnect = async (): Promise<void> => {
    clearInterval(ticker);
    for (const membership of memberships) membership.stopping = true;
    owners.close(SHUTTING_DOWN);
    gates.close();
    await Promise.all([keeper?.stop(), monitor?.close(), ...duties.map(([each]) => each.close())]);
  };
  const stop = async (): Promise<void> => {
    // The end of the grace is kept for aborted tries to settle, and for the leases to be released.
    const reserve = Math.min(250, grace / 8);
    await within(grace - 3 * reserve, Promise.all([leave(), owners.drain()]));
    await within(reserve, owners.drain(SHUTTING_DOWN));
    await within(reserve, Promise.all([owners.abandon(SHUTTING_DOWN), store.drained()]));
    await disconnect();
    logger.info('worker stopped');
  };
  const kill = async (): Promise<void> => {
    const leaving = leave();
    await Promise.all([owners.abandon('its worker was killed'), leaving]);
    await disconnect();
  };

  try {
    await refuseVolatileRedis(app, store);
    if (options.port !== undefined) {
      const { serveWorkerMonitor } = await import('@onceward/monitor/server');
      const ready = (): boolean =>
        !stopping && memberships.length > 0 && memberships.every(({ connected }) => connected);
      const address = { port: options.port, host: options.host ?? '127.0.0.1' };
      monitor = await serveWorkerMonitor({ ...address, stats, store: app.store, ready });
    }
    for (const [each, reactors] of duties) await each.register(reactors.map(declarationOf), 'worker');
    const patience = Math.max(0, ...app.reactors.map(({ timeout }) => timeout));
    const stores = duties.map(([{ name }]) => name);
    const leases = await LeaseKeeper.start(
      { endpoint: store.connection.endpoint, worker: id, stores, patience },
      logger,
    );
    keeper = leases;
    for (const [each, reactors] of duties)
      memberships.push(new Membership(runtime, each, leases, reactors, (owner) => owners.add(owner)));
    ticker = setInterval(() => {
      leases.showAlive();
      for (const membership of memberships) membership.tick();
    }, TICK);
    await Promise.all(memberships.map((membership) => membership.join()));
  } catch (error) {
    await disconnect();
    throw error;
  }
  logger.info({ reactors: app.reactors.map(({ name }) => name), concurrency, port: monitor?.port }, 'worker started');
  return { id, stats, port: monitor?.port, stop: () => (stopping ??= stop()), kill: () => (stopping ??= kill()) };
}

/** Starts a worker that delivers the app's events, in every namespace, until it is stopped. */
export async function startWorker(app: App, options: WorkerOptions = {}): Promise<Worker> {
  const { id, stats, port, stop } = await launchWorker(app, options);
  return { id, stats, port, stop };
}
