import { defineEvent, defineReactor } from 'onceward';
import { expect, test } from 'vitest';
import { appOf, clientOf, collect, workerOf } from '../support/fleet.ts';
import { deferred, until } from '../support/until.ts';

const [Slow, Quick] = [defineEvent('Slow'), defineEvent('Quick')];
const many = (event, count) => Array.from({ length: count }, (_, n) => ({ partition: `order-${n}`, event, data: n }));

test('a slow reactor with a long queue does not starve another', async () => {
  const held = [];
  let [holding, quick] = [true, 0];
  const app = appOf({
    reactors: [
      defineReactor('slow').on(Slow, () => (holding ? held[held.push(deferred()) - 1].promise : undefined)),
      defineReactor('quick').on(Quick, () => quick++),
    ],
  });
  const client = await clientOf(app);
  await client.appendMany(many(Slow, 100));
  const worker = await workerOf(app, { concurrency: 4 });
  await until(() => held.length === 4);
  await client.appendMany(many(Quick, 50));
  await until(() => worker.stats.bufferedEvents === 150);

  held[0].resolve();
  await until(() => quick === 50);
  expect(held.length).toBeLessThanOrEqual(5);
  holding = false;
  for (const { resolve } of held) resolve();
  await client.idle();
});

test('failures that differ only in an id form one group, and other statuses their own', async () => {
  const reactor = defineReactor('ship', { retry: { attempts: 0 } }).on(Slow, (n) => {
    throw new Error(n < 4 ? `The target answered HTTP ${n % 2 ? 404 : 410}.` : `Order ${400 + n} has no address`);
  });
  const app = appOf({ reactors: [reactor] });
  const client = await clientOf(app);
  await workerOf(app);
  await client.appendMany(many(Slow, 10));
  await client.idle();
  expect(await collect(client.failedPartitions('ship'))).toHaveLength(10);
  expect((await client.failureGroups('ship')).map(({ partitions }) => partitions)).toEqual([6, 2, 2]);
});
