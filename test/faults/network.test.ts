import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { defineReactor } from 'onceward';
import { expect, onTestFinished, test } from 'vitest';
import { appOf, clientOf, collect, workerOf } from '../support/fleet.ts';
import { spawnCommand } from '../support/processes.ts';
import { faultProxy } from '../support/proxy.ts';
import { rawRedis, sharedRedisUrl } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { Job } from './app.mjs';
import { chargingApp, Due, jobFleet, said } from './jobs.ts';

async function proxyOf() {
  const proxy = await faultProxy(sharedRedisUrl());
  onTestFinished(() => proxy.close());
  return proxy;
}

test('connections that go silent without closing are replaced, and work resumes', async () => {
  const proxy = await proxyOf();
  const { app, charged } = chargingApp();
  const client = await clientOf(app, { redis: proxy.url });
  await workerOf(app, { redis: proxy.url });
  await client.append('order', Due, 1);
  await client.idle();

  proxy.silence();
  await Promise.all([client.append('order', Due, 2), client.append('order', Due, 3)]);
  await client.idle();

  expect(charged()).toEqual([1, 2, 3]);
});

test('SIGTERM ends a worker that cannot reach Redis, and its unfinished work is delivered again', async () => {
  const appPath = fileURLToPath(new URL('app.mjs', import.meta.url));

  async function endDuring(fault: 'cut' | 'swallow', how: 'library' | 'command') {
    const proxy = await proxyOf();
    const { store, client, spawn, start } = await jobFleet();
    const env = { STORE: store, REDIS_URL: proxy.url, HANGS: '1', GRACE: '1s' };
    const worker = how === 'library' ? spawn(env) : spawnCommand(['worker', appPath, '--grace', '2s'], env);
    await client.append('order', Job, { act: 'hang' });
    const { id } = await until(() => said(worker, 'first')[0]);

    proxy[fault]();
    const { signal } = await worker.stop();
    const successor = await start();
    await until(() => said(successor, 'second').length);

    expect(signal).toBeNull();
    expect(said(worker, 'aborted')).toMatchObject([{ id }]);
    expect(said(successor, 'second')).toMatchObject([{ id }]);
  }

  await Promise.all([endDuring('cut', 'library'), endDuring('swallow', 'library'), endDuring('swallow', 'command')]);
});

test('an event is not taken for poison when its worker keeps losing the lease but lives', async () => {
  const redis = rawRedis();
  let tries = 0;
  const reactor = defineReactor('jobs').on(Due, async (_, { signal }) => {
    if (++tries > 5) return;
    // What another worker leaves behind when it takes the lease and goes.
    await redis.hset(`onceward:{${app.store}:log:0}:state:jobs`, 'token', 'taken', 'owner', 'gone');
    if (!signal.aborted) await once(signal, 'abort');
  });
  const app = appOf({ reactors: [reactor], shards: 1 });
  const client = await clientOf(app);
  await client.append('order', Due, 1);
  await workerOf(app);
  await client.idle();

  expect(await collect(client.failedPartitions('jobs'))).toEqual([]);
  expect(tries).toBe(6);
});
