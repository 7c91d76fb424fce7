import { randomBytes } from 'node:crypto';
import { Producer, type Client } from '@onceward/client';
import {
  checkApp,
  checkOptions,
  checkType,
  describe,
  InvalidInputError,
  OncewardError,
  toMilliseconds,
  type App,
  type Duration,
  type Effect,
} from '@onceward/core';
import { startRedis } from '@onceward/launcher';
import { declarationOf, dropStore, openStore, type RedisTarget } from '@onceward/store';
import type { Boundary } from '@onceward/worker';
import pino, { type Logger } from 'pino';
import { Clock, type AdvanceOptions } from './clock.ts';
import { CrashingWorker } from './crashing-worker.ts';
import { Fakes, type EffectCall, type FakeOptions } from './fakes.ts';
import { TestClient } from './test-client.ts';

/** Options of {@link testApp} and `everyCrash`. */
export interface TestAppOptions {
  /** A URL or ioredis options. Default: `REDIS_URL`, or else a Redis of the test's own. */
  redis?: RedisTarget | undefined;
  /** The effects that run for real unless they are faked. */
  real?: readonly Effect[] | undefined;
  /** How long, in real time, each wait for idle may take. Default 30 s. */
  timeout?: Duration | undefined;
  /** By default nothing is logged. */
  logger?: Logger | undefined;
}

/** An app under test, on the real worker and a store of its own. */
export interface TestApp {
  readonly client: Client;
  /** The app under its store's name, and its Redis: what a relay or a coordinator needs to join the test. */
  readonly app: App;
  readonly redis: RedisTarget;
  /** Replaces an effect's `run`. Its policy, key and receipt stay real. */
  fake<Input, Result>(
    effect: Effect<Input, Result>,
    run: NoInfer<Effect<Input, Result>['run']>,
    options?: FakeOptions<NoInfer<Result>>,
  ): void;
  /** The effect's runs so far, in order. */
  calls<Input>(effect: Effect<Input>): EffectCall<Input>[];
  /** Kills the worker once, the next time that a step of this effect comes to this point, and starts another. */
  crash(effect: Effect, at: 'before-run' | 'after-run'): void;
  /** Moves timers, retries and windows on, then waits for idle. Retries that are still not due stay waiting. */
  advance(duration: Duration, options?: AdvanceOptions): Promise<void>;
  /**
   * Stops everything and deletes the store. It then rejects if the test has failed and nothing has said so yet,
   * which includes a `crash` that never happened.
   */
  close(): Promise<void>;
}

/** A Redis for tests, and how to be done with it. */
export interface TestRedis {
  target: RedisTarget;
  stop(): Promise<void>;
}

/** Checks the options, and starts a Redis unless they or the environment name one. */
export async function redisFor(app: App, options: TestAppOptions): Promise<TestRedis> {
  checkApp(app);
  checkOptions(options, 'testApp', ['redis', 'real', 'timeout', 'logger']);
  const given = options.redis ?? (process.env['REDIS_URL'] || undefined);
  if (given !== undefined) return { target: given, stop: () => Promise.resolve() };
  // The worker's crashes are simulated and Redis has none, so it need not wait for the disk.
  const { url, stop } = await startRedis({ args: ['--appendfsync', 'no'] });
  return { target: url, stop: () => stop() };
}

/** The first thing that went wrong out of the test's sight. */
class Failure {
  readonly #waiting = new Set<(error: unknown) => void>();
  #first: { error: unknown; reported: boolean } | undefined;

  get raised(): boolean {
    return this.#first !== undefined;
  }

