import { setTimeout as sleep } from 'node:timers/promises';
import { defineReactor } from 'onceward';
import { expect, test } from 'vitest';
import { appOf, clientOf } from '../support/fleet.ts';
import { rawRedis } from '../support/redis.ts';
import { gate, until } from '../support/until.ts';
import { Due, names, running, scripted, workerOf } from './harness.ts';
import { appendTo, hourly, inputsOf, inTurn, Mailed, perSecond, together } from './limited.ts';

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
  const limit = hourly();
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
  const limit = hourly();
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

test('calls of a replay that give up at different times both do', async () => {
  const limited = (giveUpAfter) => ({ repeats: 'harmless', limit: hourly(), giveUpAfter });
  const [[soon], [later]] = [scripted('soon', limited(300)), scripted('later', limited(1200))];
  let outcomes;
  const register = (reactor, index, publish) =>
    reactor
      .on(Due, { effects: [publish] }, (_, ctx) => ctx.call(publish))
      .onReplay(Due, { effects: [index, soon, later] }, async (_, ctx) => {
        await ctx.call(index);
        outcomes = await Promise.all([soon, later].map((effect) => ctx.call(effect).catch(({ code }) => code)));
      });
  expect(await replayedWith(register)).toMatchObject({ finished: 2, failed: 0 });
  expect(outcomes).toEqual(['gave-up', 'gave-up']);
}, 30_000);

test('a replay gets through harmless steps that could give up', async () => {
  const [index, calls] = scripted('index', { repeats: 'harmless', limit: perSecond(1), giveUpAfter: '20s' }, 1);
  const billing = defineReactor('billing')
    .on(Due, () => {})
    .onReplay(Due, { effects: [index] }, inTurn(index, ['a', 'b']));
  const app = appOf({ reactors: [billing] });
  const client = await clientOf(app);
  await workerOf(app);
  await client.append('order', Due, {});
  await client.idle();
  await client.replay('billing');
  await client.idle({ timeout: '60s' });
  expect(inputsOf(calls)).toEqual(['a', 'b']);
});

/** Replays events of `stuck`, which all wait for an hour after a harmless step. Resolves once some had to be deferred. */
async function besideStuckReplay(other, count, data, shards) {
  const [index] = scripted('index', { repeats: 'harmless' }, 1);
  const [publish] = scripted('publish', { repeats: 'harmless', limit: hourly(), scope: String }, 1);
  const stuck = defineReactor('stuck')
    .on(Due, () => {})
    .onReplay(Due, { effects: [index, publish] }, (_, ctx) =>
      ctx.call(index).then(() => ctx.call(publish, ctx.delivery.partition)),
    );
  const app = appOf({ shards, reactors: [stuck, other] });
  const [client, { stats }] = [await clientOf(app), await workerOf(app)];
  await appendTo(client, Due, count, data);
  await appendTo(client, Mailed, 1);
  await client.idle();
  await client.replay('stuck');
  await until(() => stats.reactor('stuck').tries.deferred > 0);
  return { client, stats };
}

test('large events whose replay waits in memory hold up no other event', async () => {
  const mail = defineReactor('mail').on(Mailed, () => {});
  const { client, stats } = await besideStuckReplay(mail, 64, 'x'.repeat(500_000), 16);
  await appendTo(client, Mailed, 32);
  await until(() => stats.reactor('mail').tries.finished === 33);
  await until(() => stats.bufferedBytes <= 4 * 1024 * 1024);
  expect(stats.bufferedEvents).toBeGreaterThan(0);
});

