import { hash, randomUUID } from 'node:crypto';
import { OncewardError } from '@onceward/core';
import { packAppends, readOutcomes } from './append-batch.ts';
import { scripts } from './scripts.ts';
import type { Shard } from './shard.ts';

/** What makes an append happen at most once. */
export interface AppendCondition {
  /** From {@link keyDigest}. */
  key: string;
  /** Of the event. A key that returns with another one is a conflict; an empty one never conflicts. */
  fingerprint: string;
  /** How long the key is remembered, in milliseconds. 0 keeps it until it is released. */
  keptFor: number;
  /** On Redis's clock. Later, the append is refused: its key may have been released and dropped. 0 for no limit. */
  notAfter: number;
  /** Makes the event a timer, due in this many milliseconds. 0 appends it now. */
  after: number;
}

/** What became of an append. A timer has no number yet, and gets 0. */
export type AppendOutcome = { sequenceNumber: number; duplicate: boolean } | 'conflict' | 'late';

/** Receives the outcome of one or several appends. */
export interface AppendListener {
  settle(position: number, outcome: AppendOutcome): void;
  fail(error: unknown): void;
}

/** An event on its way into a shard. */
export interface Append {
  lane: string;
  type: string;
  body: string;
  condition: AppendCondition | undefined;
  listener: AppendListener;
  position: number;
}

/** What an appender needs from its store. */
export interface AppenderHost {
  replicas(): number;
  /** Creates the shard again after Redis has lost it. */
  rejoin(sequence: string): Promise<void>;
}

const BATCH_EVENTS = 1000;
const BATCH_CHARACTERS = 512 * 1024;

/** Append keys are stored as digests: they are short, and a key that held personal data leaves none. */
export function keyDigest(scope: string, key: string): string {
  return hash('sha256', `${scope}\n${key}`, 'base64url').slice(0, 22);
}

/**
 * Appends to one shard, with one numbered batch in flight. That keeps events in call order, and lets Redis
 * answer a resent batch without appending it again.
 */
export class Appender {
  readonly #shard: Shard;
  readonly #host: AppenderHost;
  readonly #producer = randomUUID();
  #batchNumber = 0;
  #queue: Append[] = [];
  #sent = 0;
  #released: string[] = [];
  /** Releases that failed. They go with the next one, as a full Redis would refuse a retry at once. */
  readonly #unreleased: string[][] = [];
  #flushing: Promise<void> | undefined;

  constructor(shard: Shard, host: AppenderHost) {
    this.#shard = shard;
    this.#host = host;
  }

  push(append: Append): void {
    this.#queue.push(append);
    this.#flushing ??= this.#flush();
  }

  /** Lets a key that was kept until released expire. */
  release(key: string): void {
    this.#released.push(key, ...(this.#unreleased.pop() ?? []));
    this.#flushing ??= this.#flush();
  }

  /** Resolves once everything pushed so far has its outcome. */
  async drained(): Promise<void> {
    await this.#flushing;
  }

  /** The fingerprints stored under keys, or '' where a key is free. */
  async fingerprints(keys: string[]): Promise<string[]> {
    const found: string[] = [];
    for (let from = 0; from < keys.length; from += BATCH_EVENTS) {
      const page = keys.slice(from, from + BATCH_EVENTS).join(' ');
      found.push(...(await this.#shard.run<string>(scripts.readKeys, [], [page])).split(' '));
    }
    return found;
  }

  async #flush(): Promise<void> {
    for (;;) {
      // Callers that the last reply woke get to join this batch.
      await new Promise(setImmediate);
      if (this.#sent === this.#queue.length && this.#released.length === 0) break;
      const batch = this.#takeBatch();
      const released = this.#released.splice(0, BATCH_EVENTS);
      try {
        const outcomes = await this.#send(batch, released);
        batch.forEach(({ listener, position }, index) => listener.settle(position, outcomes[index]!));
      } catch (error) {
        if (released.length > 0) this.#unreleased.push(released);
        // What waits behind a failed batch fails with it, or it would overtake events that may be missing.
        for (const { listener } of [...batch, ...this.#queue.splice(this.#sent)]) listener.fail(error);
      }
    }
    this.#flushing = undefined;
  }

  #takeBatch(): Append[] {
    const limit = Math.min(this.#queue.length, this.#sent + BATCH_EVENTS);
    let end = this.#sent;
    for (let size = 0; end < limit && size < BATCH_CHARACTERS; end++) size += this.#queue[end]!.body.length;
    const batch = this.#queue.slice(this.#sent, end);
    this.#sent = end;
    if (end * 2 >= this.#queue.length) [this.#queue, this.#sent] = [this.#queue.slice(end), 0];
    return batch;
  }

  async #send(batch: Append[], released: string[]): Promise<AppendOutcome[]> {
    const { lists, conditions, bodies } = packAppends(batch);
    const args = [this.#producer, ++this.#batchNumber, lists, conditions, released.join(' '), ...bodies];
    const send = (): Promise<string> =>
      this.#shard.run(scripts.append, [], args, { replicas: this.#host.replicas(), bundled: true });
    let reply = await send();
    if (reply === 'ABSENT') {
      await this.#host.rejoin(this.#shard.sequence);
      reply = await send();
    }
    if (reply !== 'ABSENT' && reply !== 'OVERTAKEN') return readOutcomes(reply, batch.length);
    throw new OncewardError('unavailable', 'Redis lost the store while appending. Repeat the append with its key.');
  }
}
