import type { Redis } from 'ioredis';
import { connectClient, createNodeClient, UNBUFFERED, type Endpoint } from './redis-client.ts';
import { storePrefix } from './shard.ts';

/** A shard has new events or, with `changed`, a released lease or an operator's request. */
export type ShardListener = (shard: string, changed: boolean) => void;

const PING_INTERVAL = 1000;
const SILENCE = 5000;

/** A store's one subscription. Messages only save time: whoever listens also polls. */
export class Notifications {
  readonly #endpoint: Endpoint;
  readonly #channel: string;
  readonly #listeners = new Set<(message: string) => void>();
  #redis: Redis | undefined;
  #subscribing: Promise<void> | undefined;
  #ping: NodeJS.Timeout | undefined;

  constructor(endpoint: Endpoint, store: string) {
    this.#endpoint = endpoint;
    this.#channel = storePrefix(store);
  }

  /** Fires when the registry, the plan or the list of workers changes. Returns how to stop listening. */
  onFleet(listener: () => void): () => void {
    return this.#listen((message) => message === '' && listener());
  }

  onShard(listener: ShardListener): () => void {
    return this.#listen((message) => {
      if (message.endsWith('!')) listener(message.slice(0, -1), true);
      else if (message !== '') listener(message, false);
    });
  }

  /** Resolves once the subscription stands, or the first try at it has failed. */
  async ready(): Promise<void> {
    await this.#subscribing;
  }

  /** Waits for nothing, as Redis may be unreachable. */
  async close(): Promise<void> {
    clearInterval(this.#ping);
    this.#listeners.clear();
    this.#redis?.disconnect();
  }

  #listen(listener: (message: string) => void): () => void {
    this.#listeners.add(listener);
    if (!this.#ping) {
      // Subscribing again finds a silent socket, and replaces one that has closed.
      this.#ping = setInterval(() => this.#subscribe(), PING_INTERVAL).unref();
      this.#subscribe();
    }
    return () => this.#listeners.delete(listener);
  }

  #subscribe(): void {
    this.#subscribing ??= this.#subscribeOnce()
      .catch(() => {
        this.#redis?.disconnect();
        this.#redis = undefined;
      })
      .finally(() => (this.#subscribing = undefined));
  }

  // A Cluster carries every message to every node, so any one will do.
  async #subscribeOnce(): Promise<void> {
    if (!this.#redis || this.#redis.status === 'end') {
      this.#redis = createNodeClient(this.#endpoint, { ...UNBUFFERED, socketTimeout: SILENCE, retryStrategy: null });
      this.#redis.on('message', (_: string, message: string) => {
        for (const listener of this.#listeners) listener(message);
      });
      await connectClient(this.#redis, this.#endpoint.target);
    }
    await this.#redis.subscribe(this.#channel);
  }
}
