import { AsyncLocalStorage } from 'node:async_hooks';
import { defineEffect, defineEvent, defineReactor, deliveryId, idempotencyKey } from 'onceward';
import { expect, test } from 'vitest';
import { clientOf, quickRetry } from '../support/fleet.ts';
import { rawRedis, sharedRedisUrl, uniqueName } from '../support/redis.ts';
import { deferred, gate } from '../support/until.ts';
import { range, running, settledFailures } from './running.ts';

const Due = defineEvent<number>('Due');
const repeats = { deduplicatedFor: '24h' } as const;
const eventsIn = (partitions: number, count = partitions) =>
  range(count).map((data) => ({ partition: `order-${data % partitions}`, event: Due, data }));

test('effects that start on one reply each run in the async context of their own handler', async () => {
  const request = new AsyncLocalStorage<number>();
  const seen = [];
  const charge = defineEffect('charge', { repeats, run: (n: number) => void seen.push([n, request.getStore()]) });
  const reactor = defineReactor('r').on(Due, { effects: [charge] }, (n, ctx) =>
    request.run(n, async () => {
      await ctx.call(charge, n);
      await ctx.call(charge, n, { step: 'again' });
    }),
  );
  const { client } = await running(reactor, { shards: 1 });
  await client.appendMany(eventsIn(50));
  await client.idle();
  expect(seen).toHaveLength(100);
  expect(seen.filter(([n, context]) => n !== context)).toEqual([]);
});

test('one batch can hold more steps than Lua takes at once', async () => {
  const count = 9000;
  const allStarted = deferred();
  let [started, runs] = [0, 0];
  const charge = defineEffect('charge', { repeats, run: () => ++runs });
  const reactor = defineReactor('r').on(Due, { effects: [charge] }, async (n, ctx) => {
    if (++started === count) allStarted.resolve();
    await allStarted.promise;
    await ctx.call(charge, n);
  });
  const { app, client, worker } = await running(reactor, { shards: 1 }, { concurrency: count });
  await client.appendMany(eventsIn(count));
  await client.idle();
  const receipts = await rawRedis().hvals(`onceward:{${app.store}:log:0}:receipts:r`);
  expect(receipts.filter((step) => step.startsWith('ccharge\u001fD'))).toHaveLength(count);
  expect([started, runs, worker.stats.reactor('r').leasesLost]).toEqual([count, count, 0]);
});

test('a start is refused where a step is already recorded, and the recorded result is used', async () => {
  const held = gate();
  const results = [];
  const charge = defineEffect('charge', { repeats, run: () => 'ran' });
  const reactor = defineReactor('r').on(Due, { effects: [charge] }, async (n, ctx) => {
    await held.wait();
    results.push(await ctx.call(charge, n));
  });
  const { app, client } = await running(reactor, { shards: 1 });
  const { sequenceNumber } = await client.append('order-1', Due, 1);
  await held.reached;
  await rawRedis().hset(`onceward:{${app.store}:log:0}:receipts:r`, sequenceNumber, 'ccharge\u001fDf\u001f"recorded"');
  held.open();
  await client.idle();
  expect(results).toEqual(['recorded']);
});

test.for([7, 700])('with %i partitions in two namespaces, each step has the key of its own event', async (count) => {
  const keys = new Set();
  const charge = defineEffect('charge', { repeats, run: (_: number, { key }) => void keys.add(key) });
  const reactor = defineReactor('r').on(Due, { effects: [charge] }, (n, ctx) => ctx.call(charge, n));
  const { app, client } = await running(reactor, { shards: 1 });
  const expected = new Set();
  for (const namespace of ['default', 'other', 'default']) {
    const events = eventsIn(count, 1000);
    for (const [n, { sequenceNumber }] of (await client.namespace(namespace).appendMany(events)).entries()) {
      const place = { reactor: 'r', eventStore: app.store, namespace, eventSequence: 'log' };
      expected.add(idempotencyKey(deliveryId({ ...place, partition: events[n].partition, sequenceNumber }), 'charge'));
    }
  }
  await client.idle();
  expect(keys.size).toBe(3000);
  expect([...keys].filter((key) => !expected.has(key))).toEqual([]);
});

test('the key prefix of ioredis applies to every key', async () => {
  const { hostname, port } = new URL(sharedRedisUrl());
  const keyPrefix = `${uniqueName()}:`;
  const redis = { host: hostname, port: Number(port), keyPrefix };
  let runs = 0;
  const charge = defineEffect('charge', { repeats, run: () => ++runs });
  const reactor = defineReactor('r').on(Due, { effects: [charge] }, (n, ctx) => ctx.call(charge, n));
  const { app } = await running(reactor, {}, { redis });
  const client = await clientOf(app, { redis });
  await client.appendMany(eventsIn(20));
  await client.idle();
  const keys = await rawRedis().keys(`*{${app.store}*`);
  expect(runs).toBe(20);
  expect(keys.length).toBeGreaterThan(0);
  expect(keys.filter((key) => !key.startsWith(keyPrefix))).toEqual([]);
});

test('an effect can spread its context and keep its key, delivery and signal', async () => {
  const copies = [];
  const charge = defineEffect('charge', { repeats, run: (_: number, context) => void copies.push({ ...context }) });
  const { client } = await running(defineReactor('r').on(Due, { effects: [charge] }, (n, ctx) => ctx.call(charge, n)));
  const { sequenceNumber } = await client.append('order-1', Due, 1);
  await client.idle();
  expect(copies).toMatchObject([
    { key: expect.any(String), delivery: { partition: 'order-1', sequenceNumber }, signal: expect.any(AbortSignal) },
  ]);
});

test('results that passed the limit of a receipt side by side are still returned to a retry', async () => {
  let runs = 0;
  const fetchPage = defineEffect('fetchPage', { repeats, run: () => String(++runs).padEnd(250_000) });
  const reactor = defineReactor('r', { retry: quickRetry(1) }).on(Due, { effects: [fetchPage] }, async (n, ctx) => {
    await Promise.all(range(40).map((page) => ctx.call(fetchPage, n, { step: `page-${page}` })));
    if (ctx.attempt === 1) throw new Error('again');
  });
  const { client } = await running(reactor);
  await client.append('order-1', Due, 1);
  expect(await settledFailures(client, 'r')).toEqual([]);
  expect(runs).toBe(40);
});
