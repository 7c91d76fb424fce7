import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { commandPath, spawnCommand, spawnProgram } from '../support/processes.ts';
import { ownRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';
import { Due } from './app.ts';
import { all, appPath, shop } from './shop.ts';

test('a step in doubt shows its key, refuses retry and skip, and is settled by the printed command', async () => {
  const { env, run, json, ...fleet } = shop();
  const [worker, root] = await Promise.all([fleet.worker(), fleet.client()]);
  const client = root.namespace('acme');
  const partition = "-it's #1";
  const { sequenceNumber } = await client.append(partition, Due, { amount: 1, outcome: 'lost' });
  await client.append(partition, Due, { amount: 2 });
  await client.idle();
  const target = ['--namespace', 'acme', '--', 'billing', partition];

  const [failure] = await json(['failed']);
  expect(failure).toMatchObject({ reactor: 'billing', namespace: 'acme', partition, state: 'in-doubt', waiting: 1 });
  const { stdout } = await run(['failed', ...target]);
  expect(stdout).toContain(failure.unknownSteps[0].key);
  expect(await run(['retry', ...target])).toMatchObject({ code: 1, stderr: expect.stringContaining('in doubt') });
  expect(await run(['skip', '--yes', ...target])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('in doubt'),
  });

  const printed = /onceward (resolve .*--performed.*)/.exec(stdout)![1].replace(/<what.*>/, '{"id":"found"}');
  const command = printed.replace('resolve', 'resolve --yes --note seen');
  const resolved = await spawnProgram('sh', ['-c', `"$0" "$1" ${command}`, process.execPath, commandPath], env).exited;
  expect(resolved).toMatchObject({ code: 0, stderr: '' });
  await worker.waitForLine('paid {"id":"pay-2"}');
  expect(worker.stdout.match(/^(charging \d|paid .*)/gm)).toEqual([
    'charging 1',
    'paid {"id":"found"}',
    'charging 2',
    'paid {"id":"pay-2"}',
  ]);

  // The id alone names the store and the namespace.
  const id = `billing#${fleet.store}#acme#log#${partition}#${sequenceNumber}`;
  const receipt = await spawnCommand(['receipt', id], { REDIS_URL: env.REDIS_URL }).exited;
  expect(receipt.stdout).toMatch(new RegExp(`charge +call +completed +${failure.unknownSteps[0].key} +{"id":"found"}`));
  expect(receipt.stdout).toMatch(/resolve.*seen/);
});

