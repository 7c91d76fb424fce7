import { setTimeout as delay } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { defineApp, defineEffect, defineEvent, defineLimit, defineReactor } from 'onceward';
import { testApp } from 'onceward/testing';
import { expect, onTestFinished, test } from 'vitest';
import { appOf, clientOf, collect } from '../support/fleet.ts';
import { ownRedis, sharedRedisUrl } from '../support/redis.ts';
import { deferred } from '../support/until.ts';

const Due = defineEvent('Due');
const Reminder = defineEvent<number>('Reminder');
const down = () => Promise.reject(new Error('down'));

async function kitOf(app, options = {}) {
  const kit = await testApp(app, { redis: sharedRedisUrl(), ...options });
  onTestFinished(() => kit.close());
  return kit;
}

function billingOf(effectOptions = {}, reactorOptions = {}) {
  const charge = defineEffect<any, any>('charge', {
    repeats: { deduplicatedFor: '24h' },
    run: () => 'real',
    ...effectOptions,
  });
  const seen: unknown[] = [];
  const billing = defineReactor('billing', reactorOptions).on(Due, { effects: [charge] }, async (data, ctx) => {
    try {
      seen.push(await ctx.call(charge, data, { step: 'first' }));
    } catch (error) {
      seen.push('threw');
      throw error;
    }
  });
  return { charge, seen, app: defineApp({ store: 'shop', reactors: [billing] }) };
}

const appendTo = (kit, partitions) =>
  kit.client.appendMany(Array.from({ length: partitions }, (_, n) => ({ partition: `p${n}`, event: Due, data: n })));

test('a fake replaces run, and its calls are listed, on a Redis that the kit starts', async () => {
  const { app, charge, seen } = billingOf();
  const kit = await kitOf(app, { redis: undefined });
  kit.fake(charge, (amount) => amount * 2);
  void kit.client.namespace('eu').append('a', Due, 21);
  await kit.advance(0);
  expect(seen).toEqual([42]);
  expect(kit.calls(charge)).toMatchObject([{ input: 21, key: expect.any(String), delivery: { namespace: 'eu' } }]);
});

test('an effect listed as real runs', async () => {
  const { app, charge, seen } = billingOf();
  const kit = await kitOf(app, { real: [charge] });
  await kit.client.append('a', Due, 1);
  await kit.client.idle();
  expect([seen, kit.calls(charge).length]).toEqual([['real'], 1]);
});

test.each([
  ['advance', (kit) => kit.advance('1h')],
  ['idle', (kit) => kit.client.namespace('eu').idle()],
])('an effect that is neither faked nor real fails %s, and does not run', async (_, wait) => {
  const { app, seen } = billingOf({ repeats: 'harmless' });
  const kit = await kitOf(app);
  await kit.client.append('a', Due, 1);
  await expect(wait(kit)).rejects.toThrow('billing called effect charge, which is neither faked nor real');
  expect(seen).toEqual([]);
});

test('close reports such an effect if nothing else has', async () => {
  const [charge, mail] = ['charge', 'mail'].map((name) => defineEffect(name, { repeats: 'harmless', run() {} }));
  const both = defineReactor('both').on(Due, { effects: [charge, mail] }, (_, ctx) =>
    Promise.all([ctx.call(charge), ctx.call(mail)]),
  );
  const kit = await testApp(appOf({ reactors: [both] }), { redis: sharedRedisUrl() });
  const mailed = deferred();
  kit.fake(mail, () => mailed.resolve());
  await kit.client.append('a', Due, 1);
  await mailed.promise;
  await expect(kit.close()).rejects.toThrow('effect charge, which is neither faked nor real');
});

test.each([
  ['before-run', 1],
  ['after-run', 2],
] as const)('after a crash %s the step has run %i times under one key, and no catch block ran', async (at, runs) => {
  const { app, charge, seen } = billingOf();
  const kit = await kitOf(app);
  kit.fake(charge, () => 'paid');
  kit.crash(charge, at);
  await kit.client.append('a', Due, 1);
  await kit.advance(0);
  const keys = kit.calls(charge).map(({ key }) => key);
  expect([keys.length, new Set(keys).size, seen]).toEqual([runs, 1, ['paid']]);
});

test('five crashes in a row of one step are five runs', async () => {
  const { app, charge, seen } = billingOf();
  const kit = await kitOf(app);
  kit.fake(charge, () => 'paid');
  for (let crash = 0; crash < 5; crash++) kit.crash(charge, 'after-run');
  await kit.client.append('a', Due, 1);
  await kit.advance(0);
  expect([kit.calls(charge).length, seen]).toEqual([6, ['paid']]);
});

test('close cleans up, then names the crash that never happened', async () => {
  const { url } = await ownRedis();
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  const { app, charge } = billingOf();
  const kit = await testApp(app, { redis: url, real: [charge] });
  kit.crash(charge, 'after-run');
  await kit.client.append('a', Due, 1);
  await kit.advance(0);
  kit.crash(charge, 'before-run');
  await expect(kit.close()).rejects.toThrow("A crash never happened: crash(charge, 'before-run').");
  expect(await redis.keys('*')).toEqual([]);
});

test('close counts the crashes that never happened', async () => {
  const { app, charge } = billingOf();
  const kit = await testApp(app, { redis: sharedRedisUrl() });
  for (const at of ['after-run', 'after-run', 'before-run'] as const) kit.crash(charge, at);
  await expect(kit.close()).rejects.toThrow(
    "3 crashes never happened: crash(charge, 'after-run'), crash(charge, 'before-run').",
  );
});

