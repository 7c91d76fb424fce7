import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { spawnCommand } from '../support/processes.ts';
import { faultProxy } from '../support/proxy.ts';
import { ownRedis, sharedRedisUrl } from '../support/redis.ts';
import { all, appPath, shop } from './shop.ts';

const append = ['append', appPath, '-'];
const line = (partition: string, amount: unknown) =>
  `${JSON.stringify({ partition, type: 'Due', data: { amount } })}\n`;

test('equal lines are two events, a second run adds none, and a named load adds them once more', async () => {
  const { json, client } = shop();
  const file = line('a', 1) + line('a', 1);
  expect(await json(append, file)).toEqual({ events: 2, appended: 2, duplicates: 0 });
  expect(await json(append, file)).toEqual({ events: 2, appended: 0, duplicates: 2 });
  expect(await json([...append, '--load', 'again'], file)).toMatchObject({ appended: 2 });
  expect(await json([...append, '--namespace', 'acme', '--sequence', 'audit'], file)).toMatchObject({ appended: 2 });
  const reader = await client();
  expect(await all(reader.events('a'))).toHaveLength(4);
  expect(await all(reader.namespace('acme').events('a', { sequence: 'audit' }))).toHaveLength(2);
});

test('a key that Redis holds for other data is refused with its line, however late in the file', async () => {
  const { run, json, client } = shop();
  const keyed = (amount: number) => line('a', amount).replace('{', '{"idempotencyKey":"k",');
  await json(append, keyed(1));
  const { code, stderr } = await run(append, `${line('b', 1).repeat(2500)}\n${keyed(2)}`);
  expect(stderr).toMatch(/line 2502: the idempotencyKey was used.*Nothing was appended/);
  expect(await all((await client()).events('b'))).toEqual([]);
  expect(code).toBe(1);
});

test('a bad last line leaves Redis empty', async () => {
  const { url } = await ownRedis();
  const { code, stderr } = await shop(url).run(append, line('a', 1).repeat(5000) + line('a', 'one'));
  expect(stderr).toMatch(/Nothing was appended from standard input: line 5001: .*amount/);
  expect(code).toBe(2);
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  expect(await redis.dbsize()).toBe(0);
});

test('after a run is killed halfway, the next leaves every event there once and in order', async () => {
  const { env, json, client } = shop();
  const reader = await client();
  const amounts = Array.from({ length: 10_000 }, (_, n) => n);
  const input = amounts.map((n) => line(`p${n % 4}`, n)).join('');
  const proxy = await faultProxy(sharedRedisUrl());
  onTestFinished(() => proxy.close());

  // Earlier batches land. This one may or may not, as the lost reply can come before its transaction's end.
  const lost = proxy.dropReplyTo(/"amount":5\d{3}/).then(() => proxy.cut());
  const first = spawnCommand(append, { ...env, REDIS_URL: proxy.url }, { input });
  await lost;
  await first.kill();
  const landed = (await reader.status()).sequences[0].appended;
  expect(landed).toBeGreaterThan(0);
  expect(landed).toBeLessThan(amounts.length);

  expect((await json(append, input)).duplicates).toBeGreaterThanOrEqual(landed);
  for (const rest of [0, 1, 2, 3]) {
    const stored = (await all(reader.events(`p${rest}`))).map(({ data }) => data.amount);
    expect(stored).toEqual(amounts.filter((n) => n % 4 === rest));
  }
});
