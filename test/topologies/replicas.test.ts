import { defineEffect, defineReactor } from 'onceward';
import { expect, onTestFinished, test } from 'vitest';
import { chargingApp, Due } from '../faults/jobs.ts';
import { appOf, clientOf, collect, workerOf } from '../support/fleet.ts';
import { faultProxy } from '../support/proxy.ts';
import { gate, until } from '../support/until.ts';
import { pairedPrimaries } from './formation.ts';
import { topologyOf } from './owned.ts';

/** A primary and a replica, with a proxy between them. */
async function pair() {
  const [first, second] = await Promise.all([topologyOf('single'), topologyOf('single')]);
  const [primary, replica] = [first.nodes[0], second.nodes[0]];
  const link = await faultProxy(`redis://127.0.0.1:${primary.port}`);
  onTestFinished(() => link.close());
  await primary.call('config', 'set', 'repl-diskless-sync-delay', 0, 'repl-ping-replica-period', 1);
  await replica.call('replicaof', '127.0.0.1', link.port);
  await until(() => pairedPrimaries([primary, replica]), { interval: 100 });
  const waits = async () =>
    Number(/calls=(\d+)/.exec((await primary.info('commandstats')).cmdstat_wait ?? '')?.[1] ?? 0);
  /** Resolves once WAIT has run out, and been sent again. */
  async function waitedInVain() {
    const before = await waits();
    await until(async () => (await waits()) > before + 2, { interval: 100 });
  }
  return { primary, replica, link, redis: first.target, promoted: second.target, waitedInVain };
}

test('without the replica, no append is acknowledged and no effect starts', async () => {
  const { link, redis, waitedInVain } = await pair();
  const deciding = gate();
  let runs = 0;
  const charge = defineEffect('charge', { repeats: 'never', run: () => void runs++ });
  const billing = defineReactor('billing').on(Due, { effects: [charge] }, async (_, ctx) => {
    await deciding.wait();
    await ctx.call(charge, undefined);
  });
  const app = appOf({ reactors: [billing] });
  const client = await clientOf(app, { redis });
  await workerOf(app, { redis });
  await client.append('first', Due, 1);
  await deciding.reached;

  link.cut();
  deciding.open();
  let acknowledged = false;
  const append = client.append('second', Due, 2).then(() => (acknowledged = true));
  await waitedInVain();
  expect({ runs, acknowledged }).toEqual({ runs: 0, acknowledged: false });

  link.heal();
  await append;
  await client.idle();
  expect(runs).toBe(2);
});

test('without the replica, appends that share a transaction are not acknowledged', async () => {
  const { primary, link, redis, waitedInVain } = await pair();
  await primary.call('config', 'set', 'appendonly', 'yes', 'appendfsync', 'always');
  const client = await clientOf(appOf({ events: [Due] }), { redis, replicas: 1 });
  const batch = (data) => Array.from({ length: 40 }, (_, index) => ({ partition: `p${index}`, event: Due, data }));
  await client.appendMany(batch(''));

  link.cut();
  let acknowledged = false;
  const append = client.appendMany(batch('x'.repeat(3000))).then(() => (acknowledged = true));
  await Promise.race([waitedInVain(), append]);
  expect((await primary.info('commandstats')).cmdstat_exec).toMatch(/^calls=1,/);
  expect(acknowledged).toBe(false);

  link.heal();
  await append;
  expect(await collect(client.events('p7'))).toHaveLength(2);
});

test('a failover that loses a result holds the step in doubt, and does not run it again', async () => {
  const { primary, replica, link, redis, promoted } = await pair();
  let runs = 0;
  const charge = defineEffect('charge', {
    repeats: 'never',
    run() {
      runs++;
      link.cut();
    },
  });
  const app = appOf({
    reactors: [defineReactor('billing').on(Due, { effects: [charge] }, (_, ctx) => ctx.call(charge, 1))],
  });
  const client = await clientOf(app, { redis });
  await client.append('order', Due, 1);
  const worker = await workerOf(app, { redis });
  await client.idle();
  await worker.stop();

  await primary.kill();
  await replica.call('replicaof', 'no', 'one');
  const after = await clientOf(app, { redis: promoted, replicas: 0 });
  await workerOf(app, { redis: promoted, replicas: 0 });
  await after.idle();

  expect(await collect(after.failedPartitions('billing'))).toMatchObject([{ partition: 'order', state: 'in-doubt' }]);
  expect(runs).toBe(1);
});

test('with replicas: 0, a failover loses acknowledged appends', async () => {
  const { replica, link, redis, promoted } = await pair();
  const { app } = chargingApp();
  await (await clientOf(app, { redis })).append('order', Due, 'confirmed');
  link.cut();
  await (await clientOf(app, { redis, replicas: 0 })).append('order', Due, 'unconfirmed');

  await replica.call('replicaof', 'no', 'one');
  const after = await clientOf(app, { redis: promoted, replicas: 0 });

  expect(await collect(after.events('order'))).toMatchObject([{ data: 'confirmed' }]);
});
