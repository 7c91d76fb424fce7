import type { Tally } from '../trials/tally.ts';
import type { Pass } from '../trials/trial.ts';
import type { Payment } from '../trials/workload.ts';

/** A way to store events in Redis and handle them. It is connected when it is opened. */
export interface System {
  /** Whether it promises to handle a partition's events in order. */
  readonly ordered: boolean;
  append(event: Payment): Promise<unknown>;
  appendMany(events: Payment[]): Promise<unknown>;
  /** Starts one worker, which runs the tally's handler and effect. */
  consume(tally: Tally): Promise<void>;
  /** How many events Redis holds, before any is consumed. */
  waiting(): Promise<number>;
  /** Whether Redis has recorded the end of all these deliveries. */
  hasFinished(deliveries: number): Promise<boolean>;
  /** Whether Redis holds the event's completed receipt. */
  hasReceipt(event: Payment): Promise<boolean>;
  /** Further checks, for a system that keeps its events. */
  verifyStored?(events: number, unhandled: number): Promise<void>;
  close(): Promise<void>;
}

// Loaded on demand, so that a process holds one contender's code.
const SYSTEMS = {
  onceward: async (pass) => (await import('./onceward.ts')).Onceward.open(pass),
  bullmq: async (pass) => (await import('./bullmq.ts')).openBullMq(pass),
  groupmq: async (pass) => (await import('./groupmq.ts')).openGroupMq(pass),
  loop: async (pass) => (await import('./stream-loop.ts')).openStreamLoop(pass, true),
  plainLoop: async (pass) => (await import('./stream-loop.ts')).openStreamLoop(pass, false),
} satisfies Record<string, (pass: Pass) => Promise<System>>;

/** The systems that a row can name. */
export type SystemName = keyof typeof SYSTEMS;

/** Connects the pass's system. */
export function openSystem(pass: Pass): Promise<System> {
  return SYSTEMS[pass.system](pass);
}
