import { randomInt } from 'node:crypto';
import { describe, InvalidInputError, messageOf, OncewardError } from '@onceward/core';
import { Cluster, Redis, type ClusterOptions, type RedisOptions } from 'ioredis';

/** A Redis URL, or ioredis options for TLS, ACL or Sentinel. */
export type RedisTarget = string | RedisOptions;

/** A target, and what it turned out to be. */
export interface Endpoint {
  target: RedisTarget;
  /** Only for a Cluster: its nodes, as last seen by any client of this endpoint. */
  nodes?: { host: string; port: number }[];
}

const CONNECT_TIMEOUT = 5000;
// Without these, one frozen Sentinel blocks every connection, and a deposed primary keeps its clients.
const SENTINEL_DEFAULTS = { sentinelCommandTimeout: 2000, failoverDetector: true };
const reconnectDelay = (tries: number): number => Math.min(tries * 50, 500);

/** Checks the `redis` option, falling back to `REDIS_URL`. No message repeats a URL, which can hold a password. */
export function readTarget(given: RedisTarget | undefined): RedisTarget {
  const target = given ?? process.env['REDIS_URL'];
  if (target === undefined || (target === '' && given === undefined)) {
    throw new InvalidInputError('No Redis is given. Set REDIS_URL or the redis option, as in redis://127.0.0.1:6379.');
  }
  if (typeof target === 'string') {
    const url = URL.parse(target);
    if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^(\/\d*)?$/.test(url.pathname)) return target;
    throw new InvalidInputError(
      'The Redis URL is malformed. Write it as redis://[user:password@]host:port[/database], or rediss:// for TLS, ' +
        'and percent-encode special characters in the password.',
    );
  }
  if (typeof target === 'object' && target !== null && !('sendCommand' in target)) return target;
  throw new InvalidInputError(`redis must be a URL or ioredis options, not a client. Got ${describe(target)}.`);
}

/** Options under which a command fails when its socket does. */
export const UNBUFFERED: RedisOptions = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  // A caller's own could cut a WAIT short.
  socketTimeout: undefined,
  disconnectTimeout: 100,
};

function createSingle(target: RedisTarget, options: RedisOptions): Redis {
  const all = { lazyConnect: true, connectTimeout: CONNECT_TIMEOUT, retryStrategy: reconnectDelay, ...options };
  return typeof target === 'string' ? new Redis(target, all) : new Redis({ ...SENTINEL_DEFAULTS, ...target, ...all });
}

/** A client that has not connected yet. */
export function createClient(
  { target, nodes }: Endpoint,
  options: RedisOptions,
  clusterOptions: ClusterOptions = {},
): Redis | Cluster {
  const single = createSingle(target, options);
  if (!nodes) return single;
  const { host, port, natMap, retryStrategy: _, ...redisOptions } = single.options;
  const seeds = [{ host, port }, ...nodes];
  const cluster = new Cluster(seeds, {
    lazyConnect: true,
    enableOfflineQueue: options.enableOfflineQueue,
    clusterRetryStrategy: reconnectDelay,
    slotsRefreshInterval: 5000,
    // When that check fails, as during a failover, `connect` never settles. Commands meet CLUSTERDOWN and are resent.
    enableReadyCheck: false,
    ...(natMap && { natMap }),
    // A certificate names the host, not its address.
    ...(redisOptions.tls && { dnsLookup: (address, callback) => callback(null, address) }),
    redisOptions: redisOptions as never,
    ...clusterOptions,
  });
  // ioredis goes back to its seeds when every socket has closed, and the node that the user named may be dead by then.
  cluster.on('refresh', () => {
    const known = cluster.nodes('all').map(({ options: node }) => ({ host: node.host!, port: node.port! }));
    if (known.length === 0) return;
    nodes.splice(0, Infinity, ...known);
    seeds.splice(1, Infinity, ...known);
  });
  cluster.on('+node', handleAsking);
  return cluster;
}

// While a slot moves, ioredis sends ASKING and drops its promise, so a socket that broke then would end the process.
function handleAsking(node: Redis): void {
  const asking = node.asking.bind(node);
  node.asking = () => asking().catch(() => 'OK' as const);
}

/** A client of one server that has not connected yet. Of a Cluster, that is any node. */
export function createNodeClient({ target, nodes }: Endpoint, options: RedisOptions): Redis {
  const single = createSingle(target, options);
  return nodes?.length ? single.duplicate(nodes[randomInt(nodes.length)]) : single;
}

/** Where a target points, without its credentials. */
export function addressOf(target: RedisTarget): string {
  if (typeof target === 'string') return new URL(target).host;
  if (target.sentinels) return `the primary "${target.name}" of Sentinel`;
  return target.path ?? `${target.host ?? 'localhost'}:${target.port ?? 6379}`;
}

/** Connects for the first time. A failure is final, and names its cause. */
export async function connectClient(client: Redis | Cluster, target: RedisTarget): Promise<void> {
  let cause: unknown;
  const failed = new Promise<never>((_, reject) => {
    client.on('error', (error) => {
      cause ??= error instanceof AggregateError ? error.errors[0] : error;
      reject(error);
    });
  });
  try {
    await Promise.race([client.connect(), failed]);
  } catch (error) {
    client.disconnect();
    throw new OncewardError(
      'unavailable',
      `Cannot connect to Redis at ${addressOf(target)}: ${messageOf(cause ?? error)}. ` +
        'Check that it is running, and that the address and credentials are right.',
    );
  }
}
