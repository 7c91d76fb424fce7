import { Redis } from 'ioredis';
import { defineEffect, defineReactor } from 'onceward';
import { expect, onTestFinished, test, vi } from 'vitest';
import { appOf, clientOf, workerOf } from '../support/fleet.ts';
import { faultProxy } from '../support/proxy.ts';
import { rawRedis, sharedRedisUrl } from '../support/redis.ts';
import { gate } from '../support/until.ts';
import { Due, range } from './jobs.ts';

// More than a lane may hold, so the events pass through the backlog.
const EVENTS = range(120);

/** One busy partition, whose last charge waits at `last`. */
async function busyPartition() {
  const last = gate();
  const charged = [];
  const charge = defineEffect('charge', {
    repeats: { deduplicatedFor: '1h' },
    async run(n) {
      charged.push(n);
      if (n === EVENTS.at(-1)) await last.wait();
    },
  });
  const reactor = defineReactor('billing').on(Due, { effects: [charge] }, (n, ctx) => ctx.call(charge, n));
  const app = appOf({ reactors: [reactor], shards: 1 });
  const client = await clientOf(app);
  await client.appendMany(EVENTS.map((data) => ({ partition: 'order', event: Due, data })));
  return { app, client, charged, last, keyOf: (name) => `onceward:{${app.store}:log:0}:${name}:billing` };
}

test('a copy of any earlier sync that arrives late changes nothing', async () => {
  const { app, client, charged, last, keyOf } = await busyPartition();
  const redis = rawRedis();
  const sending = vi.spyOn(Redis.prototype, 'sendCommand');
  onTestFinished(() => sending.mockRestore());
  await workerOf(app);
  await last.reached;
  const token = await redis.hget(keyOf('state'), 'token');
  const syncs = sending.mock.calls.filter(([{ args }]) => args.some((arg) => String(arg).startsWith(`${token}\0`)));
  const stored = () =>
    Promise.all([
      redis.hgetall(keyOf('receipts')),
      redis.hmget(keyOf('state'), 'finished', 'cursor', 'token'),
      ...['backlog', 'due'].map((name) => redis.zrange(keyOf(name), '0', '-1', 'WITHSCORES')),
    ]);
  const before = await stored();

  const replies = new Set();
  for (const [{ name, args }] of syncs) replies.add(await redis.call(name, ...args));

  expect(syncs.length).toBeGreaterThan(2 * EVENTS.length);
  expect(replies).toEqual(new Set(['OVERTAKEN']));
  expect(await stored()).toEqual(before);
  last.open();
  await client.idle();
  expect(charged).toEqual(EVENTS);
});

test.each([
  ['a start', 'absent\0'],
  ['an end', 'finished\0'],
  ['a fetch from the backlog', 'release\t'],
])('a sync with %s whose reply is lost is repeated, and counts once', async (_, pattern) => {
  const { app, client, charged, last } = await busyPartition();
  const proxy = await faultProxy(sharedRedisUrl());
  onTestFinished(() => proxy.close());
  const dropped = proxy.dropReplyTo(pattern);
  last.open();
  await workerOf(app, { redis: proxy.url });
  await dropped;
  await client.idle();

  expect(charged).toEqual(EVENTS);
  expect((await client.status()).reactors[0].finished).toBe(EVENTS.length);
});

test('an owner whose last syncs Redis has lost starts again from what Redis has', async () => {
  const { app, client, charged, last, keyOf } = await busyPartition();
  const redis = rawRedis();
  await workerOf(app);
  await last.reached;
  const token = await redis.hget(keyOf('state'), 'token');
  await redis.hincrby(keyOf('state'), 'send', -3);
  last.open();
  await client.idle();

  expect(await redis.hget(keyOf('state'), 'token')).not.toBe(token);
  expect(charged).toEqual([...EVENTS, EVENTS.at(-1)]);
});
