import { defineEffect, defineEvent, defineReactor, type Client } from 'onceward';
import { expect, test } from 'vitest';
import { appendAll, range, running, settledFailures } from '../delivery/running.ts';
import { collect, coordinatorOf } from '../support/fleet.ts';
import { rawRedis } from '../support/redis.ts';
import { gate, until } from '../support/until.ts';

const Due = defineEvent<number>('Due');
const options = { shards: 1, retention: 100 };
const stored = async (client: Client, partition: string, sequence?: string) =>
  (await collect(client.events(partition, { sequence }))).map(({ data }) => data);

function shardOf(store: string) {
  const redis = rawRedis();
  const key = (name: string) => `onceward:{${store}:log:0}:${name}`;
  const sizes = async () => ({
    stream: await redis.xlen(key('stream')),
    chunks: await redis.hlen(key('bodies')),
    partitions: (await redis.hkeys(key('heads'))).filter((lane) => lane !== '').length,
    steps: await redis.hlen(key('receipts:r')),
  });
  return { redis, key, sizes };
}

/** Returns once a whole pass that began after this call has ended. The sequence `probe` is trimmed after the log. */
async function fullPass(client: Client) {
  for (const _ of range(2)) {
    await client.append('probe', Due, 0, { sequence: 'probe' });
    await until(async () => (await stored(client, 'probe', 'probe')).length === 0);
  }
}

test('a quarantined key keeps its events and receipts while the rest is freed, and is freed once it has drained', async () => {
  const charges: number[] = [];
  let down = true;
  const pay = defineEffect('pay', { repeats: 'never', run: (value: number) => void charges.push(value) });
  const reactor = defineReactor('r', { retry: { attempts: 0 } }).on(Due, { effects: [pay] }, async (value, ctx) => {
    await ctx.remember('first', () => value);
    await ctx.call(pay, value);
    if (down && ctx.delivery.partition === 'p0') throw new Error('down');
  });
  const { app, client } = await running(reactor, options);
  const { sizes } = shardOf(app.store);
  await client.appendMany(range(600).map((data) => ({ partition: `p${data % 200}`, event: Due, data })));
  await client.idle();
  expect(await sizes()).toMatchObject({ partitions: 200, steps: 2 * 598 });
  await coordinatorOf(app);
  await until(async () => (await sizes()).stream === 0);
  expect(await sizes()).toEqual({ stream: 0, chunks: 3, partitions: 1, steps: 2 });
  expect([await stored(client, 'p0'), await stored(client, 'p1')]).toEqual([[0, 200, 400], []]);

  down = false;
  await client.retry('r');
  expect(await settledFailures(client, 'r')).toEqual([]);
  expect(charges.toSorted((a, b) => a - b)).toEqual(range(600));
  await until(async () => Object.values(await sizes()).every((size) => size === 0));
});

test('a stream that is trimmed by hand is reported with its range, and delivery and retention go on', async () => {
  const seen: number[] = [];
  const { app, client } = await running(
    defineReactor('r').on(Due, (value) => seen.push(value)),
    options,
  );
  const { redis, key, sizes } = shardOf(app.store);
  await coordinatorOf(app);
  const [delivered] = await appendAll(client, 'p', Due, [0]);
  await until(async () => (await sizes()).stream === 0);
  expect((await client.status()).losses).toEqual([]);

  await client.pause('r');
  const cut = [...(await appendAll(client, 'p', Due, [1])), ...(await appendAll(client, 'p', Due, [2]))];
  const [survivor] = await appendAll(client, 'p', Due, [3]);
  await redis.xtrim(key('stream'), 'MAXLEN', 1);
  await client.resume('r');
  await client.idle();
  expect(seen).toEqual([0, 3]);
  const { losses } = await client.status();
  expect(losses).toMatchObject([{ kind: 'trimmed', sequence: 'log', shard: 0 }]);
  const [{ from, to }] = losses;
  expect([delivered, ...cut, survivor].map((number) => number >= from! && number <= to!)).toEqual([
    false,
    true,
    true,
    false,
  ]);
  await until(async () => Object.values(await sizes()).every((size) => size === 0));
});

test('retention waits for a paused reactor, a running delivery and a requested replay', async () => {
  const held = gate();
  const seen: string[] = [];
  const reactor = defineReactor('r', { timeout: '5m' }).on(Due, (value, ctx) => {
    seen.push(`${ctx.observation} ${value}`);
    return value === 2 && held.wait();
  });
  const { app, client } = await running([reactor, defineReactor('quick').on(Due, () => {})], options);
  await appendAll(client, 'p', Due, [0, 1]);
  await client.idle();
  await client.pause('r');
  expect(await client.replay('r')).toEqual({ trimmedThrough: undefined });
  await appendAll(client, 'p', Due, [2]);
  await coordinatorOf(app);
  await fullPass(client);
  expect(await stored(client, 'p')).toEqual([0, 1, 2]);
  await client.resume('r');
  await held.reached;
  await fullPass(client);
  expect(await stored(client, 'p')).toContain(2);
  held.open();
  await client.idle();
  expect(seen).toEqual(['live 0', 'live 1', 'replay 0', 'replay 1', 'live 2']);
});

test('a replay of trimmed history says what is gone, and repeats the rest', async () => {
  const seen: string[] = [];
  const { app, client } = await running(
    defineReactor('r').on(Due, (value, ctx) => seen.push(`${ctx.observation} ${value}`)),
    options,
  );
  const coordinator = await coordinatorOf(app);
  const [gone] = await appendAll(client, 'p', Due, [0]);
  await until(async () => (await stored(client, 'p')).length === 0);
  await coordinator.stop();
  await expect(client.replay('r', { partition: 'p' })).rejects.toThrow('retention may have removed');
  const [kept] = await appendAll(client, 'p', Due, [1]);
  await client.idle();
  const { trimmedThrough } = await client.replay('r');
  expect([gone <= trimmedThrough!, kept <= trimmedThrough!]).toEqual([true, false]);
  await client.idle();
  expect(seen).toEqual(['live 0', 'live 1', 'replay 1']);
  expect(await client.replay('r', { from: kept })).toEqual({ trimmedThrough: undefined });
});

test('events younger than the retention stay', async () => {
  const { app, client } = await running(
    defineReactor('r').on(Due, () => {}),
    { shards: 1, retention: '1h' },
  );
  await appendAll(client, 'p', Due, [0]);
  await client.idle();
  const { port } = await coordinatorOf(app, { port: 0 });
  await until(async () =>
    /retention\w*\{[^}]*completed[^}]*\} [1-9]/.test(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()),
  );
  expect(await stored(client, 'p')).toEqual([0]);
});
