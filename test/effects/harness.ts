import { defineApp, defineEffect, defineEvent, defineReactor } from 'onceward';
import * as fleet from '../support/fleet.ts';
import { sharedRedisUrl, uniqueName } from '../support/redis.ts';
import { until } from '../support/until.ts';

export const Due = defineEvent('Due');
export const QUICK_RETRY = { attempts: 3, baseDelay: 5, maxDelay: 5 };
export const DEDUPLICATED = { deduplicatedFor: '24h' };

/** Its tests leave effects hanging, so it does not wait long for them at the end. */
export const workerOf = (app, options = {}) => fleet.workerOf(app, { shutdownGrace: 50, ...options });

/** An app whose one reactor, `billing`, handles `Due`. */
export function appOf(effects, handler, { store = uniqueName(), ...options } = {}) {
  const billing = defineReactor('billing', { retry: QUICK_RETRY, ...options }).on(Due, { effects }, handler);
  return defineApp({ store, shards: 2, reactors: [billing] });
}

/** Runs such an app in this process. */
export async function running(effects, handler, { worker: workerOptions = {}, ...options } = {}) {
  const app = appOf(effects, handler, options);
  const client = await fleet.clientOf(app, { redis: workerOptions.redis ?? sharedRedisUrl() });
  const worker = await workerOf(app, workerOptions);
  const failed = () => fleet.collect(client.failedPartitions('billing'));
  return {
    app,
    client,
    worker,
    failed,
    /** Appends an event, waits until it is finished or held, and returns the partition's failure, if any. */
    async deliver(data = {}, partition = 'order') {
      await client.append(partition, Due, data);
      return this.settled(partition);
    },
    async settled(partition = 'order') {
      await client.idle({ timeout: '100s' });
      return (await failed()).find((failure) => failure.partition === partition);
    },
    appendTo: (partitions, data = () => ({})) =>
      client.appendMany(partitions.map((partition) => ({ partition, event: Due, data: data(partition) }))),
    inState: (state) => until(async () => (await failed()).find((failure) => failure.state === state)),
  };
}

/** An effect that gives the answers in turn, repeating the last. An error is thrown, and a function is run. */
export function scripted(name, options, ...answers) {
  const calls = [];
  const effect = defineEffect(name, {
    ...options,
    async run(input, context) {
      const answer = answers[Math.min(calls.length, answers.length - 1)];
      calls.push({ input, key: context.key, delivery: context.delivery, at: Date.now() });
      if (answer instanceof Error) throw answer;
      return typeof answer === 'function' ? answer(input, context) : answer;
    },
  });
  return [effect, calls];
}

export const names = (count, prefix = 'p') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export const aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', resolve)));
