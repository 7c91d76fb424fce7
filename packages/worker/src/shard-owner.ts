import { loggable, OncewardError, type Reactor } from '@onceward/core';
import type { ReactorStats } from '@onceward/monitor';
import {
  CHUNK,
  recordSurvival,
  releaseLease,
  Sync,
  WriteBatch,
  youngList,
  type Fetched,
  type LaneChange,
  type Lease,
  type Store,
  type Waiter,
} from '@onceward/store';
import type { Lane } from './lane.ts';
import { Lanes, type LanesHost } from './lanes.ts';
import type { Runtime } from './runtime.ts';
import type { Share } from './slots.ts';

const NO_FETCH = { events: 0, bytes: 0 };
const LONGEST_SLEEP = 60_000;
const STALLED_AFTER = 100;
/** Tries of fewer milliseconds are mostly round trips. */
const PACED_BY_REDIS = 1;

/**
 * One reactor on one shard, for as long as this worker holds the lease. One sync is in flight at a time, and carries
 * whatever was written meanwhile together with the next fetch.
 * It is `active`; then `draining`, when running tries finish and nothing starts; then `closed`.
 */
export class ShardOwner implements LanesHost {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly reactor: Reactor;
  readonly stats: ReactorStats;
  readonly share: Share;
  readonly lease: Lease;
  readonly closed: Promise<void>;
  /** Resolves once Redis has been told that the lease is free. */
  released: Promise<void> | undefined;
  state: 'active' | 'draining' | 'closed' = 'active';
  heldEvents = 0;
  heldBytes = 0;
  lingeringBytes = 0;
  hasSigned = false;
  readonly #leaseRuns: (now: number) => boolean;
  readonly #lanes: Lanes;
  readonly #sync: Sync;
  readonly #closing = new AbortController();
  #writes: WriteBatch | undefined;
  #syncing = false;
  #wantsFetch = true;
  #halted = false;
  #fetchedAt = performance.now();
  #clockOffset = 0;
  /** How often a sync was in flight at the last few looks, from 0 to 1. */
  #waitsForRedis = 1;
  #alarm: NodeJS.Timeout | undefined;

