import type { Reactor } from '@onceward/core';
import type { ReactorStats, WorkerStats } from '@onceward/monitor';
import type { FailureRecord, LaneChange, Lease, Store, Waiter } from '@onceward/store';
import type { Logger } from 'pino';
import type { Gates } from './gates/index.ts';
import type { Interceptor } from './interceptor.ts';
import type { Lingering } from './lingering.ts';
import type { Share, Slots } from './slots.ts';
import type { Turns } from './turns.ts';
import type { Window } from './window.ts';

/** What all of a worker's shards share. */
export interface Runtime {
  readonly id: string;
  readonly logger: Logger;
  readonly stats: WorkerStats;
  readonly slots: Slots;
  readonly window: Window;
  readonly turns: Turns;
  readonly gates: Gates;
  readonly lingering: Lingering;
  readonly interceptor: Interceptor | undefined;
}

/** A fetched event that its reactor has not finished. */
export interface PendingEvent {
  readonly sequenceNumber: number;
  /** The same number as Redis has it. */
  readonly numberText: string;
  readonly type: string;
  readonly body: string;
  /** Its size in the window. */
  readonly bytes: number;
  readonly redacted: boolean;
  readonly replay: boolean;
  /** Its receipt as it was fetched. */
  readonly steps: readonly string[] | undefined;
  /** How earlier tries failed. */
  readonly failure: FailureRecord | undefined;
}

/** What a try needs from the shard that it runs on. */
export interface TryHost {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly lease: Lease;
  /** Whether a suspect's receipt has been signed under this lease. */
  hasSigned: boolean;
  lingeringBytes: number;
  /** False while a handover, a pause or a replay waits for the shard's tries to end. */
  readonly flowing: boolean;
  readonly reactor: Reactor;
  readonly stats: ReactorStats;
  readonly share: Share;
  /** Redis's time in milliseconds, carried forward from its last reply. The worker's own clock may be wrong. */
  now(): number;
  /** Whether no other worker can have taken the shard yet. */
  holdsLease(now: number): boolean;
  writeStep(field: string, step: string, isNew: boolean): void;
  changeLane(change: LaneChange): void;
  /** Tells the waiter once Redis, and with `replicated` its replicas, have all that was written so far. */
  whenRecorded(replicated: boolean, waiter: Waiter): void;
  /** The same as a promise. */
  recorded(replicated: boolean): Promise<void>;
}
