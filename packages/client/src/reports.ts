import type { Delivery, FailureState, Observation } from '@onceward/core';

export type { FailureState };

/** The outcome of one append. */
export interface AppendResult {
  sequenceNumber: number;
  /** Whether an earlier append with the same key stored the event. */
  duplicate: boolean;
}

/** An event as it is stored. */
export interface StoredEvent {
  sequenceNumber: number;
  type: string;
  /** `undefined` once redacted. */
  data: unknown;
  occurredAt: Date;
  correlationId: string;
  causationId: string | undefined;
  redacted: boolean;
}

/** A step that started and has no recorded outcome. */
export interface UnknownStep {
  step: string;
  /** The idempotency key to look up at the provider. */
  key: string;
  input: unknown;
  startedAt: Date;
  /** `no-result` while it may still be repeated; otherwise why it may not. */
  reason: string;
}

/** A partition that is paused for one reactor. */
export interface FailedPartition {
  namespace: string;
  partition: string;
  /** The event that fails. */
  sequenceNumber: number;
  state: FailureState;
  /** Tries that have failed. */
  attempts: number;
  error: string;
  /** Events behind the failing one. */
  waiting: number;
  unknownSteps: UnknownStep[];
  /** When the event first failed. */
  since: Date;
  /** When a retrying partition is tried next. */
  retryAt: Date | undefined;
  observation: Observation;
}

/** One page of a list. `cursor` fetches the next, and is `undefined` on the last. */
export interface Page<Item> {
  items: Item[];
  cursor: string | undefined;
}

/** Failed partitions that share a state and an error, apart from the numbers and ids in its text. */
export interface FailureGroup {
  /** Selects the group's partitions in `failedPage`. */
  id: string;
  state: FailureState;
  /** The error of one member. */
  error: string;
  partitions: number;
}

/** One recorded step of a delivery. */
export interface StepReport {
  kind: 'call' | 'emit' | 'remember' | 'receipt';
  step: string;
  state: 'completed' | 'refused' | 'unknown' | 'not-performed';
  /** The idempotency key of a call. */
  key: string | undefined;
  /** Kept only while the outcome is unknown. */
  input?: unknown;
  startedAt?: Date;
  reason?: string;
  result?: unknown;
  error?: { message: string; code?: string; details?: unknown };
}

/** Something that an operator did. */
export interface OperatorAction {
  action: 'retry' | 'skip' | 'resolve' | 'replay' | 'revise' | 'redact' | 'erase' | 'pause' | 'resume' | 'forget';
  at: Date;
  note?: string;
  reactor?: string;
  sequenceNumber?: number;
  step?: string;
  /** What was decided, such as `performed`. */
  detail?: string;
}

/** Everything recorded about one delivery. */
export interface ReceiptReport {
  delivery: Delivery;
  type: string;
  state: 'finished' | 'skipped' | 'waiting' | 'not-subscribed' | FailureState;
  redacted: boolean;
  /** The last replay of this delivery ended early, because it would have done new work. */
  diverged: boolean;
  steps: StepReport[];
  actions: OperatorAction[];
}

/** The progress of a reactor's latest whole replay. Counts are of events in the sequence. */
export interface ReplayStatus {
  running: boolean;
  done: number;
  total: number;
}

/** One reactor on one shard. */
export interface ShardStatus {
  shard: number;
  /** The id of the worker that holds the lease. */
  owner: string | undefined;
  lagEvents: number;
  lagSeconds: number;
}

/** One reactor across its shards. */
export interface ReactorStatus {
  name: string;
  sequence: string;
  types: string[];
  paused: boolean;
  onceOnly: boolean;
  /** Events finished or passed over so far. It only rises, so two readings give the throughput. */
  finished: number;
  /** Events that are unread or in progress. Those in a backlog count under `backlog`. */
  lagEvents: number;
  /** The age of the oldest of them. */
  lagSeconds: number;
  /** Events that wait in the backlogs of failed, throttled or slow partitions. */
  backlog: number;
  failed: Record<FailureState, number>;
  /** Replayed deliveries that diverged, so far. */
  diverged: number;
  replay: ReplayStatus | undefined;
  shards: ShardStatus[];
}

/** One sequence across its shards. */
export interface SequenceStatus {
  name: string;
  shards: number;
  /** Events appended so far. */
  appended: number;
  /** Timers that have not fired. */
  timers: number;
  /** Retention has removed events up to this sequence number, in at least one shard. */
  trimmedThrough: number | undefined;
}

/** Events that vanished without Onceward removing them. */
export interface Loss {
  /** `trimmed`: a stream was cut by hand. `wiped`: Redis came back without the store. */
  kind: 'trimmed' | 'wiped';
  at: Date;
  sequence?: string;
  shard?: number;
  /** The lost events have sequence numbers from `from` to `to`. */
  from?: number;
  to?: number;
}

/** A live worker. */
export interface WorkerStatus {
  id: string;
  reactors: string[];
  startedAt: Date;
}

/** The state of a store and its fleet. */
export interface StoreStatus {
  store: string;
  /** Redis's clock. */
  now: Date;
  /** The id of the elected coordinator. */
  coordinator: string | undefined;
  workers: WorkerStatus[];
  reactors: ReactorStatus[];
  sequences: SequenceStatus[];
  losses: Loss[];
}

/** The answer to a replay request. */
export interface ReplayStart {
  /** Retention has removed events up to this sequence number; the replay cannot repeat them. */
  trimmedThrough: number | undefined;
}
