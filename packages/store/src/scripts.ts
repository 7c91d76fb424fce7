import { CHUNK, CHUNK_SIZE } from './format.ts';
import allReactors from './lua/shared/all-reactors.lua';
import backlog from './lua/shared/backlog.lua';
import bodies from './lua/shared/bodies.lua';
import chunk from './lua/shared/chunk.lua';
import conditions from './lua/shared/conditions.lua';
import fencedSteps from './lua/shared/fenced-steps.lua';
import keys from './lua/shared/keys.lua';
import laneChanges from './lua/shared/lane-changes.lua';
import lease from './lua/shared/lease.lua';
import list from './lua/shared/list.lua';
import log from './lua/shared/log.lua';
import notice from './lua/shared/notice.lua';
import operation from './lua/shared/operation.lua';
import progress from './lua/shared/progress.lua';
import receipts from './lua/shared/receipts.lua';
import shardTime from './lua/shared/shard-time.lua';
import stream from './lua/shared/stream.lua';
import syncRead from './lua/shared/sync-read.lua';
import syncTake from './lua/shared/sync-take.lua';
import text from './lua/shared/text.lua';
import time from './lua/shared/time.lua';
import acquire from './lua/acquire.lua';
import append from './lua/append.lua';
import attend from './lua/attend.lua';
import eraseTimers from './lua/erase-timers.lua';
import fireTimers from './lua/fire-timers.lua';
import inspect from './lua/inspect.lua';
import join from './lua/join.lua';
import lead from './lua/lead.lua';
import publishPlan from './lua/publish-plan.lua';
import readActions from './lua/read-actions.lua';
import readDelivery from './lua/read-delivery.lua';
import readEnd from './lua/read-end.lua';
import readEvents from './lua/read-events.lua';
import readFailures from './lua/read-failures.lua';
import readKeys from './lua/read-keys.lua';
import readOldest from './lua/read-oldest.lua';
import readRegistry from './lua/read-registry.lua';
import readUnheard from './lua/read-unheard.lua';
import recordProgress from './lua/record-progress.lua';
import recordSteps from './lua/record-steps.lua';
import release from './lua/release.lua';
import renew from './lua/renew.lua';
import requestReplay from './lua/request-replay.lua';
import reserveCalls from './lua/reserve-calls.lua';
import retry from './lua/retry.lua';
import rewrite from './lua/rewrite.lua';
import settle from './lua/settle.lua';
import storeActions from './lua/store-actions.lua';
import survey from './lua/survey.lua';
import survivors from './lua/survivors.lua';
import sync from './lua/sync.lua';
import trim from './lua/trim.lua';
import walkHistory from './lua/walk-history.lua';
import writeRegistry from './lua/write-registry.lua';
import { compileScript, type Script } from './script.ts';

const shared: Record<string, string> = {
  'all-reactors': allReactors,
  backlog,
  bodies,
  chunk,
  'chunk-limits': `local CHUNK, CHUNK_SIZE = ${CHUNK}, ${CHUNK_SIZE}`,
  conditions,
  'fenced-steps': fencedSteps,
  keys,
  'lane-changes': laneChanges,
  lease,
  list,
  log,
  notice,
  operation,
  progress,
  receipts,
  'shard-time': shardTime,
  stream,
  'sync-read': syncRead,
  'sync-take': syncTake,
  text,
  time,
};

const sources = {
  acquire,
  append,
  attend,
  eraseTimers,
  fireTimers,
  inspect,
  join,
  lead,
  publishPlan,
  readActions,
  readDelivery,
  readEnd,
  readEvents,
  readFailures,
  readKeys,
  readOldest,
  readRegistry,
  readUnheard,
  recordProgress,
  recordSteps,
  release,
  renew,
  requestReplay,
  reserveCalls,
  retry,
  rewrite,
  settle,
  storeActions,
  survey,
  survivors,
  sync,
  trim,
  walkHistory,
  writeRegistry,
};

/** Every script, one per state transition or read. */
export const scripts = Object.fromEntries(
  Object.entries(sources).map(([name, source]) => [name, compileScript(source, shared)]),
) as Record<keyof typeof sources, Script>;
