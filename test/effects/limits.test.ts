import { setTimeout as sleep } from 'node:timers/promises';
import { defineLimit, defineReactor } from 'onceward';
import { expect, test } from 'vitest';
import { appOf, clientOf } from '../support/fleet.ts';
import { deferred, until } from '../support/until.ts';
import { aborted, Due, names, running, scripted, workerOf } from './harness.ts';
import { appendTo, hourly, inputsOf, Mailed, perSecond, together } from './limited.ts';

test('waiting for a limit uses no timeout', async () => {
  const [charge, calls] = scripted(
    'charge',
    { repeats: 'never', limit: defineLimit('slow', { calls: 4, per: '1s' }) },
    1,
  );
  const handler = async (_, ctx) => {
    for (const step of names(7)) await ctx.call(charge, {}, { step });
  };
  const shop = await running([charge], handler, { timeout: '1s', retry: { attempts: 0 } });
  expect(await shop.deliver()).toBeUndefined();
  expect(calls.length).toBe(7);
});

test('a call that is held up after its start was recorded waits for a new slot, and is not in doubt', async () => {
  const asked = [];
  let askedBefore;
  const scope = (step) => (asked.push(step), '');
  const [charge, calls] = scripted(
    'charge',
    { repeats: 'never', limit: perSecond(100_000), scope, concurrency: 50 },
    () => {
      // Only calls that start in the same batch are held up, so it blocks until one has asked again.
      if (calls.length < 4 || asked.length > (askedBefore ??= asked.length)) return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    },
  );
  const handler = (_, ctx) => ctx.call(charge, 'first').then(() => together(charge, names(20))(_, ctx));
  const shop = await running([charge], handler, { retry: { attempts: 0 } });
  expect(await shop.deliver()).toBeUndefined();
  expect(inputsOf(calls)).toEqual(['first', ...names(20)].toSorted());
  expect(asked.length).toBeGreaterThan(askedBefore);
});

test.each([
  [2, 2],
  [60, 100],
])('%i calls made together under a limit of %i a second each run once', async (count, rate) => {
  const [charge, calls] = scripted('charge', { repeats: 'never', limit: perSecond(rate) }, 1);
  const shop = await running([charge], together(charge, names(count)), { retry: { attempts: 0 } });
  expect(await shop.deliver()).toBeUndefined();
  expect(inputsOf(calls)).toEqual(names(count).toSorted());
});

test.each([
  ['many calls', 100, 300, 5],
  ['a single call', 100, 1, 1],
  ['calls under a slow limit', 1, 2, 2],
])('a worker whose slots another reactor keeps full makes %s', async (_, rate, events, wanted) => {
  const [charge, calls] = scripted('charge', { repeats: 'never', limit: perSecond(rate) }, 1);
  const mail = defineReactor('mail').on(Mailed, () => sleep(400));
  const billing = defineReactor('billing').on(Due, { effects: [charge] }, (data, ctx) => ctx.call(charge, data));
  const app = appOf({ reactors: [mail, billing] });
  const client = await clientOf(app);
  await appendTo(client, Mailed, 400);
  const { tries } = (await workerOf(app, { concurrency: 2 })).stats.reactor('mail');
  await until(() => tries.finished > 0);
  await appendTo(client, Due, events);
  await until(() => calls.length >= wanted || tries.finished > 100);
  expect(calls.length).toBeGreaterThanOrEqual(wanted);
});

test('a handler that hangs after its call was deferred runs out of time', async () => {
  const [charge] = scripted('charge', { repeats: 'never', limit: hourly(), concurrency: 1 }, () => sleep(50));
  const timedOut = deferred();
  const handler = async (_, ctx) => {
    const { signal } = ctx;
    await Promise.allSettled(['a', 'b'].map((step) => ctx.call(charge, step, { step })));
    timedOut.resolve(aborted(signal).then(() => signal.reason.code));
    await aborted(signal);
  };
  const shop = await running([charge], handler, { timeout: '1s' });
  await shop.client.append('order', Due, {});
  expect(await timedOut.promise).toBe('timeout');
}, 30_000);

test('a step that begins while a call waits runs out of time', async () => {
  const release = deferred();
  const [charge, calls] = scripted('charge', { repeats: 'harmless', concurrency: 1 }, () => release.promise);
  const timedOut = deferred();
  const handler = async (_, ctx) => {
    const waiting = ctx.call(charge);
    if (ctx.delivery.partition === 'first') return waiting;
    await until(() => shop.worker.stats.running === 1, { interval: 1 });
    await ctx.remember('slow', () => aborted(ctx.signal).then(() => timedOut.resolve(ctx.signal.reason.code)));
  };
  const shop = await running([charge], handler, { timeout: '2s' });
  await shop.appendTo(['first']);
  await until(() => calls.length);
  await shop.appendTo(['second']);
  expect(await timedOut.promise).toBe('timeout');
  release.resolve();
}, 30_000);

test('effects that name one limit share its budget', async () => {
  const limited = () => ({ repeats: 'accepted', limit: defineLimit('provider', { calls: 1, per: '1h' }) });
  const [charge, charges] = scripted('charge', limited(), 1);
  const [refund, refunds] = scripted('refund', limited(), 1);
  const shop = await running([charge, refund], (_, ctx) => ctx.call(charge).then(() => ctx.call(refund)));
  await shop.client.append('order', Due, {});
  await until(() => shop.worker.stats.reactor('billing').tries.deferred);
  expect([charges.length, refunds.length]).toEqual([1, 0]);
});
