import { OncewardError } from '@onceward/core';
import { Appender, keyDigest, type AppenderHost, type AppendOutcome } from './appender.ts';
import { encodeBody, shardIndexOf, type Envelope } from './format.ts';
import { scripts } from './scripts.ts';
import type { Shard } from './shard.ts';

/** An event that another durable record stands behind: an emit's step, or an outbox row. */
export interface HeldAppend {
  lane: string;
  type: string;
  json: string;
  envelope: Omit<Envelope, 'key'>;
  /** Identifies the record. It is remembered until {@link Log.release}. */
  key: string;
  /** Redis's time when the caller last knew the record to be outstanding. */
  checkedAt: number;
  /** Makes the event a timer. */
  after?: number;
}

// A released key lives ten more minutes, so half of that is left for clocks that differ across a Cluster.
const HELD_APPEND_LIFE = 300_000;

/** One sequence: its shards, and the way into them. */
export class Log {
  readonly shards: readonly Shard[];
  readonly #appenders: readonly Appender[];

  constructor(shards: Shard[], host: AppenderHost) {
    this.shards = shards;
    this.#appenders = shards.map((shard) => new Appender(shard, host));
  }

  shardOf(lane: string): Shard {
    return this.shards[shardIndexOf(lane, this.shards.length)]!;
  }

  appenderOf(lane: string): Appender {
    return this.#appenders[shardIndexOf(lane, this.shards.length)]!;
  }

  /** Redis's time in milliseconds, for {@link HeldAppend.checkedAt}. */
  async now(): Promise<number> {
    return (await this.shards[0]!.run<[string, string, number]>(scripts.readEnd, [], []))[2];
  }

  /**
   * Appends an event once, however late or often it is repeated, and keeps call order within a lane. Once the
   * caller has recorded that it is done, it releases the key; a frozen process that thaws after that is too late.
   */
  appendHeld({ lane, type, json, envelope, key, checkedAt, after = 0 }: HeldAppend): Promise<void> {
    const notAfter = Math.floor(checkedAt) + HELD_APPEND_LIFE;
    const condition = { key: keyDigest('', key), fingerprint: '', keptFor: 0, notAfter, after };
    const body = encodeBody({ ...envelope, key: '' }, json);
    return new Promise((resolve, fail) => {
      const settle = (_: number, outcome: AppendOutcome): void => {
        if (outcome === 'late')
          fail(new OncewardError('unavailable', 'The append came too late to be safe. Repeat it.'));
        else resolve();
      };
      this.appenderOf(lane).push({ lane, type, body, condition, listener: { settle, fail }, position: 0 });
    });
  }

  /** Lets the key of a held append expire. */
  release(lane: string, key: string): void {
    this.appenderOf(lane).release(keyDigest('', key));
  }

  /** Resolves once every append so far has its outcome. */
  async drained(): Promise<void> {
    await Promise.all(this.#appenders.map((appender) => appender.drained()));
  }
}
