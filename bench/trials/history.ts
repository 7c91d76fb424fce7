import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCoordinator, type Client, type StoredEvent } from 'onceward';
import { logger, Onceward, REACTOR } from '../systems/onceward.ts';
import { timeDrain, verify } from './delivery.ts';
import { medianTime, quantile } from './meter.ts';
import { Tally } from './tally.ts';
import type { Pass, Sample } from './trial.ts';
import { inBatches, partitionOf } from './workload.ts';

const PARTITION_EVENTS = 10;
const PARTITIONS_TIMED = 40;
const NEWEST_PARTITIONS = 200;
const SLOW_MICROSECONDS = 50;
const SLOWLOG_LENGTH = 1_000_000;

/** Fills and drains a store whose partitions have the same length whatever its size. Its worker keeps running. */
async function drainedStore(given: Pass): Promise<{ system: Onceward; pass: Pass }> {
  const partitions = Math.ceil(given.events / PARTITION_EVENTS);
  const pass = { ...given, events: partitions * PARTITION_EVENTS, workload: { ...given.workload, partitions } };
  const system = await Onceward.open(pass);
  const tally = new Tally(pass.workload, pass.events);
  await inBatches(pass.workload, pass.events, (batch) => system.appendMany(batch));
  await timeDrain(pass, system, tally);
  await verify(pass, system, tally);
  return { system, pass };
}

async function readAll(client: Client, partition: string): Promise<StoredEvent[]> {
  const events: StoredEvent[] = [];
  for await (const event of client.events(partition)) events.push(event);
  return events;
}

/** The median times to read, replay and erase one partition. */
export async function onePartition(given: Pass): Promise<Sample> {
  const { system, pass } = await drainedStore(given);
  const { client } = system;
  const count = Math.min(PARTITIONS_TIMED, pass.workload.partitions);
  const nth = (n: number): string => partitionOf({ lane: Math.floor((n * pass.workload.partitions) / count) });

  const read = await medianTime(count, async (n) =>
    assert.equal((await readAll(client, nth(n))).length, PARTITION_EVENTS),
  );
  const replayed = new Tally(pass.workload, pass.events);
  system.tally = replayed;
  const replay = await medianTime(count, async (n) => {
    let left = PARTITION_EVENTS;
    const handled = new Promise<void>((resolve) => (replayed.onEvent = () => --left === 0 && resolve()));
    await client.replay(REACTOR, { partition: nth(n) });
    await handled;
  });
  await client.idle();
  const { handled, performed, outOfOrder } = replayed.counts;
  assert.equal(handled.filter((times) => times === 1).length, count * PARTITION_EVENTS);
  assert(outOfOrder === 0 && !performed.some(Boolean), 'A replay lost its order, or ran an effect again.');

  const erase = await medianTime(count, async (n) =>
    assert.deepEqual(await client.erase(nth(n), 'benchmark'), { events: PARTITION_EVENTS }),
  );
  for (let n = 0; n < count; n++) assert((await readAll(client, nth(n))).every(({ redacted }) => redacted));
  await system.close();
  return { events: pass.events, read, replay, erase };
}

/** Has a coordinator remove a whole drained store, and reads from SLOWLOG how long Redis was kept at a time. */
export async function retention(given: Pass): Promise<Sample> {
  const { system, pass } = await drainedStore({ ...given, workload: { ...given.workload, retention: 1000 } });
  const { url, events, workload, meter } = pass;
  const [redis] = meter.servers;
  // Older than the retention, so that one pass takes them all.
  await sleep(workload.retention);
  await redis.config('SET', 'slowlog-log-slower-than', SLOW_MICROSECONDS, 'slowlog-max-len', SLOWLOG_LENGTH);
  await redis.slowlog('RESET');

  meter.start();
  const coordinator = await startCoordinator(system.app, { redis: url, logger });
  const isGone = async (n: number): Promise<boolean> =>
    (await readAll(system.client, partitionOf({ lane: workload.partitions - 1 - n }))).length === 0;
  // The last partitions hold the newest event of every shard.
  for (let n = 0; n < Math.min(NEWEST_PARTITIONS, workload.partitions); n++) while (!(await isGone(n))) await sleep(20);
  const sample = await meter.stop(events);

  const log = (await redis.slowlog('GET', SLOWLOG_LENGTH)) as [
    id: number,
    at: number,
    micros: number,
    command: string[],
  ][];
  assert(log.length > 0 && log.length < SLOWLOG_LENGTH, `SLOWLOG has ${log.length} entries, so it missed some steps.`);
  // The reset is logged too, and takes long when it frees the entries of an earlier pass.
  const steps = log.filter(([, , , [name]]) => name !== 'slowlog').map(([, , micros]) => micros / 1000);
  await Promise.all([coordinator.stop(), system.close()]);
  return { ...sample, longestStep: quantile(steps, 1) };
}
