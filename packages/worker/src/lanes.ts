import type { Fetched, FetchedChunk, FetchedLane, Notice, WriteBatch } from '@onceward/store';
import { conclude, deliver, isWithdrawn, routeOf } from './delivery.ts';
import { Chunk, HeldEvent } from './held-event.ts';
import { LaneTable } from './lane-table.ts';
import type { Lane, LaneRunner } from './lane.ts';
import { isSuspect } from './poison.ts';
import type { TryHost } from './runtime.ts';
import type { Line } from './slots.ts';
import { Try } from './try.ts';
import type { Holder } from './window.ts';

/** What lanes need from their shard's owner. */
export interface LanesHost extends TryHost, Holder {
  readonly state: 'active' | 'draining' | 'closed';
  /** The batch that the next sync will send. */
  readonly writes: WriteBatch;
  readonly registeredTypes: ReadonlySet<string>;
  /** There is something to send. */
  requestSync(): void;
  drain(abortBecause: string): void;
}

// Below the least that a fetch brings, so that one busy partition cannot set the pace of its whole shard.
const LONGEST_LANE = 48;

/**
 * The partitions that one owner has in memory, each running one event at a time. A lane that fails, has to wait or
 * takes too much room is spilled: its events move to the backlog in Redis, and come back from there into a new lane.
 * Spills are written out when a sync is sent, since until then a reply may still bring events of that lane.
 */
export class Lanes implements LaneRunner {
  /** How many have a try under way. */
  running = 0;
  /** Events up to this number may have been running when the last owner died. */
  suspectThrough: number;
  #accepting = true;
  /** No try can run out of time before this. */
  #firstDeadline = 0;
  #acknowledging: Lane[] = [];
  readonly #host: LanesHost;
  readonly #table: LaneTable;
  readonly #ready: Line = [];
  readonly #spilling = new Set<Lane>();

  constructor(host: LanesHost, suspectThrough: number) {
    this.#host = host;
    this.#table = new LaneTable(host.share, this);
    this.suspectThrough = suspectThrough;
  }

  get anySpilling(): boolean {
    return this.#spilling.size > 0;
  }

  /** The tries that are under way. */
  tries(): Try[] {
    return this.running > 0 ? this.#table.all().flatMap(({ attempt }) => attempt ?? []) : [];
  }

