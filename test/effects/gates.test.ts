import { NotPerformedError, TerminalError } from 'onceward';
import { expect, test } from 'vitest';
import { gate, until } from '../support/until.ts';
import { DEDUPLICATED, Due, names, running, scripted } from './harness.ts';

const tinyRetry = { attempts: 1, baseDelay: 1, maxDelay: 1 };
const down = new Error('503');
const calling = (effect) => (data, ctx) => ctx.call(effect, data);

test.each([
  [10_000, 'default', {}],
  [1000, 'tiny', tinyRetry],
])(
  'an outage of %i partitions brings no storm or quarantine and ends unaided, with a %s retry policy',
  async (partitions, _, retry) => {
    let up = false;
    const charged = new Set();
    const [charge, calls] = scripted('charge', { repeats: DEDUPLICATED }, (_, { key }) =>
      up ? void charged.add(key) : Promise.reject(down),
    );
    const shop = await running([charge], calling(charge), { retry });
    await shop.appendTo(names(partitions));
    await until(async () => (await shop.client.status()).reactors[0].backlog === partitions, { interval: 100 });
    const beforeProbes = calls.length;
    await until(() => calls.length >= beforeProbes + 2);
    expect(shop.worker.stats.effect('charge').openBreakers).toBe(1);
    // The calls that were in flight when the breaker opened, and the probes.
    expect(calls.length).toBeLessThan(600);
    up = true;
    await shop.settled();
    expect(await shop.failed()).toEqual([]);
    expect(charged.size).toBe(partitions);
    expect(shop.worker.stats.effect('charge').openBreakers).toBe(0);
  },
);

test('probes rotate among partitions and use no attempt', async () => {
  const [charge, calls] = scripted('charge', { repeats: 'never' }, new NotPerformedError('refused'));
  const shop = await running([charge], calling(charge), { retry: { attempts: 20, baseDelay: 200, maxDelay: 200 } });
  await shop.appendTo(names(5));
  await until(() => shop.worker.stats.effect('charge').openBreakers);
  const opened = calls.length;
  await until(() => calls.length >= opened + 4);
  expect(new Set(calls.slice(opened).map(({ delivery }) => delivery.partition)).size).toBeGreaterThan(1);
  const attemptsUsed = (await shop.failed()).reduce((sum, { attempts }) => sum + attempts, 0);
  expect(attemptsUsed).toBeGreaterThanOrEqual(4);
  expect(attemptsUsed).toBeLessThanOrEqual(opened);
});

test('poisoned partitions among healthy traffic reach quarantine', async () => {
  const [charge] = scripted(
    'charge',
    { repeats: DEDUPLICATED },
    (name) => name.startsWith('bad') && Promise.reject(down),
  );
  const shop = await running([charge], calling(charge));
  await shop.appendTo(names(12, 'bad'), String);
  let healthy = 0;
  await until(async () => {
    await shop.client.append(`good${healthy++}`, Due, 'good');
    return (await shop.failed()).filter(({ state }) => state === 'quarantined').length === 12;
  });
  await shop.settled();
  expect((await shop.failed()).length).toBe(12);
});

test('refusals never open the breaker', async () => {
  const [charge, calls] = scripted('charge', { repeats: DEDUPLICATED }, new TerminalError('Declined'));
  const shop = await running([charge], calling(charge), { worker: { concurrency: 2 } });
  await shop.appendTo(names(50));
  await shop.settled();
  expect([calls.length, shop.worker.stats.reactor('billing').tries.deferred]).toEqual([50, 0]);
});

test('one hanging target among 100 takes a sixteenth of the worker, and the other 99 finish', async () => {
  const hanging = gate();
  const [notify, calls] = scripted(
    'notify',
    { repeats: 'accepted', scope: String },
    (target) => target === 'hanging' && hanging.wait(),
  );
  const shop = await running([notify], calling(notify), { timeout: '1h', worker: { concurrency: 32 } });
  await shop.appendTo(names(200, 'stuck'), () => 'hanging');
  await hanging.reached;
  await shop.appendTo(names(990), (partition) => `target${partition.slice(1) % 99}`);
  await until(() => shop.worker.stats.reactor('billing').tries.finished === 990);
  expect(calls.filter(({ input }) => input === 'hanging').length).toBe(2);
  hanging.open();
  await shop.settled();
  expect(calls.length).toBe(1190);
});

test('a dead scope opens its own breaker, and its waiting calls give up in time', async () => {
  const options = { repeats: 'accepted', scope: String, concurrency: 1, giveUpAfter: '1s' };
  const [notify] = scripted('notify', options, (target) => (target === 'dead' ? Promise.reject(down) : 'sent'));
  const outcomes = [];
  const shop = await running(
    [notify],
    async (target, ctx) => {
      outcomes.push(
        await ctx
          .call(notify, target)
          .catch((error) => (error instanceof TerminalError ? error.code : Promise.reject(error))),
      );
    },
    { retry: { attempts: 50, baseDelay: 100, maxDelay: 100 } },
  );
  await shop.appendTo(names(300), () => 'dead');
  await until(() => shop.worker.stats.effect('notify').openBreakers);
  await shop.client.append('order', Due, 'alive');
  await shop.settled();
  expect(outcomes.toSorted()).toEqual([...Array(300).fill('gave-up'), 'sent']);
});

test('a call that waits for a bound has not started, and uses no attempt or worker slot', async () => {
  const held = gate();
  const [charge, calls] = scripted('charge', { repeats: 'never', concurrency: 1 }, () => held.wait());
  const attempts = new Set();
  let passedBy = false;
  const shop = await running(
    [charge],
    (data, ctx) => {
      attempts.add(ctx.attempt);
      return data === 'free' ? (passedBy = true) : ctx.call(charge);
    },
    { retry: { attempts: 0 }, timeout: '1h', worker: { concurrency: 2 } },
  );
  const appended = await shop.appendTo(names(10));
  await shop.client.append('order', Due, 'free');
  await until(() => passedBy && shop.worker.stats.reactor('billing').tries.deferred >= 9);
  const receipts = await Promise.all(
    appended.map(({ sequenceNumber }, index) => shop.client.receipt('billing', `p${index}`, sequenceNumber)),
  );
  expect(receipts.flatMap(({ steps }) => steps).filter(({ state }) => state === 'unknown').length).toBe(1);
  held.open();
  await shop.settled();
  expect([await shop.failed(), calls.length, [...attempts]]).toEqual([[], 10, [1]]);
});
