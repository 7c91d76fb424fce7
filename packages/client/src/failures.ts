import { hash } from 'node:crypto';
import {
  checkInteger,
  checkOptions,
  decodeJson,
  deliveryIdPrefix,
  describe,
  FAILURE_STATES,
  InvalidInputError,
} from '@onceward/core';
import {
  decodeStep,
  keyOfStep,
  partsOfLane,
  readFailures,
  STEP_KINDS,
  type FailedLane,
  type FailureRecord,
  type Log,
  type Shard,
  type Store,
  type UnknownRecord,
} from '@onceward/store';
import { findReactor, type Place } from './place.ts';
import type { FailedPartition, FailureGroup, FailureState, Page } from './reports.ts';

/** Options of `failedPage`. */
export interface FailedPageOptions {
  state?: FailureState | undefined;
  /** The id of a group from `failureGroups`. */
  group?: string | undefined;
  cursor?: string | undefined;
  /** From 1 to 1,000. Default 100. */
  limit?: number | undefined;
}

/** Whose failures to read. Without a namespace, every namespace's. */
export interface FailureScope {
  store: Store;
  reactor: string;
  namespace: string | undefined;
}

type Position = [state: number, shard: number, after?: string];

const SCAN_PAGE = 500;

function groupOf({ state, error }: FailureRecord): string {
  // Numbers and ids differ from partition to partition, but an HTTP status tells one cause from another.
  const shape = error.replace(/(?:HTTP|status|code|answered) [1-5]\d\d\b|[\w-]+/gi, (word) =>
    /^\S*\d\S*$/.test(word) ? '#' : word,
  );
  return `${state}\n${shape}`;
}

const groupId = (group: string): string => hash('sha256', group, 'hex').slice(0, 16);

/** Pages through failed lanes, by state, then shard, then name. */
export async function* scanFailures(
  { reactor, namespace }: FailureScope,
  log: Log,
  query: { states: readonly FailureState[]; details: boolean; most?: number; from?: Position },
): AsyncGenerator<{ shard: Shard; lanes: FailedLane[] }> {
  const { details, most = SCAN_PAGE, from: [firstState, firstShard, firstAfter] = [0, 0] } = query;
  let after = firstAfter;
  for (const [index, state] of FAILURE_STATES.entries()) {
    if (index < firstState || !query.states.includes(state)) continue;
    for (const shard of log.shards.slice(index === firstState ? firstShard : 0)) {
      do {
        const lanes = await readFailures(shard, reactor, { state, namespace, after, most, details });
        if (lanes.length > 0) yield { shard, lanes };
        after = lanes.at(-1)?.lane;
      } while (after !== undefined);
    }
  }
}

/** One lane's failure, if it has one. */
export async function readFailure({ shard, lane }: Place, reactor: string): Promise<FailedLane | undefined> {
  return (await readFailures(shard, reactor, { lane })).at(0);
}

/** The calls of a failing delivery whose outcome is unknown, with their places in its receipt. */
export function unknownCalls({ steps }: FailedLane): { index: number; step: UnknownRecord }[] {
  return steps
    .map(decodeStep)
    .flatMap((step, index) => (step.state === 'unknown' && step.id.startsWith(STEP_KINDS.call) ? { index, step } : []));
}

/** A failed lane as users see it. */
export function describeFailure(
  { store, reactor }: FailureScope,
  sequence: string,
  failed: FailedLane,
): FailedPartition {
  const { namespace, partition } = partsOfLane(failed.lane);
  const { sequenceNumber, state, attempts, error, since, replay } = failed.failure;
  const id =
    deliveryIdPrefix({ reactor, eventStore: store.name, namespace, eventSequence: sequence, partition }) +
    sequenceNumber;
  const unknownSteps = unknownCalls(failed).map(({ step }) => ({
    step: step.id.slice(1),
    key: keyOfStep(id, step),
    input: decodeJson(step.input),
    startedAt: new Date(step.startedAt),
    reason: step.doubt ?? 'no-result',
  }));
  return {
    namespace,
    partition,
    sequenceNumber,
    state,
    attempts,
    error,
    waiting: failed.waiting,
    unknownSteps,
    since: new Date(since),
    retryAt: failed.retryAt > 0 ? new Date(failed.retryAt) : undefined,
    observation: replay ? 'replay' : 'live',
  };
}

/** Every failed partition of a reactor. */
export async function* failedPartitions(scope: FailureScope): AsyncGenerator<FailedPartition> {
  const { log } = await findReactor(scope.store, scope.reactor);
  for await (const { shard, lanes } of scanFailures(scope, log, { states: FAILURE_STATES, details: true, most: 200 })) {
    for (const lane of lanes) yield describeFailure(scope, shard.sequence, lane);
  }
}

function readCursor(cursor: string): Position {
  const match = /^([0-2]) (\d{1,4}) (.+)$/s.exec(Buffer.from(String(cursor), 'base64url').toString());
  if (match) return [Number(match[1]), Number(match[2]), match[3]!];
  throw new InvalidInputError('The cursor is not one that an earlier page returned.');
}

/** One page of a reactor's failed partitions. */
export async function failedPage(scope: FailureScope, options: FailedPageOptions): Promise<Page<FailedPartition>> {
  checkOptions(options, 'failedPage', ['state', 'group', 'cursor', 'limit']);
  const { state, group, cursor } = options;
  const limit = checkInteger(options.limit ?? 100, 'limit', 1, 1000);
  if (state !== undefined && !FAILURE_STATES.includes(state)) {
    throw new InvalidInputError(`state must be one of ${FAILURE_STATES.join(', ')}. Got ${describe(state)}.`);
  }
  const { log } = await findReactor(scope.store, scope.reactor);
  const items: FailedPartition[] = [];
  const query = {
    states: state ? [state] : FAILURE_STATES,
    details: group === undefined,
    most: group === undefined ? Math.min(limit + 1, SCAN_PAGE) : SCAN_PAGE,
    ...(cursor !== undefined && { from: readCursor(cursor) }),
  };
  let position = '';
  for await (const { shard, lanes } of scanFailures(scope, log, query)) {
    for (const listed of lanes) {
      if (group !== undefined && groupId(groupOf(listed.failure)) !== group) continue;
      if (items.length === limit) return { items, cursor: Buffer.from(position).toString('base64url') };
      const failed = query.details ? listed : await readFailure({ shard, lane: listed.lane }, scope.reactor);
      if (failed) items.push(describeFailure(scope, shard.sequence, failed));
      position = `${FAILURE_STATES.indexOf(listed.failure.state)} ${shard.index} ${listed.lane}`;
    }
  }
  return { items, cursor: undefined };
}

/** A reactor's failed partitions counted by state and error, gravest and largest first. */
export async function failureGroups(scope: FailureScope): Promise<FailureGroup[]> {
  const { log } = await findReactor(scope.store, scope.reactor);
  const groups = new Map<string, FailureGroup>();
  for await (const { lanes } of scanFailures(scope, log, { states: FAILURE_STATES, details: false })) {
    for (const { failure } of lanes) {
      const group = groupOf(failure);
      const known = groups.get(group);
      if (known) known.partitions++;
      else groups.set(group, { id: groupId(group), state: failure.state, error: failure.error, partitions: 1 });
    }
  }
  const rank = ({ state }: FailureGroup): number => FAILURE_STATES.indexOf(state);
  return [...groups.values()].toSorted((a, b) => rank(a) - rank(b) || b.partitions - a.partitions);
}
