import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startRedis, type RedisLaunchOptions } from '@onceward/launcher';
import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';

export { freePort } from '@onceward/launcher';

/** The Redis that all tests share. Keep to a store of your own, and use `ownRedis` to flush, configure or kill one. */
export function sharedRedisUrl(): string {
  const url = process.env.ONCEWARD_TEST_REDIS;
  if (!url) throw new Error('There is no shared Redis. Run this file with vitest, from the top of the repository.');
  return url;
}

/** A plain connection to the shared Redis, closed when the test ends. */
export function rawRedis() {
  const redis = new Redis(sharedRedisUrl());
  onTestFinished(() => redis.disconnect());
  return redis;
}

/** A name for a store that no other test uses. */
export function uniqueName(prefix = 'test'): string {
  return `${prefix}-${randomBytes(6).toString('hex')}`;
}

/** A Redis for the running test alone, stopped when the test ends. In a `beforeAll`, use the launcher's `startRedis`. */
export async function ownRedis(options: RedisLaunchOptions = {}) {
  const directory = options.directory ?? (await mkdtemp(join(tmpdir(), 'onceward-test-')));
  let server = await startRedis({ ...options, directory });
  const { url, port } = server;
  const kill = () => server.stop('SIGKILL');
  onTestFinished(async () => {
    await kill();
    if (!options.directory) await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  });

  return {
    url,
    port,
    directory,
    get pid() {
      return server.pid;
    },
    kill,
    stop: () => server.stop(),
    /** Kills it if it runs, then starts it on the same port and data, or with `wipe` on none. */
    async restart({ wipe = false, args = options.args } = {}) {
      await kill();
      if (wipe) await rm(directory, { recursive: true, force: true, maxRetries: 5 });
      server = await startRedis({ ...options, args, directory, port });
    },
  };
}
