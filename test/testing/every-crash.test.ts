import { defineApp, defineEffect, defineEvent, defineReactor } from 'onceward';
import { CrashError, everyCrash } from 'onceward/testing';
import { expect, test } from 'vitest';
import { collect } from '../support/fleet.ts';
import { sharedRedisUrl } from '../support/redis.ts';

const PaymentDue = defineEvent<{ amount: number }>('PaymentDue');
const PaymentTaken = defineEvent('PaymentTaken');

/** A provider that makes one charge for each key, and one for each request without a key. */
const charges = new Map<unknown, number>();
const gateway = (amount: number, key: unknown = Symbol()) => void charges.set(key, amount);
const charge = defineEffect('charge', {
  repeats: { deduplicatedFor: '24h' },
  run: ({ amount }: { amount: number }, { key }) => gateway(amount, key),
});

function crashEverywhere(handler, scenario = chargesOnce) {
  const billing = defineReactor('billing').on(PaymentDue, { effects: [charge], emits: [PaymentTaken] }, handler);
  return everyCrash(defineApp({ store: 'shop', reactors: [billing] }), scenario, {
    redis: sharedRedisUrl(),
    real: [charge],
  });
}

async function chargesOnce(kit) {
  charges.clear();
  await kit.client.append('order-1', PaymentDue, { amount: 12 });
  await kit.advance(0);
  expect([...charges.values()]).toEqual([12]);
}

test('check, charge, record is caught between the charge and the record', async () => {
  const error = await crashEverywhere(async ({ amount }, ctx) => {
    if (await ctx.receipt.hasCompleted()) return;
    gateway(amount);
    await ctx.receipt.complete();
  }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(CrashError);
  expect(error.point).toMatchObject({ reactor: 'billing', step: 'complete receipt', at: 'after-run' });
  expect(error.message).toMatch(/"complete receipt" after-run \(just before it is recorded as done\).*order-1.*12, 12/);
});

test('the same handler with ctx.call passes at every point, with one emitted event', async () => {
  const { points, unreached } = await crashEverywhere(
    async (event, ctx) => {
      await ctx.call(charge, event);
      await ctx.emit(PaymentTaken, await ctx.remember('reference', Math.random));
    },
    async (kit) => {
      await chargesOnce(kit);
      expect(await collect(kit.client.events('order-1'))).toMatchObject([{}, { type: 'PaymentTaken' }]);
    },
  );
  const moments = ['before-claim', 'before-run', 'after-run', 'after-record'];
  expect(unreached).toEqual([]);
  expect(points.map(({ step, at }) => `${step} ${at}`)).toEqual([
    ...moments.map((at) => `call charge ${at}`),
    ...moments.slice(2).map((at) => `remember reference ${at}`),
    ...moments.map((at) => `emit PaymentTaken ${at}`),
    'handler after-run',
  ]);
});

test('each delivery of a scenario has its own points, whatever its partitions are called', async () => {
  const { points } = await crashEverywhere(
    () => {},
    async (kit) => {
      for (const amount of [1, 2]) await kit.client.append(crypto.randomUUID(), PaymentDue, { amount });
      await kit.advance(0);
    },
  );
  expect(points.map(({ occurrence }) => occurrence)).toEqual([1, 2]);
});

test('a scenario that fails without a crash throws its own error', async () => {
  await expect(crashEverywhere(() => {})).rejects.toMatchObject({ name: 'AssertionError' });
});

test("a scenario's own crash must happen in the first run, unless the scenario fails anyway", async () => {
  const withCrash = (scenario) => (kit) => {
    kit.crash(charge, 'after-run');
    return scenario(kit);
  };
  const appends = (kit) => kit.client.append('a', PaymentDue, { amount: 1 }).then(() => kit.advance(0));
  await expect(crashEverywhere(() => {}, withCrash(appends))).rejects.toThrow(
    "never happened: crash(charge, 'after-run')",
  );
  await expect(crashEverywhere(() => {}, withCrash(chargesOnce))).rejects.toMatchObject({ name: 'AssertionError' });
});

test("a run's crash may take the place of the scenario's own", async () => {
  const wire = defineEffect('wire', { repeats: 'never', run() {} });
  const paying = defineReactor('paying').on(PaymentDue, { effects: [wire] }, (_, ctx) => ctx.call(wire));
  const { points } = await everyCrash(
    defineApp({ store: 'shop', reactors: [paying] }),
    async (kit) => {
      kit.crash(wire, 'after-run');
      await kit.client.append('a', PaymentDue, { amount: 1 });
      await kit.advance(0);
    },
    { redis: sharedRedisUrl(), real: [wire] },
  );
  expect(points).toContainEqual(expect.objectContaining({ step: 'call wire', at: 'before-run' }));
});

test('a scenario that runs no handler is refused', async () => {
  await expect(
    crashEverywhere(
      () => {},
      async () => {},
    ),
  ).rejects.toThrow('nowhere to crash');
});
