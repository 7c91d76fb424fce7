import { ChunkReader, readLane, type FetchedChunk, type FetchedLane } from './fetched.ts';
import type { Lease } from './leases.ts';
import type { PreparedScript } from './prepared-script.ts';
import { parseReceipts } from './receipt.ts';
import { keysFor, type Script } from './script.ts';
import { scripts } from './scripts.ts';
import type { WriteBatch } from './write-batch.ts';
import { youngList } from './young-list.ts';

/** What a sync fetched. */
export interface Fetched {
  chunks: FetchedChunk[];
  lanes: FetchedLane[];
  /** The stored steps of fetched deliveries, by sequence number. */
  receipts: Map<string, string[]>;
  /** Milliseconds until there is more to fetch, or -1 if nothing is in sight. */
  nextIn: number;
  /** The reactor is paused or a replay wants to begin: the owner must hand back what it holds. */
  halted: boolean;
}

/** An operator changed a lane, so what the owner holds of it is out of date. */
export interface Notice {
  lane: string;
  redacted: Set<number>;
}

/** How a sync ended. Only `recorded` wrote anything. */
export type SyncOutcome =
  | { status: 'recorded'; now: number | undefined; fetched: Fetched | undefined }
  | { status: 'noticed'; notices: Notice[] }
  | { status: 'fenced' };

/** How much a sync may fetch. It can go over by one chunk. */
export interface FetchBudget {
  events: number;
  bytes: number;
}

const RECORDED: SyncOutcome = { status: 'recorded', now: undefined, fetched: undefined };
// An owner with no room to fetch has to learn of a pause too.
const HALTED: SyncOutcome = {
  ...RECORDED,
  fetched: { chunks: [], lanes: [], receipts: new Map(), nextIn: -1, halted: true },
};

function parseNotice(text: string): Notice {
  const [lane = '', numbers] = text.split('\t');
  return { lane, redacted: new Set(numbers ? numbers.split(' ').map(Number) : []) };
}

/** An owner's numbered calls to its shard. One is in flight at a time, and is resent until Redis answers. */
export class Sync {
  /** The types registered for the reactor, as of the last fetch. */
  types: ReadonlySet<string> = new Set();
  readonly #lease: Lease;
  readonly #prepared = new Map<Script, PreparedScript>();
  readonly #signal: AbortSignal;
  readonly #chunks = new ChunkReader();
  /** The number of the latest send, and of the one that Redis recorded last. A new lease starts both at 1. */
  #send = 1;
  #recorded = 1;
  #heard: number;
  #revision = '0';

  constructor(lease: Lease, signal: AbortSignal) {
    this.#lease = lease;
    this.#signal = signal;
    this.#heard = lease.noticesHeard;
  }

  async exchange(batch: WriteBatch, budget: FetchBudget, replicas: number): Promise<SyncOutcome> {
    const sent = youngList('');
    const steps = batch.packSteps();
    const progress = batch.packProgress();
    let script = scripts.recordSteps;
    if (budget.events > 0 || batch.laneChanges.length > 0) {
      script = scripts.sync;
      sent.push(progress, `${this.#revision} ${budget.events} ${budget.bytes}`, batch.packLaneChanges());
    } else if (progress !== '') {
      script = scripts.recordProgress;
      sent.push(progress);
    }
    const args = (): string[] => {
      sent[0] = `${this.#lease.token}\0${this.#recorded}\0${++this.#send}\0${this.#heard}\0${steps}`;
      return sent;
    };
    const options = { replicas: batch.claims ? replicas : 0, patience: Infinity, signal: this.#signal };
    let reply: string | string[];
    do reply = await this.#lease.shard.connection.runPrepared(this.#prepare(script), args, options);
    while (reply === 'OVERTAKEN');

    if (reply === 'OK' || reply === 'PAUSED') {
      this.#recorded = this.#send;
      return reply === 'OK' ? RECORDED : HALTED;
    }
    if (typeof reply === 'string' || reply.length === 1) return { status: 'fenced' };
    if (reply[0] === 'NOTICES') {
      this.#heard += reply.length - 1;
      return { status: 'noticed', notices: reply.slice(1).map(parseNotice) };
    }
    this.#recorded = this.#send;
    return { status: 'recorded', now: Number(reply[1]), fetched: this.#parse(reply) };
  }

  #prepare(script: Script): PreparedScript {
    let prepared = this.#prepared.get(script);
    if (prepared) return prepared;
    const { shard, reactor } = this.#lease;
    prepared = shard.connection.prepare(script, keysFor(script, shard.prefix, [reactor]));
    this.#prepared.set(script, prepared);
    return prepared;
  }

  #parse(reply: string[]): Fetched {
    const [, , next = '', registration, receipts = '', laneCount] = reply;
    if (registration) {
      const [revision = '', ...types] = registration.split(' ');
      this.#revision = revision;
      this.types = new Set(types);
    }
    const firstChunk = 6 + Number(laneCount);
    const chunks: FetchedChunk[] = [];
    for (let index = firstChunk; index < reply.length; index += 2)
      chunks.push(this.#chunks.read(reply[index]!, reply[index + 1]!));
    return {
      chunks,
      lanes: reply.slice(6, firstChunk).map(readLane),
      receipts: parseReceipts(receipts),
      nextIn: parseInt(next),
      halted: next.endsWith('halted'),
    };
  }
}
