import { Command, type Redis } from 'ioredis';
import { sendWrite } from './replication.ts';

/** Smaller commands share a read, and so an fsync, by themselves. Holding them back would only keep Redis waiting. */
const LEAST_CHARACTERS = 1024;
/** Redis serves nobody else during a bundle, and at this size the fsync is a small part of it anyway. */
const MOST_CHARACTERS = 256 * 1024;
/** Small batches come from many callers. In several bundles, some callers make their next while Redis has the others'. */
const SMALL = { command: 8 * 1024, bundle: 32 * 1024 };

interface Entry {
  command: Command;
  replicas: number;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/** A transaction failed as a whole. That says nothing about any one of its commands, which may have run. */
export class BundleError extends Error {}

/**
 * Sends the commands of one turn of the event loop in few transactions. With `appendfsync always`, Redis syncs after
 * each 20 KB or so that it reads from a connection, but only once for a transaction.
 */
export class Bundler {
  readonly #redis: Redis;
  #entries: Entry[] = [];
  #characters = 0;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  send(command: Command, replicas: number): unknown {
    const characters = (command.args as string[]).reduce((sum, arg) => sum + arg.length, 0);
    if (characters < LEAST_CHARACTERS) return sendWrite(this.#redis, command, replicas);
    return new Promise((resolve, reject) => {
      if (this.#entries.push({ command, replicas, resolve, reject }) === 1) setImmediate(this.#flush);
      this.#characters += characters;
      if (this.#characters >= (characters < SMALL.command ? SMALL.bundle : MOST_CHARACTERS)) this.#flush();
    });
  }

  readonly #flush = (): void => {
    const entries = this.#entries.splice(0);
    this.#characters = 0;
    if (entries.length === 0) return;
    this.#exchange(entries).then(
      (replies) =>
        replies.forEach((reply, index) => entries[index]![reply instanceof Error ? 'reject' : 'resolve'](reply)),
      (error: unknown) => entries.forEach((entry) => entry.reject(error)),
    );
  };

  async #exchange(entries: Entry[]): Promise<unknown[]> {
    const redis = this.#redis;
    const replicas = Math.max(...entries.map((entry) => entry.replicas));
    const commands = entries.map(({ command }) => command);
    if (commands.length === 1) return [await sendWrite(redis, commands[0]!, replicas)];
    const queued = [new Command('multi'), ...commands].map((command) => redis.sendCommand(command));
    const executed = sendWrite(redis, new Command('exec', [], { replyEncoding: 'utf8' }), replicas);
    const [replies] = await Promise.all([executed, ...queued]).catch(() => Promise.reject(new BundleError()));
    return replies as unknown[];
  }
}
