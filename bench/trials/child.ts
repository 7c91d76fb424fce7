// The process in which one contender runs once: a warm-up, then the pass that counts.
import { once } from 'node:events';
import { Meter } from './meter.ts';
import type { Order, Sample, Trial } from './trial.ts';
import { STANDARD } from './workload.ts';

const TRIALS = {
  drain: async () => (await import('./delivery.ts')).drain,
  latency: async () => (await import('./delivery.ts')).latency,
  bytes: async () => (await import('./delivery.ts')).bytes,
  appendBulk: async () => (await import('./appends.ts')).appendBulk,
  appendSingle: async () => (await import('./appends.ts')).appendSingle,
  replay: async () => (await import('./replay.ts')).replay,
  powertools: async () => (await import('./powertools.ts')).powertools,
  deliveryId: async () => (await import('./identity.ts')).timeDeliveryId,
  idempotencyKey: async () => (await import('./identity.ts')).timeIdempotencyKey,
  httpEffect: async () => (await import('./http.ts')).httpEffect,
  bareFetch: async () => (await import('./http.ts')).bareFetch,
  apiSingle: async () => (await import('./http.ts')).apiSingle,
  apiBulk: async () => (await import('./http.ts')).apiBulk,
  timers: async () => (await import('./timers.ts')).timers,
  fleet: async () => (await import('./fleet.ts')).fleet,
  idle: async () => (await import('./fleet.ts')).idle,
  startUp: async () => (await import('./commands.ts')).startUp,
  appendCommand: async () => (await import('./commands.ts')).appendCommand,
  reportCommands: async () => (await import('./commands.ts')).reportCommands,
  onePartition: async () => (await import('./history.ts')).onePartition,
  retention: async () => (await import('./history.ts')).retention,
} satisfies Record<string, () => Promise<Trial>>;

/** The trials that a row can name. */
export type TrialName = keyof typeof TRIALS;

const WARM_UP_SECONDS = 1;
// V8 compiles for the objects of a first pass, and again once it has met those of a second.
const WARM_UP_PASSES = 3;
const RUN_SECONDS = 2;
const SHORTEST_RUN_SECONDS = 1.2;
const FEWEST_EVENTS = 20;
const FIRST_EVENTS = 250;
/** For a run of a fixed size. */
const WARM_UP_SHARE = 0.1;
const MOST_WARM_UP_EVENTS = 10_000;

const [order] = (await once(process, 'message')) as [Order];
const { urls, scale, system = 'onceward', workers = 1, mostEvents = Infinity } = order;
const trial: Trial = await TRIALS[order.trial]();
const meter = new Meter(urls);
const workload = { ...STANDARD, ...order.workload };

async function pass(events: number): Promise<Sample> {
  await meter.flush();
  const size = Math.round(Math.max(FEWEST_EVENTS, Math.min(events, mostEvents)));
  return trial({ url: urls[0]!, system, workload, events: size, workers, meter });
}

/** Runs the pass that counts, or a larger one if it ends too soon to count. */
async function timed(rate: number): Promise<Sample> {
  const events = rate * RUN_SECONDS * scale;
  const sample = await pass(events);
  const longEnough = sample.seconds! >= SHORTEST_RUN_SECONDS * scale || events >= mostEvents;
  return longEnough ? sample : timed(sample.rate!);
}

/** Runs growing passes for the same time whoever the contender is, and returns the best rate among them. */
async function warmUp(): Promise<number> {
  let rate = order.earlierRate ?? (await pass(Math.min(FIRST_EVENTS, mostEvents / 10))).rate!;
  const budget = WARM_UP_SECONDS * Math.min(scale, 1);
  // Passes aim past their share of the budget, as falling just short would cost another set-up.
  for (let spent = 0; spent < budget;) {
    const sample = await pass((1.1 * rate * budget) / WARM_UP_PASSES);
    rate = Math.max(rate, sample.rate!);
    spent += sample.seconds!;
  }
  return rate;
}

async function run(): Promise<Sample> {
  if (order.events === undefined) {
    const rate = await warmUp();
    meter.profile = order.profile;
    return timed(rate);
  }
  if (!order.cold) await pass(Math.min(MOST_WARM_UP_EVENTS, order.events * scale * WARM_UP_SHARE));
  meter.profile = order.profile;
  return pass(order.events * scale);
}

process.send!(await run(), () => process.exit(0));
