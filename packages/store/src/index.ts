export * from './appender.ts';
export { Connection } from './connection.ts';
export { dropStore } from './drop.ts';
export * from './failures.ts';
export { detached, type EventRun, type FetchedChunk, type FetchedLane } from './fetched.ts';
export * from './fleet.ts';
export * from './format.ts';
export * from './history.ts';
export * from './inspection.ts';
export * from './leases.ts';
export * from './log.ts';
export * from './operations.ts';
export * from './receipt.ts';
export type { Endpoint, RedisTarget } from './redis-client.ts';
export {
  activeReactor,
  addWipe,
  declarationOf,
  isTypeOf,
  replayOnly,
  type ReactorDeclaration,
  type RegisteredReactor,
} from './registration.ts';
export type { RegistryView } from './registry.ts';
export { endOfChunk, retentionHorizon, type RetentionHorizon } from './retention.ts';
export type { ServerFacts } from './server.ts';
export type { Shard } from './shard.ts';
export * from './store.ts';
export * from './sync.ts';
export * from './write-batch.ts';
export * from './young-list.ts';
