import { messageOf, OncewardError } from '@onceward/core';
import type { Redis } from 'ioredis';
import { Connection } from './connection.ts';
import type { RedisTarget } from './redis-client.ts';

/** What one Redis primary says of itself. */
export interface ServerFacts {
  address: string;
  version: string;
  flavour: 'redis' | 'valkey';
  evictionPolicy: string;
  /** In bytes; 0 means no limit. */
  maxMemory: number;
  usedMemory: number;
  aof: boolean;
  /** `undefined` where CONFIG is disabled. */
  appendFsync: string | undefined;
  replicas: number;
  /** Redis's clock minus this machine's, in milliseconds. */
  clockOffset: number;
}

async function readInfo(redis: Redis): Promise<Map<string, string>> {
  const text = await redis.info().catch((error: unknown) => {
    throw new OncewardError('unavailable', `Redis did not answer INFO: ${messageOf(error)}`);
  });
  return new Map([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name, value]) => [name!, value!]));
}

async function readAppendFsync(redis: Redis): Promise<string | undefined> {
  return ((await redis.config('GET', 'appendfsync').catch(() => [])) as string[])[1];
}

/** Connects to a Redis, or to the whole Cluster if the target is one of its nodes. */
export async function connectToRedis(target: RedisTarget): Promise<Connection> {
  const single = await Connection.open({ target });
  try {
    const redis = single.primaries()[0]!;
    const info = await readInfo(redis);
    const version = info.get('redis_version') ?? 'of unknown version';
    if (!(parseInt(version) >= 7) || info.get('arch_bits') === '32') {
      throw new OncewardError(
        'unsuitable-redis',
        `Redis ${version} is too old or not 64-bit. Upgrade to Redis 7.0 or later, or Valkey.`,
      );
    }
    if (info.get('cluster_enabled') !== '1') {
      if (info.get('aof_enabled') === '1' && (await readAppendFsync(redis)) === 'always') single.startBundling();
      return single;
    }
  } catch (error) {
    single.close();
    throw error;
  }
  single.close();
  return Connection.open({ target, nodes: [] });
}

async function factsOf(redis: Redis): Promise<ServerFacts> {
  const appendFsync = await readAppendFsync(redis);
  const asked = Date.now();
  const info = await readInfo(redis);
  const number = (name: string): number => Number(info.get(name) ?? 0);
  return {
    address: redis.options.path ?? `${redis.stream.remoteAddress}:${redis.stream.remotePort}`,
    version: info.get('valkey_version') ?? info.get('redis_version')!,
    flavour: info.has('valkey_version') ? 'valkey' : 'redis',
    evictionPolicy: info.get('maxmemory_policy') ?? 'noeviction',
    maxMemory: number('maxmemory'),
    usedMemory: number('used_memory'),
    aof: info.get('aof_enabled') === '1',
    appendFsync,
    replicas: [...info].filter(([name, value]) => /^slave\d+$/.test(name) && value.includes('state=online')).length,
    clockOffset: Math.round(number('server_time_usec') / 1000 - (asked + Date.now()) / 2),
  };
}

/** The facts of every primary. */
export function readServers(connection: Connection): Promise<ServerFacts[]> {
  return Promise.all(connection.primaries().map(factsOf));
}

/** Refuses a server that may drop keys. */
export function refuseEviction(servers: ServerFacts[]): void {
  const evicting = servers.find(({ maxMemory, evictionPolicy }) => maxMemory > 0 && evictionPolicy !== 'noeviction');
  if (!evicting) return;
  throw new OncewardError(
    'unsuitable-redis',
    `Redis at ${evicting.address} evicts keys (maxmemory-policy ${evicting.evictionPolicy}), which would drop ` +
      'events and receipts. Set maxmemory-policy to noeviction.',
  );
}
