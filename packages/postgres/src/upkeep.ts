import { deliveryIdPrefix, type App } from '@onceward/core';
import {
  decodeStep,
  jsonOf,
  keyOfStep,
  laneOf,
  readDelivery,
  readEvent,
  REDACTED,
  retentionHorizon,
  type Log,
  type Store,
} from '@onceward/store';
import type { Pool } from 'pg';

const PAGE = 500;
/** Redis records a result without waiting for replicas, so Postgres keeps its copy for longer than a failover takes. */
const KEEP_VALUES = 3_600_000;

interface ReceiptRow {
  number: string;
  key: string;
  reactor: string;
  namespace: string;
  partition: string;
}

/** One pass over some of a sequence's receipts. */
interface Sweep {
  /** A condition in SQL. */
  among: string;
  /** In milliseconds. */
  leastAge: number;
  wanted(row: ReceiptRow, lane: string): Promise<boolean>;
  /** A statement, up to its WHERE. */
  change: string;
}

async function sweep(pool: Pool, store: string, sequence: string, pass: Sweep, signal: AbortSignal): Promise<void> {
  const page = `SELECT sequence_number::text AS number, key::text, reactor, namespace, partition FROM onceward_receipts
    WHERE store = $1 AND sequence = $2 AND (sequence_number, key) > ($3, $4) AND ${pass.among}
      AND created_at < now() - $5 * interval '1 millisecond'
    ORDER BY sequence_number, onceward_receipts.key LIMIT ${PAGE}`;
  const change = `${pass.change} WHERE store = $1 AND sequence = $2
    AND (sequence_number, key) IN (SELECT * FROM unnest($3::bigint[], $4::uuid[]))`;
  for (let after = ['-1', '0'.repeat(32)]; !signal.aborted;) {
    const { rows } = await pool.query<ReceiptRow>(page, [store, sequence, ...after, pass.leastAge]);
    const verdicts = await Promise.all(rows.map((row) => pass.wanted(row, laneOf(row.namespace, row.partition))));
    const chosen = rows.filter((_, index) => verdicts[index]);
    if (chosen.length > 0) {
      await pool.query(change, [store, sequence, chosen.map(({ number }) => number), chosen.map(({ key }) => key)]);
    }
    if (rows.length < PAGE) return;
    after = [rows.at(-1)!.number, rows.at(-1)!.key];
  }
}

/** Deletes the receipts whose events retention has removed. A stuck partition keeps its own, and no others. */
async function pruning(log: Log, app: App): Promise<Sweep> {
  const horizons = await Promise.all(log.shards.map(retentionHorizon));
  return {
    among: `sequence_number <= ${Math.max(...horizons.map(({ trimmedThrough }) => trimmedThrough))}`,
    // By then, a try that began before the receipt was written refuses to go on.
    leastAge: 2 * Math.max(0, ...app.reactors.map(({ timeout }) => timeout)),
    async wanted(row, lane) {
      const shard = log.shardOf(lane);
      const { trimmedThrough, keptFrom = Infinity } = horizons[shard.index]!;
      const number = Number(row.number);
      return number <= trimmedThrough && (number < keptFrom || !(await readEvent(shard, lane, number)));
    },
    change: 'DELETE FROM onceward_receipts',
  };
}

/** Clears the results that no try will ask for again, so that no copy outlives a redaction in Redis for long. */
function clearing(log: Log, store: string, sequence: string): Sweep {
  return {
    among: 'NOT cleared',
    leastAge: KEEP_VALUES,
    async wanted({ reactor, namespace, partition, number, key }, lane) {
      const shard = log.shardOf(lane);
      const { standing, steps } = await readDelivery(shard, reactor, lane, Number(number));
      if (standing !== 'waiting') return true;
      const event = await readEvent(shard, lane, Number(number));
      if (event && jsonOf(event.body) === REDACTED) return true;
      const id =
        deliveryIdPrefix({ reactor, eventStore: store, namespace, eventSequence: sequence, partition }) + number;
      return steps.map(decodeStep).some((step) => 'value' in step && keyOfStep(id, step) === key);
    },
    change: "UPDATE onceward_receipts SET value = '', cleared = true",
  };
}

/** Prunes and clears a store's receipts. It is safe to run in several processes at once. */
export async function tidyReceipts(pool: Pool, store: Store, app: App, signal: AbortSignal): Promise<void> {
  for (const sequence of (await store.registry.read()).sequences.keys()) {
    const log = store.log(sequence)!;
    await sweep(pool, store.name, sequence, await pruning(log, app), signal);
    await sweep(pool, store.name, sequence, clearing(log, store.name, sequence), signal);
  }
}