  constructor(runtime: Runtime, store: Store, reactor: Reactor, lease: Lease, leaseRuns: (now: number) => boolean) {
    this.runtime = runtime;
    this.store = store;
    this.reactor = reactor;
    this.lease = lease;
    this.#leaseRuns = leaseRuns;
    this.stats = runtime.stats.reactor(reactor.name);
    this.stats.leases++;
    this.share = runtime.slots.shareOf(reactor);
    this.#lanes = new Lanes(this, lease.crashedAt && lease.crashedAt + CHUNK - 1);
    this.#sync = new Sync(lease, this.#closing.signal);
    this.closed = new Promise((resolve) => this.#closing.signal.addEventListener('abort', () => resolve()));
    this.requestSync();
  }

  get writes(): WriteBatch {
    return (this.#writes ??= new WriteBatch());
  }

  get registeredTypes(): ReadonlySet<string> {
    return this.#sync.types;
  }

  get flowing(): boolean {
    return this.state === 'active' && !this.#halted;
  }

  get running(): number {
    return this.#lanes.running;
  }

  holdsLease(now: number): boolean {
    return this.state !== 'closed' && this.#leaseRuns(now);
  }

  now(): number {
    return Math.floor(performance.now() + this.#clockOffset);
  }

  writeStep(field: string, step: string, isNew: boolean): void {
    this.writes.writeStep(field, step, isNew);
    this.requestSync();
  }

  changeLane(change: LaneChange): void {
    this.writes.laneChanges.push(change);
    this.wake();
  }

  whenRecorded(replicated: boolean, waiter: Waiter): void {
    if (this.state === 'closed') return waiter.fail(this.#closing.signal.reason);
    this.writes.claims ||= replicated;
    this.writes.waiters.push(waiter);
    this.requestSync();
  }

  recorded(replicated: boolean): Promise<void> {
    return new Promise((recorded, fail) => this.whenRecorded(replicated, { recorded, fail }));
  }

  /** There may be something to fetch. */
  wake(): void {
    this.#wantsFetch = true;
    this.requestSync();
  }

  /** An operator may have changed something. Unlike `wake`, this syncs even when there is no room to fetch. */
  checkIn(): void {
    this.#wantsFetch = true;
    this.recorded(false).catch(() => {});
  }

  requestSync(): void {
    if (this.#syncing || this.state === 'closed') return;
    this.#syncing = true;
    this.runtime.turns.send(this.#syncOnce);
  }

  /** Times out running tries. */
  watchClocks(now: number): void {
    this.#lanes.watchClocks(now);
  }

  /**
   * Makes room when slow partitions keep others waiting in Redis. `underused` says that the worker has time to
   * spare, so that its pace is set by the partitions it holds. If it is set by Redis, the backlog would only add work.
   */
  makeRoom(now: number, underused: boolean): void {
    const { window } = this.runtime;
    const crowded = window.exhausted || (this.#wantsFetch && window.isFull(this));
    const stalled = underused || now - this.#fetchedAt > STALLED_AFTER;
    this.#waitsForRedis += ((this.#syncing ? 1 : 0) - this.#waitsForRedis) / 4;
    if (this.state === 'active' && crowded && stalled && this.#waitsForRedis < 0.5) this.#lanes.spillLongest();
  }

  /** Lets running tries finish, then releases the lease. With a reason, their signals abort too. */
  drain(abortBecause?: string): void {
    if (this.state === 'active') this.state = 'draining';
    this.#lanes.stopAccepting();
    if (abortBecause) for (const attempt of this.#lanes.tries()) attempt.abort(abortBecause);
    this.requestSync();
  }

  /** Stops at once, recording nothing more. */
  close(why: string): void {
    if (this.state === 'closed') return;
    this.state = 'closed';
    this.stats.leases--;
    if (this.hasSigned) recordSurvival(this.lease).catch(() => {});
    clearTimeout(this.#alarm);
    this.#closing.abort(new OncewardError('closed', `This try has stopped: ${why}.`));
    this.drain(why);
    this.#lanes.dropWaiting();
    this.#failWaiters(this.writes);
    this.runtime.window.leave(this);
  }

  /** Closes, and frees the lease if it is still this worker's. */
  release(why: string): Promise<void> | undefined {
    if (this.state === 'closed') return this.released;
    this.close(why);
    return (this.released = releaseLease(this.lease.shard, this.reactor.name, this.lease.token).catch(() => {}));
  }

  /** Redis no longer has this owner's token. */
  fenced(): void {
    this.#lose(new OncewardError('closed', 'The lease has changed hands.'));
  }

  readonly #syncOnce = async (): Promise<void> => {
    if (this.state === 'closed') return;
    const { window, slots, turns } = this.runtime;
    const acknowledging = youngList(this.#lanes.flush());
    const budget = (this.state === 'active' && this.#wantsFetch && window.reserve(this)) || NO_FETCH;
    if (budget === NO_FETCH && !this.#writes) {
      if (this.state === 'draining' && this.running === 0) return this.release('its worker has released the shard');
      this.#syncing = false;
      return window.wakeWaiting();
    }
    if (budget !== NO_FETCH) this.#wantsFetch = false;
    const batch = this.#takeWrites();
    let recorded = false;
    let fetched: Fetched | undefined;
    if (this.heldEvents > this.running && this.share.lastTry < PACED_BY_REDIS) turns.vigil.begin();
    try {
      const recording = this.#record(batch, budget, acknowledging);
      for (const waiter of batch.waiters) waiter.sent?.();
      fetched = await recording;
      recorded = true;
      for (const lanes of acknowledging) this.#lanes.acknowledged(lanes);
      if (fetched) this.#receive(fetched);
    } catch (error) {
      this.#lose(error);
    }
    window.unreserve(budget);
    if (fetched) window.adaptTo(fetched.chunks);
    window.wakeWaiting();
    if (recorded) for (const waiter of batch.waiters) waiter.recorded();
    else this.#failWaiters(batch);
    slots.fill();
    this.#syncing = false;
    if (this.#wantsFetch || this.state === 'draining' || this.#writes || this.#lanes.anySpilling) {
      this.requestSync();
    }
  };

  async #record(batch: WriteBatch, budget: typeof NO_FETCH, acknowledging: Lane[][]): Promise<Fetched | undefined> {
    for (;;) {
      const outcome = await this.#sync.exchange(batch, budget, this.store.replicas());
      if (outcome.status === 'recorded' && outcome.now) this.#clockOffset = outcome.now - performance.now();
      const turn = this.runtime.turns.take();
      if (turn) await turn;
      if (outcome.status === 'fenced' || this.state === 'closed')
        throw new OncewardError('closed', 'The lease has changed hands.');
      if (outcome.status === 'recorded') return outcome.fetched;
      for (const notice of outcome.notices) this.#lanes.heed(notice);
      acknowledging.push(this.#lanes.flush());
      batch.absorb(this.#takeWrites());
      batch.strip(new Set(outcome.notices.flatMap(({ redacted }) => [...redacted])));
    }
  }

  #takeWrites(): WriteBatch {
    const { writes } = this;
    this.#writes = undefined;
    return writes;
  }

  #failWaiters({ waiters }: WriteBatch): void {
    for (const waiter of waiters.splice(0)) waiter.fail(this.#closing.signal.reason);
  }

  #receive(fetched: Fetched): void {
    this.#fetchedAt = performance.now();
    this.#lanes.receive(fetched);
    this.#halted = fetched.halted;
    if (fetched.halted) {
      this.#lanes.suspectThrough = 0;
      this.#lanes.spillAll();
    }
    if (fetched.nextIn === 0) this.#wantsFetch = true;
    if (fetched.nextIn <= 0) return;
    clearTimeout(this.#alarm);
    this.#alarm = setTimeout(() => this.wake(), Math.min(fetched.nextIn, LONGEST_SLEEP));
  }

  #lose(error: unknown): void {
    if (this.state === 'closed') return;
    this.stats.leasesLost++;
    const fields = { reactor: this.reactor.name, shard: this.lease.shard.name, error: loggable(error) };
    this.runtime.logger.warn(fields, 'lease lost');
    this.close('its worker has lost the shard');
  }
}
