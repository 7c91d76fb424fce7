import { setTimeout as sleep } from 'node:timers/promises';
import { defineEvent, defineLimit, defineReactor } from 'onceward';
import { expect, test } from 'vitest';
import { appOf, clientOf } from '../support/fleet.ts';
import { until } from '../support/until.ts';
import { Due, names, running, scripted, workerOf } from './harness.ts';

const perSecond = (calls) => defineLimit('provider', { calls, per: '1s' });
const inputsOf = (calls) => calls.map(({ input }) => input).toSorted();
const together = (effect, steps) => (_, ctx) => Promise.all(steps.map((step) => ctx.call(effect, step, { step })));
const inTurn = (effect, steps) => async (_, ctx) => {
  for (const step of steps) await ctx.call(effect, step, { step });
};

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
  const scope = (step) => (asked.push(step), '');
  const [charge, calls] = scripted(
    'charge',
    { repeats: 'never', limit: perSecond(100_000), scope, concurrency: 50 },
    () => {
      if (calls.length === 4) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    },
  );
  const handler = (_, ctx) => ctx.call(charge, 'first').then(() => together(charge, names(20))(_, ctx));
  const shop = await running([charge], handler, { retry: { attempts: 0 } });
  expect(await shop.deliver()).toBeUndefined();
  expect(inputsOf(calls)).toEqual(['first', ...names(20)].toSorted());
  expect(asked.length).toBeGreaterThan(calls.length);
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
  ['in turn under a slow limit', inTurn, 2, { limit: perSecond(2) }, 0],
  ['together under a limit', together, 60, { limit: perSecond(100) }, 0],
  ['together under a bound', together, 6, { concurrency: 1 }, 150],
])('a replay gets through harmless steps that are called %s', async (_, calling, count, gates, duration) => {
  const [index, calls] = scripted('index', { repeats: 'harmless', ...gates }, () => sleep(duration));
  const shop = await running([index], calling(index, names(count)));
  await shop.deliver();
  calls.length = 0;
  await shop.client.replay('billing');
  expect(await shop.settled()).toBeUndefined();
  expect(new Set(inputsOf(calls))).toEqual(new Set(names(count)));
});

test.each([
  ['a stop', ({ worker }) => worker.stop()],
  ['a pause', ({ client }) => client.pause('billing')],
])('a replay that waits in memory for a limit gives way to %s', async (_, interrupt) => {
  let asked = 0;
  const [index] = scripted('index', { repeats: 'harmless' }, 1);
  const limit = defineLimit('provider', { calls: 1, per: '1h' });
  const [publish] = scripted('publish', { repeats: 'harmless', limit, scope: () => String(asked++) }, 1);
  const handler = (data, ctx) => ctx.call(index).then(() => ctx.call(publish));
  const shop = await running([index, publish], handler, { worker: { shutdownGrace: '1h' } });
  await shop.deliver();
  const [askedLive, { tries }] = [asked, shop.worker.stats.reactor('billing')];
  const deferredLive = tries.deferred;
  await shop.client.replay('billing');
  await until(() => asked > askedLive);
  await interrupt(shop);
  await until(() => tries.deferred > deferredLive);
  expect(shop.worker.stats.running).toBe(0);
});

test('waiting for a bound uses no timeout in a replay either', async () => {
  const [index, calls] = scripted('index', { repeats: 'harmless', concurrency: 1 }, () => sleep(250));
  const shop = await running([index], together(index, names(10)), { timeout: '2s', retry: { attempts: 0 } });
  expect(await shop.deliver()).toBeUndefined();
  calls.length = 0;
  await shop.client.replay('billing');
  expect(await shop.settled()).toBeUndefined();
  expect(new Set(inputsOf(calls))).toEqual(new Set(names(10)));
});

/** Delivers an event and replays it. `publish` has a limit of one call an hour, which the delivery has used. */
async function replayedWith(register, options) {
  const [index] = scripted('index', { repeats: 'harmless' }, 1);
  const limit = defineLimit('provider', { calls: 1, per: '1h' });
  const [publish] = scripted('publish', { repeats: 'harmless', limit, ...options }, 1);
  const app = appOf({ reactors: [register(defineReactor('billing'), index, publish)] });
  const [client, worker] = [await clientOf(app), await workerOf(app)];
  await client.append('order', Due, {});
  await client.idle();
  await client.replay('billing');
  await client.idle();
  return worker.stats.reactor('billing').tries;
}

test('a call that follows a harmless step in a replay gives up in time', async () => {
  const errors = [];
  const register = (reactor, index, publish) =>
    reactor
      .on(Due, { effects: [publish] }, (_, ctx) => ctx.call(publish))
      .onReplay(Due, { effects: [index, publish] }, async (_, ctx) => {
        await ctx.call(index);
        await ctx.call(publish, 1, { step: 'again' }).catch(({ code }) => errors.push(code));
      });
  await replayedWith(register, { giveUpAfter: '1s' });
  expect(errors.at(-1)).toBe('gave-up');
});

test('a replay that diverges while another of its calls waits ends as diverged', async () => {
  const [mail, mails] = scripted('mail', { repeats: 'never' }, 1);
  const register = (reactor, _, publish) =>
    reactor.on(Due, { effects: [publish, mail] }, (__, ctx) =>
      Promise.all([ctx.call(publish), ctx.observation === 'replay' && ctx.call(mail)]),
    );
  expect((await replayedWith(register)).diverged).toBe(1);
  expect(mails).toEqual([]);
});

test('a worker whose slots another reactor keeps full makes limited calls', async () => {
  const [charge, calls] = scripted('charge', { repeats: 'never', limit: perSecond(100) }, 1);
  const Mailed = defineEvent('Mailed');
  const mail = defineReactor('mail').on(Mailed, () => sleep(200));
  const billing = defineReactor('billing').on(Due, { effects: [charge] }, (data, ctx) => ctx.call(charge, data));
  const app = appOf({ reactors: [mail, billing] });
  const client = await clientOf(app);
  const append = (event, count) => client.appendMany(names(count).map((partition) => ({ partition, event, data: {} })));
  await append(Mailed, 600);
  const { tries } = (await workerOf(app, { concurrency: 4 })).stats.reactor('mail');
  await until(() => tries.finished > 0);
  await append(Due, 300);
  await until(() => calls.length >= 5, { timeout: 60_000 });
  expect(tries.finished).toBeLessThan(500);
}, 90_000);

test('effects that name one limit share its budget', async () => {
  const limited = () => ({ repeats: 'accepted', limit: defineLimit('provider', { calls: 1, per: '1h' }) });
  const [charge, charges] = scripted('charge', limited(), 1);
  const [refund, refunds] = scripted('refund', limited(), 1);
  const shop = await running([charge, refund], (_, ctx) => ctx.call(charge).then(() => ctx.call(refund)));
  await shop.client.append('order', Due, {});
  await until(() => shop.worker.stats.reactor('billing').tries.deferred);
  expect([charges.length, refunds.length]).toEqual([1, 0]);
});