  /** Times out running tries. */
  watchClocks(now: number): void {
    if (now < this.#firstDeadline) return;
    this.#firstDeadline = now + this.#host.reactor.timeout;
    for (const attempt of this.tries()) {
      attempt.watchClock(now);
      if (!attempt.ended) this.#firstDeadline = Math.min(this.#firstDeadline, attempt.deadline);
    }
  }

  receive({ chunks, lanes, receipts }: Fetched): void {
    for (const lane of lanes) this.#receiveBacklog(lane, receipts);
    for (const chunk of chunks) this.#receiveChunk(chunk, receipts);
  }

  /** Starts a lane's first event, now that it has a slot. */
  start(lane: Lane): boolean {
    if (lane.state !== 'ready' || !this.#accepting) return false;
    const now = performance.now();
    if (!this.#host.holdsLease(now)) {
      this.#host.drain('its worker has lost the shard');
      return false;
    }
    const event = lane.first!;
    const watched = isSuspect(event) || (lane.untried && event.sequenceNumber <= this.suspectThrough);
    lane.state = 'running';
    lane.untried = false;
    this.running++;
    lane.attempt = new Try(this.#host, lane, event, now);
    deliver(lane.attempt, event.route, watched);
    return true;
  }

  ended(lane: Lane, attempt: Try): void {
    const { stats, share } = this.#host;
    this.running--;
    share.lastTry = performance.now() - attempt.startedAt;
    stats.handler.observe(share.lastTry);
    this.#afterTry(lane, attempt);
    if (isSuspect(attempt.event)) this.#host.runtime.slots.suspectEnded();
  }

  /** Writes out the spills, and returns the lanes that wait for the batch which is about to be sent. */
  flush(): Lane[] {
    if (this.anySpilling) {
      for (const lane of this.#spilling) this.#writeSpill(lane);
      this.#spilling.clear();
    }
    const waiting = this.#acknowledging;
    this.#acknowledging = [];
    return waiting;
  }

  /** Redis has recorded these lanes' last events as finished. */
  acknowledged(lanes: Lane[]): void {
    for (const lane of lanes) {
      if (lane.state !== 'acknowledging') continue;
      lane.state = 'idle';
      if (lane.length > 0) this.#schedule(lane);
      else if (!lane.exit) this.#table.vacate(lane);
    }
  }

  /** Drops what an operator's change has made stale. */
  heed({ lane: name, redacted }: Notice): void {
    const lane = this.#table.find(name);
    if (!lane) return this.#host.changeLane({ action: 'visit', lane: name });
    this.#spill(lane);
    if (!lane.attempt || !redacted.has(lane.attempt.event.sequenceNumber)) return;
    lane.attempt.receipt.redacted = true;
    lane.attempt.abort('its event was redacted');
  }

  spillAll(): void {
    for (const lane of this.#table.all())
      if (!lane.parked || lane.state !== 'running' || lane.length > 1) this.#spill(lane);
  }

  /** Spills the longest lanes until half of what is held is free for other partitions. */
  spillLongest(): void {
    const long = this.#table.all().filter(({ length }) => length > 1);
    let toFree = this.#host.heldEvents / 2;
    for (const lane of long.toSorted((a, b) => b.length - a.length)) {
      if (toFree <= 0) return;
      toFree -= lane.length - 1;
      this.#spill(lane);
    }
  }

  /** Starts nothing more. What has not started stays in Redis for the next owner. */
  stopAccepting(): void {
    this.#accepting = false;
  }

  /** Lets go of everything but running events, once nothing more can be recorded. */
  dropWaiting(): void {
    for (const lane of this.#table.all()) this.#dropWaiting(lane);
  }

  #dropWaiting(lane: Lane): void {
    const host = this.#host;
    for (let event = lane.cutWaiting(); event; event = event.next) host.runtime.window.count(host, -1, -event.bytes);
  }

  #receiveChunk({ base, mask, lanes, events }: FetchedChunk, receipts: Fetched['receipts']): void {
    const chunk = new Chunk(base, lanes.length, mask);
    for (let index = 0; index < lanes.length; index++) {
      if (!chunk.isSettled(index)) this.#hold(lanes[index]!, new HeldEvent(events, index, chunk), receipts);
    }
  }

  #receiveBacklog({ lane: name, failure, runs }: FetchedLane, receipts: Fetched['receipts']): void {
    const lane = this.#table.open(name);
    lane.parked = true;
    for (const run of runs) {
      for (let index = 0; index < run.types.length; index++) {
        const event = new HeldEvent(run, index, undefined);
        if (failure?.sequenceNumber === event.sequenceNumber) event.failure = failure;
        this.#hold(name, event, receipts);
      }
    }
    if (lane.length === 0) this.#spill(lane);
  }

  #hold(name: string, event: HeldEvent, receipts: Fetched['receipts']): void {
    const host = this.#host;
    if (receipts.size > 0) event.steps = receipts.get(event.numberText);
    event.route = routeOf(host.reactor, host.registeredTypes, event);
    // An event with nothing to run and no live step to account for needs no place in the order.
    if ((event.route === 'pass' && (!event.steps || (event.replay && !event.failure))) || isWithdrawn(event)) {
      return this.#finish(name, event);
    }
    const lane = this.#table.open(name);
    host.runtime.window.count(host, 1, event.bytes);
    lane.push(event);
    if (lane.length > LONGEST_LANE) this.#spill(lane);
    this.#schedule(lane);
  }

  #schedule(lane: Lane): void {
    if (lane.state !== 'idle' || lane.exit) return;
    lane.state = 'ready';
    this.#host.runtime.slots.offer(this.#ready, lane, isSuspect(lane.first!));
  }

  #afterTry(lane: Lane, attempt: Try): void {
    const host = this.#host;
    const verdict = conclude(attempt);
    const event = lane.first!;
    lane.attempt = undefined;
    lane.state = 'idle';
    if (host.state === 'closed') return this.#dropWaiting(lane);
    if (verdict.kind === 'deferred')
      return this.#spill(lane, { action: 'release', lane: lane.name, delay: verdict.delay });
    if (verdict.kind === 'failed') {
      const { state, attempts, error, delay } = verdict;
      const { sequenceNumber, replay } = event;
      const failure = { state, sequenceNumber, attempts, since: event.failure?.since ?? host.now(), replay, error };
      return this.#spill(lane, { action: 'fail', lane: lane.name, delay, failure });
    }
    if (verdict.kind === 'diverged') host.writes.diverged++;
    lane.shift();
    host.runtime.window.count(host, -1, -event.bytes);
    this.#finish(lane.name, event);
    lane.state = 'acknowledging';
    this.#acknowledging.push(lane);
    if (lane.parked && lane.length === 0) this.#spill(lane);
  }

  #finish(lane: string, event: HeldEvent): void {
    const host = this.#host;
    if (event.chunk) this.#settleInChunk(event);
    else host.writes.changeBacklog(event.replay ? 'finish-replay' : 'finish', lane, event.numberText);
    if (event.failure) host.changeLane({ action: 'recover', lane, numbers: event.numberText });
    host.writes.finished++;
    host.requestSync();
  }

  #settleInChunk(event: HeldEvent): void {
    const chunk = event.chunk!;
    this.#host.writes.settleChunk(chunk.base, chunk.settle(event.index));
    event.chunk = undefined;
  }

  #spill(lane: Lane, exit?: Lane['exit']): void {
    lane.exit = exit ?? lane.exit ?? { action: 'release', lane: lane.name, delay: 0 };
    if (lane.state === 'ready') lane.state = 'idle';
    this.#spilling.add(lane);
    this.#host.requestSync();
  }

  #writeSpill(lane: Lane): void {
    const host = this.#host;
    for (let event = lane.first; event; event = event.next) {
      if (!event.chunk) continue;
      host.writes.changeBacklog(event.replay ? 'add-replay' : 'add', lane.name, event.numberText);
      this.#settleInChunk(event);
    }
    if (!lane.parked) host.changeLane({ action: 'park', lane: lane.name });
    lane.parked = true;
    this.#dropWaiting(lane);
    if (lane.state !== 'running') {
      host.changeLane(lane.exit!);
      this.#table.remove(lane);
    }
    lane.exit = undefined;
  }
}
