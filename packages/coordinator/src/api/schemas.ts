import { FAILURE_STATES } from '@onceward/core';
import { z } from 'zod';

// These give the shape of requests and replies. What makes a name, partition or note valid is the client's to say.

const text = z.string();
const count = z.int().min(0);

/** A whole number in a query string. */
function digits(number: z.ZodNumber): z.ZodType<number> {
  return z.preprocess((value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value), number);
}

/** The fields that several requests share. */
export const field = {
  partition: text.describe('1 to 512 bytes without control characters.'),
  namespace: text.optional().describe('Default: `default`.'),
  anyNamespace: text.optional().describe('Default: `default` with a partition, and every namespace without one.'),
  sequence: text.optional().describe('Default: `log`.'),
  sequenceNumber: count,
  queriedSequenceNumber: digits(count),
  note: text.optional().describe('Recorded with the action.'),
  cursor: text.optional().describe('From the page before.'),
  limit: digits(z.int().min(1).max(200)).default(50),
  state: z.enum(FAILURE_STATES),
};

/** One page of a list. */
export function page<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; cursor: z.ZodOptional<z.ZodString> }> {
  return z.object({ items: z.array(item), cursor: text.optional().describe('Absent on the last page.') });
}

const json = z.unknown().optional();
const action = z.object({
  action: z.enum(['retry', 'skip', 'resolve', 'replay', 'revise', 'redact', 'erase', 'pause', 'resume', 'forget']),
  at: z.date(),
  note: text.optional(),
  reactor: text.optional(),
  sequenceNumber: count.optional(),
  step: text.optional(),
  detail: text.optional(),
});

const step = z.object({
  kind: z.enum(['call', 'emit', 'remember', 'receipt']),
  step: text,
  state: z.enum(['completed', 'refused', 'unknown', 'not-performed']),
  key: text.optional(),
  input: json,
  startedAt: z.date().optional(),
  reason: text.optional(),
  result: json,
  error: z.object({ message: text, code: text.optional(), details: json }).optional(),
});

const reactor = z.object({
  name: text,
  sequence: text,
  types: z.array(text),
  paused: z.boolean(),
  onceOnly: z.boolean(),
  finished: count,
  lagEvents: count,
  lagSeconds: z.number(),
  backlog: count,
  failed: z.object({ retrying: count, quarantined: count, 'in-doubt': count }),
  diverged: count,
  replay: z.object({ running: z.boolean(), done: count, total: count }).optional(),
  shards: z.array(z.object({ shard: count, owner: text.optional(), lagEvents: count, lagSeconds: z.number() })),
});

const loss = z.object({
  kind: z.enum(['trimmed', 'wiped']),
  at: z.date(),
  sequence: text.optional(),
  shard: count.optional(),
  from: count.optional(),
  to: count.optional(),
});

/** The client's reports. */
export const report = {
  action,
  appended: z.object({ sequenceNumber: count, duplicate: z.boolean() }),
  done: z.object({}),
  event: z.object({
    sequenceNumber: count,
    type: text,
    data: json,
    occurredAt: z.date(),
    correlationId: text,
    causationId: text.optional(),
    redacted: z.boolean(),
  }),
  failedPartition: z.object({
    namespace: text,
    partition: text,
    sequenceNumber: count,
    state: field.state,
    attempts: count,
    error: text,
    waiting: count,
    unknownSteps: z.array(z.object({ step: text, key: text, input: json, startedAt: z.date(), reason: text })),
    since: z.date(),
    retryAt: z.date().optional(),
    observation: z.enum(['live', 'replay']),
  }),
  failureGroup: z.object({ id: text, state: field.state, error: text, partitions: count }),
  receipt: z.object({
    delivery: z.object({
      id: text,
      reactor: text,
      eventStore: text,
      namespace: text,
      eventSequence: text,
      partition: text,
      sequenceNumber: count,
    }),
    type: text,
    state: z.enum(['finished', 'skipped', 'waiting', 'not-subscribed', ...field.state.options]),
    redacted: z.boolean(),
    diverged: z.boolean(),
    steps: z.array(step),
    actions: z.array(action),
  }),
  server: z.object({
    address: text,
    version: text,
    flavour: z.enum(['redis', 'valkey']),
    evictionPolicy: text,
    maxMemory: count,
    usedMemory: count,
    aof: z.boolean(),
    appendFsync: text.optional(),
    replicas: count,
    clockOffset: z.number(),
  }),
  status: z.object({
    store: text,
    now: z.date(),
    coordinator: text.optional(),
    workers: z.array(z.object({ id: text, reactors: z.array(text), startedAt: z.date() })),
    reactors: z.array(reactor),
    sequences: z.array(
      z.object({ name: text, shards: count, appended: count, timers: count, trimmedThrough: count.optional() }),
    ),
    losses: z.array(loss),
  }),
};
