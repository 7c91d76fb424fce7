import { Redis } from 'ioredis';
import { defineEvent } from 'onceward';
import { expect, onTestFinished, test } from 'vitest';
import { appOf, clientOf, collect } from '../support/fleet.ts';
import { faultProxy } from '../support/proxy.ts';
import { ownRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';

const Noted = defineEvent<string>('Noted');
const PARTITIONS = Array.from({ length: 40 }, (_, index) => `p${index}`);

/** A client behind a proxy, on a Redis that syncs every write unless it is told otherwise. */
async function setUp(...settings: [string, ...string[]][]) {
  const { url } = await ownRedis();
  const [admin, proxy] = [new Redis(url), await faultProxy(url)];
  onTestFinished(() => (admin.disconnect(), proxy.close()));
  for (const setting of settings) await admin.call(...setting);
  const client = await clientOf(appOf({ events: [Noted] }), { redis: proxy.url });
  const expected = PARTITIONS.map(() => []);
  let round = 0;
  async function append(size = 3000) {
    const events = PARTITIONS.map((partition) => ({
      partition,
      event: Noted,
      data: `${partition} ${round} 東`.padEnd(size, 'x'),
    }));
    round++;
    for (const [index, { sequenceNumber }] of (await client.appendMany(events)).entries())
      expected[index].push({ sequenceNumber, data: events[index].data });
  }
  await append(0);
  return {
    admin,
    proxy,
    append,
    transactions: async () => Number(/cmdstat_exec:calls=(\d+)/.exec(await admin.info('commandstats'))?.[1] ?? 0),
    async expectEachOnce() {
      expect(await Promise.all(PARTITIONS.map((partition) => collect(client.events(partition))))).toMatchObject(
        expected,
      );
    },
  };
}

test('batches for several shards share a transaction, and tiny or huge ones do not', async () => {
  const { append, transactions, expectEachOnce } = await setUp();
  await append(10);
  await append(300_000);
  expect(await transactions()).toBe(0);
  await append(600);
  expect(await transactions()).toBe(1);
  await append();
  expect(await transactions()).toBe(2);
  await expectEachOnce();
});

test('a Redis that does not sync every write gets no transaction', async () => {
  const { append, transactions } = await setUp(['config', 'set', 'appendfsync', 'everysec']);
  await append();
  expect(await transactions()).toBe(0);
});

test('a transaction whose reply is lost appends each event once', async () => {
  const { proxy, append, transactions, expectEachOnce } = await setUp();
  proxy.delay(500);
  const appended = append();
  await until(transactions);
  proxy.heal();
  proxy.disconnect();
  await appended;
  await expectEachOnce();
});

test('a transaction that meets a Redis without its scripts appends each event once', async () => {
  const { admin, append, expectEachOnce } = await setUp();
  await admin.script('FLUSH');
  await append();
  await append();
  await expectEachOnce();
});

test.each(['multi', 'exec'])('a user who may not run %s appends each event once', async (command) => {
  const { append, expectEachOnce } = await setUp(['acl', 'setuser', 'default', `-${command}`]);
  await append();
  await append();
  await expectEachOnce();
});

test('a full Redis refuses a transaction by name, and stores none of it', async () => {
  const { admin, append, expectEachOnce } = await setUp();
  await admin.config('SET', 'maxmemory', 1);
  await expect(append()).rejects.toThrow('is full');
  await expectEachOnce();
});

test.each([100, 3000])(
  'events of %i bytes from a user who may not publish are refused, and none is stored',
  async (size) => {
    const { admin, append, expectEachOnce } = await setUp();
    await admin.call('acl', 'setuser', 'default', 'resetchannels');
    await expect(append(size)).rejects.toThrow('refused a command');
    await expectEachOnce();
  },
);