test('skip needs a yes and the right number, and passes over one event only', async () => {
  const { run, json, ...fleet } = shop();
  const [, client] = await Promise.all([fleet.worker(), fleet.client()]);
  const first = await client.append('a', Due, { amount: 1, outcome: 'declined' });
  const second = await client.append('a', Due, { amount: 2, outcome: 'declined' });
  await client.idle();

  expect((await run(['failed', '--groups'])).stdout).toMatch(/billing +quarantined +1 +.*Declined \\u001b\[2J/);
  expect(await run(['skip', 'billing', 'a'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  const skip = ['skip', 'billing', 'a', '--yes', '--sequence-number', String(first.sequenceNumber)];
  expect(await json(skip)).toEqual({ sequenceNumber: first.sequenceNumber });
  await client.idle();
  expect(await run(skip)).toMatchObject({ code: 1, stderr: expect.stringContaining(String(second.sequenceNumber)) });
  expect(await json(['receipt', 'billing', 'a'])).toMatchObject({
    state: 'quarantined',
    delivery: { sequenceNumber: second.sequenceNumber },
  });
  expect(await json(['retry', 'billing'])).toEqual({ released: 1 });
});

test('history can be replayed, revised, redacted and erased', async () => {
  const { run, json, ...fleet } = shop();
  const [worker, client] = await Promise.all([fleet.worker(), fleet.client()]);
  const results = await client.appendMany([1, 2].map((amount) => ({ partition: 'a', event: Due, data: { amount } })));
  const [first, second] = results.map(({ sequenceNumber }) => String(sequenceNumber));
  await client.idle();

  expect(await json(['replay', 'billing', '--wait', '--yes'])).toMatchObject({ diverged: 0 });
  await worker.waitForLine('replayed 2');
  expect((await run(['revise', 'a', first, '{"amount":"x"}', '--app', appPath, '--yes'])).code).toBe(2);
  await json(['revise', 'a', first, '{"amount":7}', '--app', appPath, '--yes']);
  await worker.waitForLine('replayed 7');
  await json(['redact', 'a', second, '--reason', 'private', '--yes']);
  expect((await run(['erase', 'a', '--reason', 'asked'])).code).toBe(2);
  expect((await run(['events', 'a'])).stdout).toMatch(/Due +{"amount":7}\n.*Due +\(redacted\)\n$/);
  await json(['erase', 'a', '--reason', 'asked', '--yes']);
  expect((await all(client.events('a'))).map(({ redacted }) => redacted)).toEqual([true, true]);
});

test('a reactor can be paused, resumed and forgotten', async () => {
  const { run, json, ...fleet } = shop();
  const client = await fleet.client();
  await client.append('a', Due, { amount: 1 });
  await json(['pause', 'billing', '--note', 'maintenance']);
  expect((await run(['status'])).stdout).toMatch(/billing +paused +0\/2 +0 +1 \(/);
  await json(['resume', 'billing']);
  expect((await client.status()).reactors).toMatchObject([{ paused: false }]);
  expect((await run(['forget', 'billing'])).code).toBe(2);
  await json(['forget', 'billing', '--yes']);
  expect((await client.status()).reactors).toEqual([]);
  expect(await json(['actions'])).toContainEqual(expect.objectContaining({ action: 'pause', note: 'maintenance' }));
});

test('doctor passes a sound fleet and fails a Redis that can lose writes; the only store needs no name', async () => {
  const { url } = await ownRedis();
  const doctor = () => spawnCommand(['doctor', '--redis', url]).exited;
  expect(await doctor()).toMatchObject({ code: 1, stderr: expect.stringContaining('no store') });

  const fleet = shop(url);
  const [, client] = await Promise.all([fleet.worker(), fleet.client()]);
  await until(async () => (await client.status()).reactors[0].shards.every(({ owner }) => owner));
  expect(await doctor()).toMatchObject({ code: 0, stdout: expect.stringContaining('0 failures') });

  await shop(url).client();
  expect(await doctor()).toMatchObject({ code: 2, stderr: expect.stringContaining('--store') });

  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  await redis.config('SET', 'appendfsync', 'everysec', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru');
  const { code, stdout } = await fleet.run(['doctor']);
  expect(stdout).toMatch(/FAIL +eviction.*\nFAIL +persistence/);
  expect(code).toBe(1);
});

test.each(['status', 'doctor'])('%s says that it covers the whole store, whatever the namespace', async (command) => {
  const { run, ...fleet } = shop();
  await (await fleet.client()).append('a', Due, { amount: 1 });
  const [text, json, plain, help] = await Promise.all([
    run([command, '--namespace', 'acme']),
    run([command, '--namespace', 'acme', '--json']),
    run([command, '--json']),
    run([command, '--help']),
  ]);
  const notice = 'This report covers the whole store, not only namespace acme.\n';
  expect(text.stdout).toContain(notice);
  expect(text.stdout).toMatch(/billing +(active +0\/2 +0 +1 \(|1 event)/);
  expect([json.stderr, plain.stderr, json.code]).toEqual([notice, '', plain.code]);
  expect(Object.keys(JSON.parse(json.stdout))).toEqual(Object.keys(JSON.parse(plain.stdout)));
  expect(help.stdout.replace(/\s+/g, ' ')).toContain(
    '--namespace <name> has no effect: this report covers the whole store',
  );
});

test('commands printed for pasting keep --redis, but not its URL', async () => {
  const { env, run, ...fleet } = shop();
  const [, client] = await Promise.all([fleet.worker(), fleet.client()]);
  await client.append('a', Due, { amount: 1, outcome: 'declined' });
  await client.idle();
  const { stdout } = await run(['failed', 'billing', 'a', '--redis', env.REDIS_URL]);
  expect(stdout).toContain("onceward retry billing a --redis '<the same URL>'");
  expect(stdout).not.toContain(env.REDIS_URL);
});