test('a replay gets through its steps while more than fit in memory wait for another limit', async () => {
  const [send, calls] = scripted('send', { repeats: 'harmless', limit: perSecond(1) }, 1);
  const mail = defineReactor('mail')
    .on(Mailed, () => {})
    .onReplay(Mailed, { effects: [send] }, inTurn(send, ['a', 'b']));
  const { client, stats } = await besideStuckReplay(mail, 270, {}, 2);
  await until(() => stats.reactor('stuck').tries.deferred >= 270 - 256);
  await client.replay('mail');
  await until(() => calls.length === 2);
  expect(inputsOf(calls)).toEqual(['a', 'b']);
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

test('calls of a replay that are due at a bound with room start together', async () => {
  let [inside, startedAlone] = [0, 0];
  const [index] = scripted('index', { repeats: 'harmless', concurrency: 4 }, async () => {
    if (inside++ === 0) startedAlone++;
    await sleep(500);
    inside--;
  });
  const billing = defineReactor('billing')
    .on(Due, () => {})
    .onReplay(Due, { effects: [index] }, together(index, names(24)));
  const app = appOf({ reactors: [billing] });
  const [client] = [await clientOf(app), await workerOf(app)];
  await client.append('order', Due, {});
  await client.idle();
  await client.replay('billing');
  await client.idle();
  expect(startedAlone).toBeGreaterThan(0);
  expect(startedAlone).toBeLessThanOrEqual(12);
});

test('a step times out while a call of its try waits for a slot', async () => {
  const [publish] = scripted('publish', { repeats: 'harmless', limit: hourly() }, 1);
  const [index] = scripted('index', { repeats: 'harmless' }, 1);
  const [lingers, hog, slow] = [gate(), gate(), gate()];
  let signal;
  const billing = defineReactor('billing', { timeout: '1s' })
    .on(Due, { effects: [publish] }, (_, ctx) => ctx.call(publish))
    .onReplay(Due, { effects: [index, publish] }, async (_, ctx) => {
      await ctx.call(index);
      const waiting = ctx.call(publish);
      await lingers.wait();
      signal ??= ctx.signal;
      await Promise.all([waiting, ctx.remember('slow', slow.wait), ctx.call(index, 1, { step: 'again' })]);
    });
  const app = appOf({ reactors: [billing, defineReactor('mail', { timeout: '1h' }).on(Mailed, hog.wait)] });
  const [client] = [await clientOf(app), await workerOf(app, { concurrency: 1 })];
  await client.append('order', Due, {});
  await client.idle();
  await client.replay('billing');
  await lingers.reached;
  await client.append('other', Mailed, {});
  await hog.reached;
  lingers.open();
  await until(() => signal?.aborted);
  hog.open();
  slow.open();
  expect(signal.reason).toMatchObject({ code: 'timeout' });
});

test('a replay does not give up on a step because an earlier one, which diverged, had waited for it', async () => {
  let [replaying, diverges] = [false, true];
  const [index] = scripted('index', { repeats: 'harmless' }, 1);
  const options = { repeats: 'harmless', limit: perSecond(1), giveUpAfter: '1h' };
  const [publish, calls] = scripted('publish', options, 1);
  const [mail] = scripted('mail', { repeats: 'accepted' }, 1);
  const [slow] = scripted('slow', { repeats: 'harmless' }, () => sleep(50));
  const shop = await running([index, publish, mail, slow], async (_, ctx) => {
    await ctx.call(index);
    await ctx.call(publish, 'first', { step: 'first' });
    await Promise.all([
      ctx.call(publish, 'second', { step: 'second' }),
      ctx.call(slow).then(() => ctx.call(mail, replaying && diverges)),
    ]);
  });
  await shop.deliver();
  replaying = true;
  await shop.client.replay('billing');
  await shop.settled();
  expect(shop.worker.stats.reactor('billing').tries.diverged).toBe(1);

  const redis = rawRedis();
  for (const meta of await redis.keys(`onceward:{${shop.app.store}:log:*}:meta`))
    await redis.hset(meta, 'offset', 2 * 3_600_000);
  diverges = false;
  calls.length = 0;
  await shop.client.replay('billing');
  expect(await shop.settled()).toBeUndefined();
  expect(inputsOf(calls)).toEqual(['first', 'second']);
});
