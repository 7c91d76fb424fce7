import type { Reactor } from '@onceward/core';
import type { WorkerStats } from '@onceward/monitor';
import { Queue } from './queue.ts';

/** Something that waits for a slot. `start` returns false if it no longer wants one. */
export interface SlotTaker {
  readonly share: Share;
  start(): boolean;
}

// More at once would finish at once, and then wait for each other at every step.
const LONGEST_TURN = 80;
/** The part of the slots that may be kept for one turn, so that a shard's lanes can start together. */
const MOST_SAVED = 1 / 3;
/** A reactor whose tries take fewer milliseconds gives slots back soon, so it may finish a turn that it has begun. */
const QUICK_TRY = 25;
/** The part of the slots up to which it may. */
const MOST_OUT_OF_TURN = 1 / 3;
/** In milliseconds. Long tries can keep a worker busy and give no slot back. */
const LONGEST_SAVING = 5;
/** The part of the slots that calls may keep while they wait for a limit. */
const MOST_KEPT = 1 / 4;

/** The ready lanes of one shard. */
export type Line = SlotTaker[];

/** One reactor's part in the slots. Its shards take turns, each with the lanes that it has ready by then. */
export class Share {
  running = 0;
  /** How long its last try took, in milliseconds. */
  lastTry = Infinity;
  readonly #lines = new Queue<Line>();
  #turn: Line = [];

  get empty(): boolean {
    return this.#turn.length === 0 && this.#lines.empty;
  }

  /** How many slots its next turn would take, or 0 in the middle of one. */
  get nextTurn(): number {
    return this.#turn.length > 0 ? 0 : Math.min(this.#lines.first!.length, LONGEST_TURN);
  }

  push(line: Line, taker: SlotTaker): void {
    if (line.push(taker) === 1) this.#lines.push(line);
  }

  shift(): SlotTaker | undefined {
    if (this.#turn.length === 0) {
      const line = this.#lines.shift()!;
      this.#turn = line.splice(0, LONGEST_TURN).toReversed();
      if (line.length > 0) this.#lines.push(line);
    }
    return this.#turn.pop();
  }
}

/**
 * The worker's concurrency. A free slot goes to the waiting reactor that has the fewest, so a slow one cannot starve
 * the rest. One shard's lanes start together, which keeps its batches large. Tries that come back from a gate go first.
 * Events that may have killed a process run one at a time, so that the next death has one suspect.
 */
export class Slots {
  /** Whether the last call that waited for a limit without a slot got one back too late for its turn. */
  returnsLate = false;
  readonly #size: number;
  readonly #stats: WorkerStats;
  readonly #shares = new Map<Reactor, Share>();
  /** The shares that have a taker waiting. */
  readonly #waiting: Share[] = [];
  readonly #returning = new Queue<SlotTaker>();
  readonly #suspects = new Queue<SlotTaker>();
  #suspectRunning = false;
  #kept = 0;
  #filling = false;
  /** Whether a turn waits for more slots, and whether anything has happened since that was last looked at. */
  #saving: 'no' | 'quiet' | 'busy' = 'no';
  #savesUntil: number | undefined;

  constructor(size: number, stats: WorkerStats) {
    this.#size = size;
    this.#stats = stats;
  }

  /** Whether a slot is free that nothing waits for. */
  get anySpare(): boolean {
    return this.#stats.running < this.#size && this.#waiting.length === 0;
  }

  shareOf(reactor: Reactor): Share {
    return this.#shares.get(reactor) ?? this.#shares.set(reactor, new Share()).get(reactor)!;
  }

  /** Queues a taker. Nothing starts before the next {@link fill}. */
  offer(line: Line, taker: SlotTaker, suspect: boolean): void {
    if (suspect) return this.#suspects.push(taker);
    if (taker.share.empty) this.#waiting.push(taker.share);
    taker.share.push(line, taker);
  }

  /** Gives a slot back to a try that gave its own up. */
  reclaim(taker: SlotTaker): void {
    this.#returning.push(taker);
    this.fill();
  }

  /** Lets a call keep its slot for a short wait at a limit, if it would otherwise miss every turn that it gets. */
  keep(): boolean {
    const keeps = this.returnsLate && this.#waiting.length > 0 && this.#kept < this.#size * MOST_KEPT;
    if (keeps) this.#kept++;
    return keeps;
  }

  stopKeeping(): void {
    this.#kept--;
  }

  release(share: Share): void {
    this.#count(share, -1);
    this.fill();
  }

  suspectEnded(): void {
    this.#suspectRunning = false;
    this.fill();
  }

  /** Starts what waits. With `saves`, a turn that does not fit waits a moment if the worker is kept busy. */
  fill(saves: boolean = true): void {
    if (this.#filling) return;
    this.#filling = true;
    while (this.#stats.running < this.#size) {
      const suspect = this.#suspectRunning ? undefined : this.#suspects.shift();
      const taker = suspect ?? this.#returning.shift() ?? this.#nextReady(saves);
      if (!taker) break;
      this.#count(taker.share, 1);
      if (suspect) this.#suspectRunning = true;
      if (taker.start()) continue;
      this.#count(taker.share, -1);
      if (suspect) this.#suspectRunning = false;
    }
    this.#filling = false;
  }

  #count(share: Share, slots: number): void {
    share.running += slots;
    this.#stats.running += slots;
  }

  #save(): void {
    if (this.#saving === 'no') setImmediate(this.#reviewSaving);
    this.#saving = 'busy';
    this.#savesUntil ??= performance.now() + LONGEST_SAVING;
  }

  readonly #reviewSaving = (): void => {
    const goesOn = this.#saving === 'busy' && performance.now() < (this.#savesUntil ?? 0);
    this.#saving = goesOn ? 'quiet' : 'no';
    if (goesOn) setImmediate(this.#reviewSaving);
    else this.fill(false);
  };

  #mayGoOn({ nextTurn, lastTry, running }: Share): boolean {
    return nextTurn === 0 && lastTry < QUICK_TRY && running < this.#size * MOST_OUT_OF_TURN;
  }

  #nextReady(saves: boolean): SlotTaker | undefined {
    const waiting = this.#waiting;
    if (waiting.length === 0) return undefined;
    let least = waiting.length - 1;
    if (!this.#mayGoOn(waiting[least]!)) {
      for (let index = least - 1; index >= 0; index--)
        if (waiting[index]!.running <= waiting[least]!.running) least = index;
    }
    const share = waiting[least]!;
    const free = this.#size - this.#stats.running;
    if (saves && free < share.nextTurn && free < this.#size * MOST_SAVED) return void this.#save();
    this.#savesUntil = undefined;
    const taker = share.shift();
    // It goes to the back, so that shares with equally few take turns.
    if (share.empty || least < waiting.length - 1) {
      waiting.splice(least, 1);
      if (!share.empty) waiting.push(share);
    }
    return taker;
  }
}
