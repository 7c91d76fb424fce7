import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, OncewardError } from '@onceward/core';
import { Cluster, type Command, type Redis } from 'ioredis';
import { BundleError, Bundler } from './bundler.ts';
import { PreparedScript } from './prepared-script.ts';
import { addressOf, connectClient, createClient, UNBUFFERED, type Endpoint } from './redis-client.ts';
import { sendWrite } from './replication.ts';
import type { Script } from './script.ts';
import { watchSilence } from './silence.ts';

/** How one script is run. */
export interface RunOptions {
  /** How many replicas must have the write before the reply counts. */
  replicas?: number;
  /** How long to keep sending, in milliseconds. */
  patience?: number;
  signal?: AbortSignal;
  /** Lets it share an fsync with others that are sent at the same time. */
  bundled?: boolean;
}

/** A script's arguments, or a function of the send's number for a script that tells its sends apart. */
export type Arguments = (string | number)[] | ((send: number) => (string | number)[]);

const PATIENCE = 15_000;
const REFRESH_INTERVAL = 200;
const PASSING = /^(LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MOVED|ASK|MASTERDOWN|NOREPLICAS|READONLY|UNBLOCKED|MISCONF)\b/;
const DEMOTED = /^(READONLY|UNBLOCKED)\b|WAIT cannot be used with replica/;

/**
 * One connection to Redis, or one to each node of a Cluster. ioredis neither queues nor resends here: a command
 * that it sent again by itself could overtake a later one. This class resends instead, so every script must be
 * safe to run twice.
 */
export class Connection {
  readonly endpoint: Endpoint;
  readonly redis: Redis | Cluster;
  readonly #watch: NodeJS.Timeout;
  #bundler: Bundler | undefined;
  #closed = false;
  #refreshedAt = -Infinity;

  private constructor(endpoint: Endpoint, silence: number) {
    this.endpoint = endpoint;
    this.redis = createClient(
      endpoint,
      {
        ...UNBUFFERED,
        // A demoted primary keeps the connection open; only a new one finds its successor.
        reconnectOnError: (error) => DEMOTED.test(error.message),
      },
      { retryDelayOnFailover: 0, retryDelayOnClusterDown: 0, maxRedirections: 4 },
    );
    this.#watch = watchSilence(() => this.#nodes('all'), silence);
  }

  /** Connects. A reply that stays away for `silence` milliseconds replaces the socket. */
  static async open(endpoint: Endpoint, silence: number = 5000): Promise<Connection> {
    const connection = new Connection(endpoint, silence);
    await connectClient(connection.redis, endpoint.target).catch((error: unknown) => {
      connection.close();
      throw error;
    });
    return connection;
  }

  /** Runs a script, sending it again until Redis answers or patience runs out. */
  run<Reply>(script: Script, keys: string[], args: Arguments, options?: RunOptions): Promise<Reply> {
    return this.runPrepared(this.prepare(script, keys), args, options);
  }

  prepare(script: Script, keys: string[]): PreparedScript {
    const { keyPrefix } = this.redis.options;
    return new PreparedScript(script, keyPrefix ? keys.map((key) => keyPrefix + key) : keys);
  }

  async runPrepared<Reply>(script: PreparedScript, args: Arguments, options: RunOptions = {}): Promise<Reply> {
    let giveUpAt: number | undefined;
    let withSource = false;
    for (let send = 1; ; send++) {
      if (this.#closed || options.signal?.aborted) throw new OncewardError('closed', 'The Redis connection is closed.');
      const sent = typeof args === 'function' ? args(send) : args;
      const command = script.command(sent, withSource);
      const bundler = options.bundled && send === 1 ? this.#bundler : undefined;
      try {
        if (bundler) return (await bundler.send(command, options.replicas ?? 0)) as Reply;
        if (!options.replicas) return (await this.redis.sendCommand(command)) as Reply;
        return (await sendWrite(this.#primaryOf(command), command, options.replicas)) as Reply;
      } catch (error) {
        withSource = messageOf(error).startsWith('NOSCRIPT');
        // Sent alone, it gets an answer of its own.
        if (withSource || error instanceof BundleError) continue;
        this.#findPrimariesAgain();
        giveUpAt ??= performance.now() + (options.patience ?? PATIENCE);
        this.#throwUnlessPassing(error, performance.now() < giveUpAt);
        await sleep(Math.min(send * 10, 200));
      }
    }
  }

  /** For a single server that syncs every write. Any other is faster without, and a Cluster would refuse. */
  startBundling(): void {
    if (!(this.redis instanceof Cluster)) this.#bundler = new Bundler(this.redis);
  }

  /** The primaries behind this connection. */
  primaries(): Redis[] {
    return this.#nodes('master');
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#watch);
    this.redis.disconnect();
  }

  #nodes(role: 'all' | 'master'): Redis[] {
    return this.redis instanceof Cluster ? this.redis.nodes(role) : [this.redis];
  }

  #primaryOf(command: Command): Redis {
    if (!(this.redis instanceof Cluster)) return this.redis;
    const address = this.redis.slots[command.getSlot()!]?.[0];
    const primary = this.primaries().find(({ options }) => `${options.host}:${options.port}` === address);
    if (!primary) throw new Error('no connection');
    return primary;
  }

  #findPrimariesAgain(): void {
    if (!(this.redis instanceof Cluster) || this.redis.status !== 'ready') return;
    if (performance.now() - this.#refreshedAt < REFRESH_INTERVAL) return;
    this.#refreshedAt = performance.now();
    this.redis.refreshSlotsCache();
  }

  // ioredis attaches a failed command's arguments, event data included, so its errors never become a `cause`.
  #throwUnlessPassing(error: unknown, patient: boolean): void {
    const message = messageOf(error);
    const address = addressOf(this.endpoint.target);
    if (/^OOM\b/.test(message)) {
      throw new OncewardError(
        'unavailable',
        `Redis at ${address} is full and refuses new events. Raise maxmemory, or free memory with retention or erase.`,
      );
    }
    if ((error as Error).name === 'ReplyError' && !PASSING.test(message) && !DEMOTED.test(message)) {
      throw new OncewardError('unsuitable-redis', `Redis at ${address} refused a command: ${message}`);
    }
    if (patient) return;
    const cause = /MaxRetries/.test((error as Error).name) || /writeable/.test(message) ? 'no connection' : message;
    throw new OncewardError(
      'unavailable',
      `Redis at ${address} is unavailable: ${cause}. Repeat this when it is back.`,
    );
  }
}