  raise(error: unknown): void {
    this.#first ??= { error, reported: false };
    for (const reject of this.#waiting) this.#report(reject);
  }

  race(work: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      work.finally(() => this.#waiting.delete(reject)).then(resolve, reject);
      if (this.#first) this.#report(reject);
    });
  }

  throwUnreported(): void {
    if (this.#first && !this.#first.reported) throw this.#first.error;
  }

  #report(reject: (error: unknown) => void): void {
    this.#first!.reported = true;
    reject(this.#first!.error);
  }
}

/** A crash that the test asked for, and that has yet to happen. */
interface ArmedCrash {
  effect: string;
  at: string;
}

function missedCrashes(armed: readonly ArmedCrash[]): InvalidInputError {
  const calls = new Set(armed.map(({ effect, at }) => `crash(${effect}, '${at}')`));
  return new InvalidInputError(
    `${armed.length === 1 ? 'A crash' : `${armed.length} crashes`} never happened: ${[...calls].join(', ')}. ` +
      'Each call of crash needs a later run of its effect. Call it before appending, and await advance before close.',
  );
}

/** How `everyCrash` takes part in a test. */
export interface Overseer {
  /** The worker also crashes wherever this returns true. */
  crashesAt(boundary: Boundary): boolean;
  /** Whether `close` lets a `crash` pass that never happened. */
  excusesMissedCrashes(): boolean;
}

/** Starts a test on a Redis that stays the caller's. */
export async function openTest(
  original: App,
  options: TestAppOptions,
  redis: RedisTarget,
  overseer?: Overseer,
): Promise<TestApp> {
  const timeout = toMilliseconds(options.timeout ?? '30s', 'timeout');
  const fakes = new Fakes(original, options.real ?? []);
  const logger = options.logger ?? pino({ enabled: false });
  // With one shard, deliveries start in the order of their appends, so two runs of a scenario are alike.
  const name = `${original.store.slice(0, 100)}-test-${randomBytes(6).toString('hex')}`;
  const app: App = Object.freeze({ ...original, store: name, shards: 1 });
  const failure = new Failure();
  const armed: ArmedCrash[] = [];
  const crashesAt = (boundary: Boundary): boolean => {
    if (overseer?.crashesAt(boundary)) return true;
    const index = armed.findIndex(
      ({ effect, at }) => at === boundary.at && `call ${effect}` === boundary.step.split(':')[0],
    );
    return index >= 0 && armed.splice(index, 1).length > 0;
  };

  const store = await openStore(name, { redis, shards: app.shards, logger });
  const producer = new Producer(store);
  const clock = new Clock(store, app, timeout);
  const worker = new CrashingWorker(
    app,
    { redis, logger },
    { fakes, crashesAt, fail: (error) => failure.raise(error) },
  );
  async function close(): Promise<void> {
    await Promise.all([producer.close(), worker.close()]);
    await store.close();
    // The test may have closed its client, and with it that connection.
    const cleaner = await openStore(name, { redis, logger });
    await dropStore(cleaner).finally(() => cleaner.close());
    failure.throwUnreported();
    // An earlier failure explains a missed crash, and this error would hide it when thrown from a `finally`.
    if (armed.length > 0 && !failure.raised && !overseer?.excusesMissedCrashes()) throw missedCrashes(armed);
  }
  let closing: Promise<void> | undefined;
  try {
    await worker.started();
    await store.register(app.reactors.map(declarationOf), 'client');
  } catch (error) {
    await close();
    throw error;
  }

  return {
    client: new TestClient({ store, app, producer, timeout, unlessFailed: (work) => failure.race(work) }),
    app,
    redis,
    fake: (effect, run, fakeOptions = {}) => fakes.set(effect, run, fakeOptions),
    calls: <Input>(effect: Effect<Input>) => [...fakes.of(effect).calls] as EffectCall<Input>[],
    crash(effect, at) {
      fakes.of(effect);
      if (at !== 'before-run' && at !== 'after-run') {
        throw new InvalidInputError(`A crash is at 'before-run' or 'after-run'. Got ${describe(at)}.`);
      }
      armed.push({ effect: effect.name, at });
    },
    async advance(duration, advanceOptions = {}) {
      const milliseconds = toMilliseconds(duration, 'The argument of advance', 0);
      checkOptions(advanceOptions, 'advance', ['jump']);
      checkType(advanceOptions.jump, 'jump', 'boolean');
      if (closing) throw new OncewardError('closed', 'The test app is closed.');
      await failure.race(producer.drained().then(() => clock.advance(milliseconds, advanceOptions.jump ?? false)));
    },
    close: () => (closing ??= close()),
  };
}

/** Runs an app on the real worker and an isolated store, with its effects faked. It needs no test runner. */
export async function testApp(app: App, options: TestAppOptions = {}): Promise<TestApp> {
  const redis = await redisFor(app, options);
  try {
    const test = await openTest(app, options, redis.target);
    let closing: Promise<void> | undefined;
    return { ...test, close: () => (closing ??= test.close().finally(() => redis.stop())) };
  } catch (error) {
    await redis.stop();
    throw error;
  }
}