test('a crash that an unfaked effect prevented does not hide that failure', async () => {
  const { app, charge } = billingOf();
  const kit = await kitOf(app);
  kit.crash(charge, 'after-run');
  await kit.client.append('a', Due, 1);
  await expect(kit.advance(0)).rejects.toThrow('neither faked nor real');
  await expect(kit.close()).resolves.toBeUndefined();
});

test('a crash holds an effect that must never repeat, unless a faked reconcile finds it', async () => {
  const { app, charge, seen } = billingOf({ repeats: 'never', reconcile: down });
  const kit = await kitOf(app);
  for (const [partition, answer] of [
    ['held', undefined],
    ['found', { result: 'found' }],
  ] as const) {
    kit.fake(charge, () => 'paid', { reconcile: () => answer });
    kit.crash(charge, 'after-run');
    await kit.client.append(partition, Due, 1);
    await kit.advance(0);
  }
  expect(await collect(kit.client.failedPartitions('billing'))).toMatchObject([
    { partition: 'held', state: 'in-doubt' },
  ]);
  expect([kit.calls(charge).length, seen.at(-1)]).toEqual([2, 'found']);
});

test('advance runs the retries that fall within it, and leaves the rest waiting', async () => {
  const { app, charge } = billingOf({}, { retry: { attempts: 5, baseDelay: '1h', maxDelay: '1h' } });
  const kit = await kitOf(app);
  kit.fake(charge, down);
  await kit.client.append('a', Due, 1);
  await kit.advance('20m');
  expect(kit.calls(charge)).toHaveLength(1);
  await kit.advance('5h');
  expect(kit.calls(charge)).toHaveLength(6);
  expect(await kit.client.failedPartition('billing', 'a')).toMatchObject({ state: 'quarantined' });
});

test("a jump passes the provider's window before the retry can run", async () => {
  const { app, charge } = billingOf({}, { retry: { baseDelay: '10m' } });
  const kit = await kitOf(app);
  kit.fake(charge, down);
  await kit.client.append('a', Due, 1);
  await kit.advance('25h', { jump: true });
  expect(kit.calls(charge)).toHaveLength(1);
  expect((await kit.client.failedPartition('billing', 'a'))?.unknownSteps).toMatchObject([{ reason: 'window-passed' }]);
});

test('advance fires timers that earlier timers set, each at its own time', async () => {
  const days: number[] = [];
  const start = Date.now();
  const reminders = defineReactor('reminders').on(Reminder, { emits: [Reminder] }, async (n, ctx) => {
    days.push(Math.round((ctx.occurredAt.getTime() - start) / 86_400_000));
    await ctx.emit(Reminder, n + 1, { after: '7d' });
  });
  const kit = await kitOf(appOf({ reactors: [reminders] }));
  await kit.client.append('a', Reminder, 0);
  await kit.advance('6d');
  expect(days).toEqual([0]);
  await kit.advance('16d');
  expect(days).toEqual([0, 7, 14, 21]);
});

test('an outage of many partitions, which would open a breaker, ends with one advance', async () => {
  const { app, charge, seen } = billingOf({}, { retry: { baseDelay: '1m', maxDelay: '1m' } });
  const kit = await kitOf(app);
  kit.fake(charge, down);
  await appendTo(kit, 20);
  await kit.advance(0);
  kit.fake(charge, () => 'paid');
  await kit.advance('1m');
  expect(seen.filter((each) => each === 'paid')).toHaveLength(20);
});

test('advance waits for no limit, but keeps to a concurrency bound', async () => {
  const { app, charge, seen } = billingOf({ concurrency: 2, limit: defineLimit('slow', { calls: 1, per: '1h' }) });
  const kit = await kitOf(app);
  let [running, most] = [0, 0];
  kit.fake(charge, async () => {
    most = Math.max(most, ++running);
    await delay(100);
    running--;
    return 'paid';
  });
  await appendTo(kit, 16);
  await kit.advance(0);
  expect([seen.filter((each) => each === 'paid').length, most]).toEqual([16, 2]);
});

test('a test sees no other store, not even through an inbox, and leaves no key behind', async () => {
  const { url } = await ownRedis();
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  const source = await clientOf(defineApp({ store: 'orders' }), { redis: url });
  await source.append('a', Due, 'production', { sequence: 'outbox' });
  const before = (await redis.keys('*')).toSorted();
  const seen: unknown[] = [];
  const inbox = defineReactor('mail', { sequence: 'inbox-orders' }).on(Due, (data) => seen.push(data));
  const app = defineApp({ store: 'shop', reactors: [inbox] });
  const kits = [await kitOf(app, { redis: url }), await kitOf(app, { redis: url })];
  await kits[0].client.append('a', Due, 'test', { sequence: 'inbox-orders' });
  await Promise.all([kits[0].advance('1h'), kits[1].client.idle()]);
  expect(await collect(kits[1].client.events('a', { sequence: 'inbox-orders' }))).toEqual([]);
  for (const kit of kits) await kit.close();
  expect(seen).toEqual(['test']);
  expect((await redis.keys('*')).toSorted()).toEqual(before);
});

test('misuse is refused by name', async () => {
  const { app, charge } = billingOf();
  const stranger = billingOf().charge;
  await expect(kitOf(app, { real: [stranger] })).rejects.toThrow('No handler of the app declares effect charge');
  await expect(kitOf(app, { rael: [] })).rejects.toThrow('rael');
  const kit = await kitOf(app);
  expect(() => kit.calls(stranger)).toThrow('No handler');
  expect(() => kit.crash(charge, 'during' as any)).toThrow("'before-run' or 'after-run'");
  await expect(kit.advance('soon')).rejects.toThrow('duration');
  await kit.close();
  await expect(kit.advance(1)).rejects.toMatchObject({ code: 'closed' });
});
