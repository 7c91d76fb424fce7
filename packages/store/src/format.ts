import { decodeJson, type FailureState } from '@onceward/core';

/** The version of the layout in Redis. A store with a higher one is refused. */
export const FORMAT = 1;

/** Events per chunk. A chunk's events are numbered from its base, a multiple of this. */
export const CHUNK = 16;

/** The most text in a chunk of several events. Reading one event reads its whole chunk. */
export const CHUNK_SIZE = 16_384;

/** A partition within its namespace. A namespace holds no `#`, so the first one separates the two. */
export function laneOf(namespace: string, partition: string): string {
  return `${namespace}#${partition}`;
}

/** The namespace and partition of a lane. */
export function partsOfLane(lane: string): { namespace: string; partition: string } {
  const at = lane.indexOf('#');
  return { namespace: lane.slice(0, at), partition: lane.slice(at + 1) };
}

/** The shard of a lane. Stored events depend on it, so it can never change: FNV-1a over UTF-16, then mixed. */
export function shardIndexOf(lane: string, shards: number): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < lane.length; index++) hash = Math.imul(hash ^ lane.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return ((hash ^ (hash >>> 13)) >>> 0) % shards;
}

/** What travels with an event's data. Absent parts are empty. */
export interface Envelope {
  correlationId: string;
  causationId: string;
  /** W3C trace context. */
  trace: string;
  /** The digest of the append key, so that redaction can find it. */
  key: string;
}

/** The data of a redacted event. No JSON starts with it. */
export const REDACTED = '!';

/** An event's body: its envelope and JSON, separated by tabs, which none of them can hold. */
export function encodeBody(envelope: Envelope, json: string): string {
  return `${envelope.correlationId}\t${envelope.causationId}\t${envelope.trace}\t${envelope.key}\t${json}`;
}

/** The JSON in a body, or {@link REDACTED}. */
export function jsonOf(body: string): string {
  let at = -1;
  for (let field = 0; field < 4; field++) at = body[at + 1] === '\t' ? at + 1 : body.indexOf('\t', at + 1);
  return body.slice(at + 1);
}

/** The data in a body; `undefined` once redacted. */
export function dataOf(body: string): unknown {
  const json = jsonOf(body);
  return json === REDACTED ? undefined : decodeJson(json);
}

/** The envelope in a body. */
export function envelopeOf(body: string): Envelope {
  const [correlationId = '', causationId = '', trace = '', key = ''] = body.split('\t', 4);
  return { correlationId, causationId, trace, key };
}

/** The correlation id of an event that was given none: its own identity, which costs nothing to store. */
export function ownCorrelationId(store: string, sequence: string, lane: string, sequenceNumber: number): string {
  return `${store}#${sequence}#${lane}#${sequenceNumber}`;
}

/** When an event was appended. Sequence numbers are Redis's clock in microseconds. */
export function occurredAt(sequenceNumber: number): Date {
  return new Date(Math.floor(sequenceNumber / 1000));
}

/** Why a lane is paused. */
export interface FailureRecord {
  state: FailureState;
  sequenceNumber: number;
  attempts: number;
  since: number;
  replay: boolean;
  error: string;
}

/** The letter that stands for each state in Redis. */
export const STATE_LETTERS = { 'in-doubt': 'd', quarantined: 'q', retrying: 'r' } as const;
const STATES = { d: 'in-doubt', q: 'quarantined', r: 'retrying' } as const;
const LONGEST_ERROR = 2000;

/** A failure as a parked lane's record. */
export function encodeFailure({ state, sequenceNumber, attempts, since, replay, error }: FailureRecord): string {
  const text = JSON.stringify(error.slice(0, LONGEST_ERROR));
  return [STATE_LETTERS[state], sequenceNumber, attempts, since, replay ? 'r' : 'l', text].join('\t');
}

/** The failure in a parked lane's record, if it has one. */
export function decodeFailure(record: string): FailureRecord | undefined {
  if (record === '') return undefined;
  const [state, sequenceNumber, attempts, since, observation, error] = record.split('\t');
  return {
    state: STATES[state as keyof typeof STATES],
    sequenceNumber: Number(sequenceNumber),
    attempts: Number(attempts),
    since: Number(since),
    replay: observation === 'r',
    error: JSON.parse(error!) as string,
  };
}
