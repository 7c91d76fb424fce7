import type { SystemName } from '../systems/system.ts';
import type { Contender } from '../trials/trial.ts';
import { ONCEWARD, versus, type Row } from './row.ts';

const LABELS: Record<SystemName, string> = {
  onceward: ONCEWARD,
  bullmq: 'BullMQ',
  groupmq: 'GroupMQ',
  loop: 'Batched loop',
  plainLoop: 'Plain loop',
};
const { bullmq, groupmq, loop, plainLoop } = LABELS;

/** Onceward and some peers, all with the same task. */
function beside(peers: SystemName[], task: Contender): Row['contenders'] {
  return Object.fromEntries(['onceward' as const, ...peers].map((system) => [LABELS[system], { ...task, system }]));
}

/** The rows that set Onceward beside its peers. */
export const mainRows: Row[] = [
  {
    name: 'drain',
    title: 'Drain, one receipted effect per event',
    contenders: beside(['bullmq', 'loop', 'plainLoop', 'groupmq'], { trial: 'drain' }),
    lines: [
      { ...versus(bullmq), goal: 10, least: 6 },
      { ...versus(plainLoop), goal: 2, least: 1 },
      { ...versus(loop), goal: 2, least: 1 },
      versus(groupmq),
    ],
  },
  {
    name: 'drain-bare',
    title: 'Drain, no receipts',
    contenders: beside(['loop'], { trial: 'drain', workload: { steps: 0 } }),
    lines: [{ ...versus(loop), goal: 0.8, least: 0.5 }],
  },
  {
    name: 'append-bulk',
    title: 'Appends in batches of 1,000',
    contenders: beside(['bullmq'], { trial: 'appendBulk' }),
    lines: [{ ...versus(bullmq), goal: 10, least: 5 }],
  },
  {
    name: 'append-single',
    title: 'Single appends from 256 callers',
    contenders: beside(['bullmq'], { trial: 'appendSingle' }),
    lines: [{ ...versus(bullmq), goal: 10, least: 5 }],
  },
  {
    name: 'hot',
    title: 'One hot partition, with receipts',
    contenders: beside(['groupmq'], { trial: 'drain', workload: { partitions: 1 } }),
    lines: [{ ...versus(groupmq), goal: 3, least: 2 }],
  },
  {
    name: 'hot-bare',
    title: 'One hot partition, no receipts',
    contenders: beside(['groupmq'], { trial: 'drain', workload: { partitions: 1, steps: 0 } }),
    lines: [{ ...versus(groupmq), goal: 3, least: 2 }],
  },
  {
    name: 'duplicates',
    title: 'Duplicates: the receipt is already complete',
    contenders: { [ONCEWARD]: { trial: 'replay' }, Powertools: { trial: 'powertools' } },
    lines: [{ ...versus('Powertools'), goal: 3, least: 2 }],
  },
  {
    name: 'slow-effect',
    title: 'A 20 ms effect at concurrency 1,000',
    contenders: beside([], {
      trial: 'drain',
      events: 150_000,
      workload: { effectTime: 20, concurrency: 1000, partitions: 10_000 },
    }),
    lines: [{ against: { name: 'The limit', value: 50_000 }, goal: 0.9, least: 0.7 }],
  },
  {
    name: 'latency',
    title: 'Append to handler, at 1,000 events/s',
    contenders: beside(['bullmq', 'groupmq'], { trial: 'latency', events: 1500 }),
    lines: [
      { label: 'p50', metric: 'p50', unit: 'ms', ...versus(bullmq), least: 1 },
      { label: 'p99', metric: 'p99', unit: 'ms', ...versus(bullmq), least: 1 },
      { label: 'p99 beside the best queue', metric: 'p99', unit: 'ms', ...versus(bullmq, groupmq), goal: 0.5 },
    ],
  },
  {
    name: 'bytes',
    title: 'Redis memory',
    steady: true,
    contenders: beside([], { trial: 'bytes', events: 100_000 }),
    lines: [
      { label: 'a 200-byte event', metric: 'eventBytes', unit: 'B', goal: 300, least: 380 },
      { label: 'a receipt', metric: 'receiptBytes', unit: 'B', goal: 120, least: 200 },
    ],
  },
  {
    name: 'failing',
    title: 'Healthy partitions, while 10% fail',
    contenders: { [ONCEWARD]: { trial: 'drain', workload: { failing: true } }, 'None failing': { trial: 'drain' } },
    lines: [{ ...versus('None failing'), goal: 0.95, least: 0.8 }],
  },
];

/** The two identity functions, with no Redis involved. */
export const identityRows: Row[] = (['deliveryId', 'idempotencyKey'] as const).map((trial) => ({
  name: trial === 'deliveryId' ? 'delivery-id' : 'idempotency-key',
  title: `\`${trial}\` alone`,
  contenders: { [ONCEWARD]: { trial } },
  lines: [{ metric: 'nanoseconds', unit: 'ns' }],
}));
