// One process of the fleet under test: a worker, a coordinator or a producer.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, startCoordinator, startWorker } from 'onceward';
import { appOn, Due, providerAt } from './app.mjs';
import { eventsOfRound } from './workload.mjs';

const { role, name, redis, providerPort, retention, clockOffset } = JSON.parse(process.argv[2]);

/** Now and then a round has this many bytes, so that its batches share a transaction. */
const LARGE_ROUND = 200_000;

const RealDate = Date;
globalThis.Date = class extends RealDate {
  constructor(...given) {
    super(...(given.length > 0 ? given : [Date.now()]));
  }

  static now() {
    return RealDate.now() + clockOffset;
  }
};

/** What users are told to do when Redis is unavailable. Any other error ends the process, and fails the run. */
async function repeating(operation) {
  for (;;) {
    try {
      return await operation();
    } catch (error) {
      if (error.code !== 'unavailable') throw error;
      await sleep(200);
    }
  }
}

const app = appOn(role === 'worker' ? providerAt(providerPort) : undefined, { retention });
const start = { worker: startWorker, coordinator: startCoordinator, producer: connect }[role];
const running = await repeating(() => start(app, { redis, ...(role === 'worker' && { shutdownGrace: '3s' }) }));

process.on('SIGTERM', async () => {
  await running.stop?.();
  process.exit(0);
});
process.on('message', async ({ round, size, measure }) => {
  if (measure) {
    globalThis.gc();
    return process.send({ memory: process.memoryUsage() });
  }
  const note = 'x'.repeat(round % 40 === 7 ? LARGE_ROUND / size : 0);
  const events = eventsOfRound(name, round, size).map((data) => ({
    partition: data.partition,
    event: Due,
    data: { ...data, note },
    idempotencyKey: String(data.position),
  }));
  await repeating(() => running.appendMany(events, { deduplicatedFor: '3m' }));
  process.send({ acknowledged: round });
});
process.send({ ready: true });
