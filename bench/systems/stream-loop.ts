import type { ChainableCommander, Redis } from 'ioredis';
import type { Tally } from '../trials/tally.ts';
import type { Pass } from '../trials/trial.ts';
import type { Payment } from '../trials/workload.ts';
import { CLAIMED, connectTo, isCompleted, jobHandler, receiptKey } from './receipts.ts';
import type { System } from './system.ts';

const STREAM = 'payments';
const GROUP = 'billing';
/** Two, so that Redis works for one while Node works for the other. */
const READERS = 2;
/** Without receipts no handler waits, so a batch need not keep to the concurrency. */
const BARE_BATCH = 1000;

type Entry = [id: string, fields: [name: string, json: string]];

async function replies(pipeline: ChainableCommander): Promise<unknown[]> {
  return (await pipeline.exec())!.map(([error, reply]) => {
    if (error) throw error;
    return reply;
  });
}

/** Claims a batch in one round trip, runs its effects, and returns the arguments of the MSET that completes them. */
async function perform(redis: Redis, events: Payment[], tally: Tally): Promise<string[]> {
  const keys = events.map(receiptKey);
  const claims = redis.pipeline();
  for (const key of keys) claims.set(key, CLAIMED, 'NX');
  const claimed = await replies(claims);
  const results = await Promise.all(events.map(({ n }, i) => claimed[i] && tally.perform(n, keys[i]!)));
  const completions: string[] = [];
  results.forEach((result, i) => result && completions.push(keys[i]!, JSON.stringify(result)));
  return completions;
}

/**
 * A hand-written XREADGROUP loop. It keeps no order, and has no retries or takeover. With `batched`, it writes the
 * receipts of a whole read together; otherwise each event has the handler that the queues have.
 */
export async function openStreamLoop({ url, workload }: Pass, batched: boolean): Promise<System> {
  const producer = await connectTo(url, true);
  const readers = await Promise.all(Array.from({ length: READERS }, () => connectTo(url, false)));
  await producer.xgroup('CREATE', STREAM, GROUP, '0', 'MKSTREAM');
  const batch = workload.steps === 0 ? BARE_BATCH : workload.concurrency / READERS;
  let acknowledged = 0;
  let closed = false;

  async function read(redis: Redis, name: string, tally: Tally): Promise<void> {
    const handle = jobHandler(producer, workload, tally);
    while (!closed) {
      const reply = await redis.xreadgroup('GROUP', GROUP, name, 'COUNT', batch, 'BLOCK', 0, 'STREAMS', STREAM, '>');
      const entries = (reply as [string, Entry[]][])[0]![1];
      const events = entries.map(([, fields]) => JSON.parse(fields[1]) as Payment);
      if (batched) for (const event of events) tally.handle(event);
      else await Promise.all(events.map((data) => handle({ data })));
      const completions = batched && workload.steps > 0 ? await perform(redis, events, tally) : [];
      // Not awaited, so that the next read shares their round trip. The connection keeps them in order.
      const ending = redis.pipeline();
      if (completions.length > 0) ending.mset(completions);
      ending.xack(STREAM, GROUP, ...entries.map(([id]) => id));
      void replies(ending).then((all) => (acknowledged += all.at(-1) as number));
    }
  }

  return {
    ordered: false,
    append: (event) => producer.xadd(STREAM, '*', 'data', JSON.stringify(event)),
    appendMany: (events) =>
      replies(producer.pipeline(events.map((e) => ['xadd', STREAM, '*', 'data', JSON.stringify(e)]))),
    async consume(tally) {
      readers.forEach((redis, index) => {
        read(redis, `reader-${index}`, tally).catch((error: unknown) => {
          if (!closed) throw error;
        });
      });
    },
    waiting: () => producer.xlen(STREAM),
    hasFinished: async (deliveries) => acknowledged === deliveries,
    hasReceipt: (event) => isCompleted(producer, event),
    async close() {
      closed = true;
      for (const redis of [producer, ...readers]) redis.disconnect();
    },
  };
}
