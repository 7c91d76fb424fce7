import { fileURLToPath } from 'node:url';
import { startCoordinator } from 'onceward';
import pino from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { clientOf, collect } from '../support/fleet.ts';
import { spawnCommand } from '../support/processes.ts';
import { sharedRedisUrl, uniqueName } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { chargingApp, Due } from './charging-app.mjs';
import { DEDUPLICATED, names, workerOf } from './harness.ts';
import { paymentProvider, serve } from './providers.ts';

const appPath = fileURLToPath(new URL('charging-app.mjs', import.meta.url));
const spawnWorker = (settings) =>
  spawnCommand(['worker', appPath, '--redis', sharedRedisUrl()], { SETTINGS: JSON.stringify(settings) });

describe('when a worker dies between the charge and its receipt', () => {
  async function crashAfterCharge(options, keepsKeysFor) {
    const provider = await paymentProvider({ keepsKeysFor, afterCharge: () => worker.kill().then(() => 'reset') });
    const settings = { store: uniqueName(), url: provider.url, ...options };
    const app = chargingApp(settings);
    const client = await clientOf(app);
    const { sequenceNumber } = await client.append('order', Due, { amount: 12 });
    const worker = spawnWorker(settings);
    await worker.exited;
    expect(provider.charges.length).toBe(1);
    return { provider, app, client, receipt: () => client.receipt('billing', 'order', sequenceNumber) };
  }

  test('a prompt retry sends the same key, and there is one charge', async () => {
    const { provider, app, client, receipt } = await crashAfterCharge({ repeats: DEDUPLICATED });
    await workerOf(app);
    await client.idle({ timeout: '60s' });
    const [first, second] = provider.requests.map(({ headers }) => headers['idempotency-key']);
    expect(second).toBe(first);
    expect(provider.charges.length).toBe(1);
    expect(await receipt()).toMatchObject({ state: 'finished', steps: [{ result: { id: 'pi_1' } }] });
  });

  test('a retry after the provider forgot the key is held in doubt, and there is no second charge', async () => {
    const { provider, app, client } = await crashAfterCharge(
      { repeats: { deduplicatedFor: 3000 }, timeout: 2500 },
      3000,
    );
    await until(() => Date.now() > provider.charges[0].at + 3000);
    await workerOf(app);
    await client.idle({ timeout: '60s' });
    const key = provider.charges[0].headers['idempotency-key'];
    expect(await collect(client.failedPartitions('billing'))).toMatchObject([
      { state: 'in-doubt', unknownSteps: [{ key, input: { amount: 12 } }] },
    ]);
    expect(provider.requests.length).toBe(1);
  });
});

test('three worker processes draw on one budget', async () => {
  const provider = await serve(() => ({ status: 200 }));
  const settings = { store: uniqueName(), url: provider.url, repeats: 'accepted', limit: { calls: 1, per: '1h' } };
  const app = chargingApp(settings);
  const client = await clientOf(app);
  const coordinator = await startCoordinator(app, { redis: sharedRedisUrl(), logger: pino({ level: 'silent' }) });
  onTestFinished(() => coordinator.stop());
  names(3).map(() => spawnWorker(settings));
  const billing = async () => (await client.status()).reactors[0];
  await until(async () => new Set((await billing()).shards.flatMap(({ owner }) => owner ?? [])).size === 3);

  await client.appendMany(names(60).map((partition) => ({ partition, event: Due, data: {} })));
  await until(async () => {
    const { backlog, finished } = await billing();
    return finished > 0 && backlog + finished === 60;
  });
  expect(provider.requests.length).toBe(1);
  expect(await collect(client.failedPartitions('billing'))).toEqual([]);
});
